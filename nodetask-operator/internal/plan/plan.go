// Package plan decides what may happen to each of a task's machines. It has no client.
package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
)

// Snapshot is all that a decision rests on.
type Snapshot struct {
	RunID       string
	Reinstall   bool
	ProxyNode   string
	Parallelism int
	// Halted says that no machine could be joined now, so none may be taken out of service.
	Halted   bool
	Machines []Machine
	Progress Progress
	Reports  exchange.Reports
	Nodes    Nodes
	Locks    map[string]string
}

// Decision is what is to happen to one machine.
type Decision struct {
	Machine
	// Mark is to be stored before any of the rest is done, except that Done follows Finish.
	Mark Mark
	// Finish is its Node, which gets the task's labels.
	Finish *corev1.Node
	// Visit says that the worker is to look at it.
	Visit bool
	// Obstacle is why nothing more is allowed.
	Obstacle exchange.Failure
	// Permit holds once the Nodes in Drain are empty and those in Delete are gone.
	Permit        exchange.Permit
	Drain, Delete []*corev1.Node
}

// Decide returns a Decision for each machine, in order.
func Decide(s Snapshot) []Decision {
	// A reinstall that cannot bring Nodes back must not go on to wipe the rest.
	room := s.Parallelism
	for _, machine := range s.Machines {
		if s.Progress[machine.Address].Holds() {
			room--
		}
	}
	decisions := make([]Decision, len(s.Machines))
	for i, machine := range s.Machines {
		decisions[i] = s.decide(machine, !s.Reinstall || room > 0)
		if s.Progress[machine.Address] == "" && decisions[i].Mark.Holds() {
			room--
		}
	}
	return decisions
}

func (s Snapshot) decide(machine Machine, mayStart bool) Decision {
	d := Decision{Machine: machine, Mark: s.Progress[machine.Address]}
	named := s.Nodes.Named(machine.Name)
	switch {
	case d.Mark == Done:
		return d
	case named != nil && named.Labels[v1beta1.LabelRun] == s.RunID:
		d.Finish = named
		return d
	}
	if obstacle := s.obstacleBeforeLogin(d, named); obstacle.Reason != "" {
		return d.refuse(obstacle)
	}
	d.Visit = true
	report := s.Reports[machine.Address]
	facts := report.Facts
	if facts.MachineID == "" {
		return d
	}
	if s.Reinstall && facts.WasReset {
		d.Mark = Reset
	}
	own := s.nodesOf(machine, facts)
	if obstacle := s.obstacleAfterLogin(d, facts, named, own); obstacle.Reason != "" {
		return d.refuse(obstacle)
	}
	wipe := s.Reinstall && d.Mark != Reset
	if !wipe && facts.IsMember(machine.Name) && named != nil {
		d.Finish = named
		return d
	}
	if s.Halted || (d.Mark == "" && (!report.PassedChecks() || !mayStart)) {
		return d
	}
	if d.Mark == "" {
		d.Mark = Held
	}
	switch {
	case !wipe:
		// Only what was drained is deleted: any other Node may be the one that the join has just made.
		d.Permit, d.Delete = exchange.PermitJoin, s.Nodes.byReinstall[ReinstallMark(s.RunID, machine.Address)]
	case report.PassedChecks():
		d.Permit, d.Drain = exchange.PermitReset, own
	}
	return d
}

// refuse lets go of a machine that has not been reset, so that another task can mend it.
func (d Decision) refuse(obstacle exchange.Failure) Decision {
	if d.Obstacle = obstacle; d.Mark == Held {
		d.Mark = ""
	}
	return d
}

func (s Snapshot) obstacleBeforeLogin(d Decision, named *corev1.Node) exchange.Failure {
	if named != nil && !slices.Contains(Addresses(named), d.Address) {
		if obstacle := s.protects(named); obstacle.Reason != "" {
			return exchange.Fail(v1beta1.ReasonNameClash, "The name %s is taken. %s", d.Name, obstacle.Message)
		}
		return exchange.Fail(v1beta1.ReasonNameClash, "Node %s belongs to a machine at %s, not %s. Delete that Node if it is gone, or annotate it %s=%s if both are one machine",
			d.Name, strings.Join(Addresses(named), ", "), d.Address, v1beta1.AnnotationSSHAddress, d.Address)
	}
	if obstacle := s.protects(s.Nodes.byAddress[d.Address]...); obstacle.Reason != "" {
		return obstacle
	}
	for _, key := range []string{d.Address, d.Name} {
		if holder := s.Locks[key]; holder != "" && !d.Mark.Holds() {
			return exchange.Fail(v1beta1.ReasonMachineLocked, "NodeTask %s is working on %s; this task goes on when that one is done with it or deleted", holder, key)
		}
	}
	return exchange.Failure{}
}

func (s Snapshot) protects(nodes ...*corev1.Node) exchange.Failure {
	for _, node := range nodes {
		if isControlPlane(node) {
			return exchange.Fail(v1beta1.ReasonProtectedNode, "Node %s is part of the control plane, which no task touches", node.Name)
		}
		if node.Name == s.ProxyNode {
			return exchange.Fail(v1beta1.ReasonProtectedNode, "Node %s is this task's proxy node: use a task with another", node.Name)
		}
	}
	return exchange.Failure{}
}

// nodesOf returns the Nodes that are this machine's. Neither an address nor a machine id is
// enough alone: other sites use the same private addresses, and cloned disks the same id.
func (s Snapshot) nodesOf(machine Machine, facts exchange.Facts) []*corev1.Node {
	own := slices.Clone(s.Nodes.byReinstall[ReinstallMark(s.RunID, machine.Address)])
	candidates := slices.Clone(s.Nodes.byAddress[machine.Address])
	if claimed := s.Nodes.Named(facts.NodeName); claimed != nil && facts.ThisCluster {
		candidates = append(candidates, claimed)
	}
	for _, node := range candidates {
		atAddress := slices.Contains(Addresses(node), machine.Address)
		reimaged := node.Name == machine.Name && !IsReady(node)
		same := node.Status.NodeInfo.MachineID == facts.MachineID || (atAddress && (reimaged || facts.IsMember(node.Name)))
		if same && !slices.Contains(own, node) {
			own = append(own, node)
		}
	}
	return own
}

func (s Snapshot) obstacleAfterLogin(d Decision, facts exchange.Facts, named *corev1.Node, own []*corev1.Node) exchange.Failure {
	if facts.ControlPlane {
		return exchange.Fail(v1beta1.ReasonProtectedNode, "The machine runs a control plane, which no task touches")
	}
	if obstacle := s.protects(own...); obstacle.Reason != "" {
		return obstacle
	}
	const remedy = "To wipe it, list it in the nodeNamesOverride of a new NodeTask"
	switch {
	case named != nil && !slices.Contains(own, named):
		return exchange.Fail(v1beta1.ReasonNameClash, "Node %s is Ready and has another machine id than the machine at %s. If that was re-imaged, wait until the Node is NotReady", d.Name, d.Address)
	case s.Reinstall && d.Mark != Reset, facts.IsMember(d.Name):
	case facts.Joined && !facts.ThisCluster:
		return exchange.Fail(v1beta1.ReasonAlreadyJoined, "The machine is in another cluster. %s", remedy)
	case facts.Joined:
		return exchange.Fail(v1beta1.ReasonAlreadyJoined, "The machine is in this cluster as %q. %s", facts.NodeName, remedy)
	case named != nil && !s.Reinstall:
		return exchange.Fail(v1beta1.ReasonNameClash, "Node %s is left from an earlier join of this machine: delete it", d.Name)
	}
	return exchange.Failure{}
}
