package task

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
	"quintet.dev/nodetask-operator/internal/plan"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
)

const namesShown = 5

// reasonForm keeps a report from making the status invalid.
var reasonForm = regexp.MustCompile(`^[A-Za-z]{1,64}$`)

// report writes the status, and returns the error to retry on.
func (p *pass) report(ctx context.Context, failure error) error {
	before := p.task.DeepCopy()
	status := &p.task.Status
	status.Machines = p.machineStatuses()
	status.RunID, status.ObservedGeneration = runID(p.task), p.task.Generation
	status.NodeStatus, status.ReadyNodes, status.NodeTaskStatus = map[string]string{}, 0, v1beta1.PhaseCreating
	if plan.IsCompleted(before) {
		status.NodeTaskStatus = v1beta1.PhaseReady
	}
	for _, machine := range status.Machines {
		if machine.Step != v1beta1.StepDone {
			status.NodeStatus[machine.Name] = machine.Address
		}
		if machine.NodeReady {
			status.ReadyNodes++
		}
	}
	status.Progress = fmt.Sprintf("%d/%d", len(status.Machines)-len(status.NodeStatus), len(status.Machines))
	err := p.Report(ctx, before, p.task, &status.Conditions, operator.Outcome{Verdict: p.verdict(), Err: failure})
	recordMetrics(p.task)
	if p.task.ResourceVersion != before.ResourceVersion {
		p.announce(before.Status.Machines)
	}
	return err
}

func byAddress(machines []v1beta1.MachineStatus) map[string]v1beta1.MachineStatus {
	indexed := make(map[string]v1beta1.MachineStatus, len(machines))
	for _, machine := range machines {
		indexed[machine.Address] = machine
	}
	return indexed
}

// machineStatuses keeps what is known of each machine where this pass learnt nothing.
func (p *pass) machineStatuses() []v1beta1.MachineStatus {
	earlier := byAddress(p.task.Status.Machines)
	progress, _ := plan.ReadProgress(p.task) // A damaged annotation is reported by observe.
	roster := plan.Roster(plan.StoredNames(p.task))
	statuses := make([]v1beta1.MachineStatus, len(roster))
	for i, machine := range roster {
		status := earlier[machine.Address]
		status.Name, status.Address, status.Step = machine.Name, machine.Address, cmp.Or(status.Step, v1beta1.StepPending)
		if p.decisions != nil {
			p.describe(&status, p.decisions[i])
		}
		if plan.IsCompleted(p.task) || progress[machine.Address] == plan.Done {
			status.Step, status.Reason, status.LastError = v1beta1.StepDone, "", ""
			status.NodeReady = plan.IsReady(p.snapshot.Nodes.Named(machine.Name))
		}
		statuses[i] = status
	}
	return statuses
}

// workerSteps leaves out Done, which is not for a worker to claim.
var workerSteps = []v1beta1.Step{
	v1beta1.StepConnecting, v1beta1.StepChecking, v1beta1.StepQueued, v1beta1.StepInstalling,
	v1beta1.StepResetting, v1beta1.StepJoining, v1beta1.StepRegistering,
}

func (p *pass) describe(status *v1beta1.MachineStatus, decision plan.Decision) {
	report := p.snapshot.Reports[decision.Address]
	status.Step, status.Attempts = v1beta1.StepPending, max(status.Attempts, report.Attempts)
	if slices.Contains(workerSteps, report.Step) {
		status.Step = report.Step
	}
	failure := report.Failure
	if !reasonForm.MatchString(failure.Reason) {
		failure = exchange.Failure{}
	}
	if waiting, draining := p.draining[decision.Address]; draining {
		if status.Step = v1beta1.StepDraining; waiting != "" {
			failure = exchange.Failure{Reason: v1beta1.ReasonWaitingForPods, Message: waiting}
		}
	}
	if decision.Obstacle.Reason != "" {
		if failure = decision.Obstacle; decision.Visit {
			status.Step = v1beta1.StepChecking
		}
	}
	status.Reason, status.LastError = failure.Reason, exchange.Fit(failure.Message, len(p.decisions))
}

// needsUser is true for failures that no retry will mend.
func needsUser(machine v1beta1.MachineStatus) bool {
	switch machine.Reason {
	case v1beta1.ReasonAlreadyJoined, v1beta1.ReasonNameClash, v1beta1.ReasonProtectedNode:
		return true
	}
	return exchange.Failure{Reason: machine.Reason}.NeedsNewInput()
}

func (p *pass) verdict() conditions.Verdict {
	status := p.task.Status
	if status.NodeTaskStatus == v1beta1.PhaseReady {
		return conditions.Done(v1beta1.ReasonCompleted, "%s machines have joined", status.Progress)
	}
	failing := slices.DeleteFunc(slices.Clone(status.Machines), func(m v1beta1.MachineStatus) bool { return m.Reason == "" })
	switch {
	case p.workerTrouble != "":
		return conditions.Waiting(v1beta1.ReasonWorkerNotRunning, "%s", p.workerTrouble)
	case len(failing) == 0:
		return conditions.Waiting(v1beta1.ReasonInProgress, "%s done", status.Progress)
	}
	verdict := conditions.Waiting
	if len(failing) == len(status.NodeStatus) && !slices.ContainsFunc(failing, func(m v1beta1.MachineStatus) bool { return !needsUser(m) }) {
		verdict = conditions.Stall
	}
	first := failing[0]
	return verdict(first.Reason, "%s done, %d held up. %s (%s): %s", status.Progress, len(failing), first.Name, first.Address, first.LastError)
}

// announce records one Event for the machines that are newly done, and one for those that have a new kind of failure.
func (p *pass) announce(earlier []v1beta1.MachineStatus) {
	was := byAddress(earlier)
	var (
		joined, failed []string
		example        v1beta1.MachineStatus
	)
	for _, machine := range p.task.Status.Machines {
		switch old := was[machine.Address]; {
		case machine.Step == v1beta1.StepDone && old.Step != v1beta1.StepDone:
			joined = append(joined, machine.Name)
		case machine.Reason != old.Reason && machine.Reason != "" && machine.Reason != v1beta1.ReasonWaitingForPods:
			failed, example = append(failed, machine.Address), machine
		}
	}
	if len(joined) > 0 {
		p.Event(p.task, corev1.EventTypeNormal, "Joined", "Joined "+conditions.Names(joined, namesShown))
	}
	if len(failed) > 0 {
		p.Event(p.task, corev1.EventTypeWarning, "MachineFailed",
			fmt.Sprintf("Held up: %s. %s (%s): %s", conditions.Names(failed, namesShown), example.Address, example.Reason, example.LastError))
	}
}
