package nodeset

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/nodeset/plan"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

// Reasons of a NodeSet's Ready condition, beside those that all kinds share.
const (
	// ReasonDraining: pods wait for their jobs.
	ReasonDraining = "Draining"
	// ReasonReplacing: pods are being deleted, or wait for their turn in an update.
	ReasonReplacing = "Replacing"
	// ReasonRegistering: a pod runs, but Slurm cannot use it yet.
	ReasonRegistering = "Registering"
	// ReasonMissingGPUs: Slurm sees fewer GPUs than a pod has.
	ReasonMissingGPUs = "MissingGPUs"
	// ReasonJobRecords: a deleted NodeSet's partition is still named by jobs.
	ReasonJobRecords = "JobRecords"
)

// count sets the numbers in the status. While Slurm's state is unknown, the last ones about it stay.
func (p *pass) count() {
	status, view := &p.set.Status, p.snapshot.Slurm
	status.Selector = labels.Set(workload.Slurmd.Selector(p.set.Name)).String()
	if p.template != nil || !isDaemonSet(p.set) || p.set.DeletionTimestamp != nil {
		status.Desired = int32(p.plan.Desired)
	}
	status.Replicas, status.UpdatedReplicas, status.ReadyReplicas, status.AvailableReplicas = 0, 0, 0, 0
	if view.Known() || len(p.pods) == 0 {
		status.SlurmIdle, status.SlurmAllocated, status.SlurmDown, status.SlurmDrain = 0, 0, 0, 0
	}
	add := func(counter *int32, holds bool) {
		if holds {
			*counter++
		}
	}
	for _, pod := range p.snapshot.Pods {
		if pod.Ended() {
			continue
		}
		status.Replicas++
		add(&status.UpdatedReplicas, pod.Current && !pod.Terminating && pod.DaemonSet == p.snapshot.Set.DaemonSet)
		add(&status.ReadyReplicas, pod.Ready && !pod.Terminating)
		add(&status.AvailableReplicas, pod.Available(p.snapshot.Now, p.snapshot.Set.MinReady))
		if record := view.Nodes[pod.SlurmName]; record != nil && pod.Scheduled {
			add(&status.SlurmIdle, record.State.Any(slurm.Idle))
			add(&status.SlurmAllocated, record.State.Any(slurm.Allocated|slurm.Mixed))
			add(&status.SlurmDown, record.State.Any(slurm.Down))
			add(&status.SlurmDrain, record.State.Any(slurm.Drain))
		}
	}
	status.UnavailableReplicas = max(0, status.Desired-status.AvailableReplicas)
	p.publishMetrics()
}

// verdict gives the first thing that keeps the set from its spec.
func (p *pass) verdict() conditions.Verdict {
	for _, check := range []func() error{p.awaitDrains, p.awaitPods, p.awaitSlurm} {
		var verdict conditions.Verdict
		if errors.As(check(), &verdict) {
			// These two can last for days, and no step of ours hangs on the next read.
			p.urgent = p.urgent || (verdict.Reason != ReasonMissingGPUs && verdict.Reason != ReasonJobRecords)
			return verdict
		}
	}
	p.urgent = p.urgent || len(p.plan.Waiting) > 0
	status := p.set.Status
	notes := []string{fmt.Sprintf("%d of %d workers are ready", status.ReadyReplicas, status.Desired)}
	if old := status.Replicas - status.UpdatedReplicas; old > 0 {
		notes = append(notes, fmt.Sprintf("%d are updated when you delete their pods", old))
	}
	if len(p.plan.Waiting) > 0 {
		notes = append(notes, "on cordoned Nodes, eviction waits for "+describeWaits(p.plan.Waiting))
	}
	return conditions.Done(store.ReasonRunning, "%s%s", strings.Join(slices.Concat(notes, p.topologyNotes(), p.sizingNotes()), "; "),
		workload.Unused("these workers", map[string]bool{
			"template.spec.nodeName (use a nodeSelector)":     p.set.Spec.Template.PodSpecWrapper.NodeName != "",
			"partition (put it into the external slurm.conf)": p.set.Spec.Partition.Enabled && p.controller != nil && p.controller.Spec.External,
		}))
}

func unknownState(view *slurm.View) error {
	verdict := member.Unreachable(view)
	verdict.Message += "; no worker is removed meanwhile, unless " + v1beta1.AnnotationForceDelete + " is set"
	return verdict
}

var actions = map[plan.Cause]string{
	plan.ScaleIn: "Scale-in", plan.Update: "Update", plan.ModeChange: "Change of mode", plan.Duplicate: "Removal of a duplicate", plan.Deleted: "Deletion",
}

func (p *pass) awaitDrains() error {
	waits := slices.DeleteFunc(slices.Clone(p.plan.Waiting), func(wait plan.Wait) bool { return !wait.Cause.Removes() })
	if len(waits) == 0 {
		return nil
	}
	message := actions[waits[0].Cause] + " waits for " + describeWaits(waits)
	if view := p.snapshot.Slurm; !view.Known() {
		return conditions.Waiting(member.ReasonUnreachable, "%s. %v", message, unknownState(view))
	}
	return conditions.Waiting(ReasonDraining, "%s", message)
}

func describeWaits(waits []plan.Wait) string {
	var (
		entries []string
		latest  time.Time
	)
	// The longest waits are the ones to name.
	for _, wait := range slices.SortedStableFunc(slices.Values(waits), func(a, b plan.Wait) int { return b.Until.Compare(a.Until) }) {
		latest = cmp.Or(latest, wait.Until)
		entry := wait.Pod.Name
		if len(wait.Jobs) > 0 {
			entry += " (" + jobList(wait.Jobs) + ")"
		}
		entries = append(entries, entry)
	}
	switch text := conditions.Names(entries, 4); {
	case latest.IsZero():
		return text
	case latest.Equal(slurm.Forever):
		return text + ", with no time limit"
	default:
		return text + ", until " + latest.UTC().Format(time.RFC3339) + " at the latest"
	}
}

func (p *pass) awaitPods() error {
	status, set := p.set.Status, p.snapshot.Set
	progress := fmt.Sprintf("%d of %d workers are ready", status.ReadyReplicas, status.Desired)
	var leaving, starting []string
	trouble := ""
	for _, pod := range p.snapshot.Pods {
		switch {
		case pod.Ended() && !pod.Terminating:
			starting, trouble = append(starting, pod.Name), cmp.Or(trouble, fmt.Sprintf("pod %s has ended (%s), and is replaced after a pause",
				pod.Name, cmp.Or(p.objects[pod].Status.Reason, string(pod.Phase))))
		case pod.Terminating || p.plan.Causes[pod.Name].Removes():
			leaving = append(leaving, pod.Name)
		case !pod.Available(p.snapshot.Now, set.MinReady):
			if starting = append(starting, pod.Name); trouble == "" {
				if cause := workload.PodTrouble(p.objects[pod]); cause != "" {
					trouble = "pod " + pod.Name + ": " + cause
				}
			}
		}
	}
	switch {
	case len(p.plan.Collisions) > 0:
		return conditions.Stall(conditions.ReasonConflict, "%s; %s: keep one of each pair out with a nodeSelector, or set another hostname",
			progress, conditions.Names(p.plan.Collisions, 3))
	case len(starting) > 0:
		return conditions.Waiting(store.ReasonStarting, "%s; %s", progress, cmp.Or(trouble, "waiting for "+conditions.Names(starting, 3)))
	case len(leaving) > 0:
		return conditions.Waiting(ReasonReplacing, "%s; waiting for these pods to end: %s", progress, conditions.Names(leaving, 3))
	case status.Replicas < status.Desired:
		return conditions.Waiting(store.ReasonStarting, "%s; creating pods", progress)
	}
	return nil
}

func (p *pass) awaitSlurm() error {
	view, status := p.snapshot.Slurm, p.set.Status
	switch {
	case p.set.DeletionTimestamp != nil:
		return cmp.Or[error](p.awaitJobRecords(), conditions.Waiting(ReasonReplacing, "Deletion waits until the workers' records are gone from Slurm"))
	case len(p.pods) == 0 && p.set.Spec.Autoscaling == nil:
		return nil
	case !view.Known():
		return unknownState(view)
	}
	for _, pod := range p.snapshot.Pods {
		if err := p.awaitRecord(pod, view.Nodes[pod.SlurmName]); err != nil {
			return err
		}
	}
	if old := status.Replicas - status.UpdatedReplicas; old > 0 && p.snapshot.Set.Rolling {
		return conditions.Waiting(ReasonReplacing, "Update of %d pods waits, because Slurm has maxUnavailable workers out of service: `sinfo -R` says why", old)
	}
	return nil
}

func (p *pass) awaitRecord(pod *plan.Pod, record *slurm.Node) error {
	partition := p.snapshot.Set.Feature
	switch {
	case record == nil:
		return conditions.Waiting(ReasonRegistering, "Slurm does not know pod %s as node %s; `kubectl logs %[1]s --all-containers` has slurmd's output", pod.Name, pod.SlurmName)
	case record.State.Any(slurm.InvalidReg):
		return conditions.Waiting(ReasonRegistering, "Slurm refuses the registration of pod %s: %s", pod.Name, record.Reason)
	case record.OurReason() && !pod.Marks.Cordoned():
		return conditions.Waiting(ReasonRegistering, "Pod %s is returning to service in Slurm", pod.Name)
	case p.set.Spec.Partition.Enabled && pod.Current && p.controller != nil && !p.controller.Spec.External &&
		record.Partitions != nil && !slices.Contains(record.Partitions, partition):
		return conditions.Waiting(ReasonRegistering, "slurmctld does not have node %s in partition %s yet; see the status of Controller %s", record.Name, partition, p.controller.Name)
	case p.template != nil && pod.Current && record.GRES["gpu"] < p.template.gpus:
		return conditions.Waiting(ReasonMissingGPUs, "Slurm sees %d of the %d GPUs of pod %s: check gres.conf and spec.extraConf", record.GRES["gpu"], p.template.gpus, pod.Name)
	}
	return nil
}

func (p *pass) topologyNotes() (notes []string) {
	if !p.snapshot.Slurm.SetsTopology && slices.ContainsFunc(p.snapshot.Pods, func(pod *plan.Pod) bool { return pod.Marks.Topology != "" }) {
		return []string{"topology annotations take effect from Slurm 25.05 on"}
	}
	for _, topology := range slices.Sorted(maps.Keys(p.plan.Topology)) {
		if refused := p.memory.refusedTopologies[topology]; refused.err != nil {
			p.recheckIn(refusalMemory)
			notes = append(notes, fmt.Sprintf("Slurm refuses the topology %.100q for %s: %v", topology, conditions.Names(p.plan.Topology[topology], 3), refused.err))
		}
	}
	return notes
}
