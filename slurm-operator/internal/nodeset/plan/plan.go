package plan

import (
	"slices"
	"time"

	"quintet.dev/slurm-operator/internal/slurm"
)

// Plan is what to do about a Snapshot.
type Plan struct {
	// Desired is the number of workers that there should be.
	Desired int

	Create []Slot
	Mark   []Marking
	Delete []Deletion
	Orders Orders
	// Place and Topology describe records, so that an old view does them no harm.
	Place    map[string]slurm.Placement
	Topology map[string][]string

	// Causes holds the reason for each pod that is to drain or go, by name.
	Causes  map[string]Cause
	Waiting []Wait
	// Collisions describe the workers that cannot be made because their Slurm names are in use.
	Collisions []string

	// NeedsFresh says that something was left out for want of a Fresh snapshot.
	NeedsFresh bool
	// Recheck is when the decision changes with time alone, or zero.
	Recheck time.Time
}

// Orders change the state of Slurm's records.
type Orders struct {
	// Drain holds node names by reason. The empty reason keeps an administrator's.
	Drain                   map[string][]string
	Undrain, Resume, Delete []string
}

// Empty reports whether there is nothing to send.
func (o Orders) Empty() bool { return len(o.Drain)+len(o.Undrain)+len(o.Resume)+len(o.Delete) == 0 }

// Slot is the identity of a worker.
type Slot struct {
	// ID ends the names of its claims: the padded ordinal, or the hostname in DaemonSet mode.
	ID       string
	Hostname string
	// Host is set in DaemonSet mode.
	Host string
	// SlurmName is empty when it depends on where the pod lands.
	SlurmName string
}

// Marking replaces a pod's marks.
type Marking struct {
	Pod   *Pod
	Marks Marks
}

// Deletion removes a pod.
type Deletion struct {
	Pod   *Pod
	Cause Cause
	// Forced says that no drain was confirmed.
	Forced bool
}

// Wait is a pod whose removal or eviction is held up.
type Wait struct {
	Pod   *Pod
	Cause Cause
	Jobs  []uint32
	// Until is the latest end of the wait: zero if no job says, slurm.Forever without a limit.
	Until time.Time
}

// decision is Decide at work.
type decision struct {
	Snapshot
	Plan
	// misnamed says that a job runs on a node of the set's feature that no pod answers to. It may be a
	// pod under a name that we do not expect, so no running pod's absence from Slurm is believed.
	misnamed bool
}

// Decide returns the next steps towards the set's spec.
func Decide(snapshot Snapshot) Plan {
	d := &decision{Snapshot: snapshot, Plan: Plan{
		Causes: map[string]Cause{}, Orders: Orders{Drain: map[string][]string{}},
		Place: map[string]slurm.Placement{}, Topology: map[string][]string{},
	}}
	d.misnamed = d.hasBusyStranger()
	kept, vacant := d.chooseMembers()
	d.chooseUpdates(kept)
	for _, pod := range d.Pods {
		d.settle(pod)
	}
	d.settleOrphans(vacant)
	for _, slot := range vacant {
		// A record that is about to be deleted must go first, or the new slurmd would register into it.
		if !d.Set.Hold && !slices.Contains(d.Orders.Delete, slot.SlurmName) {
			d.Create = append(d.Create, slot)
		}
	}
	if !d.Fresh {
		d.withholdRisks()
	}
	return d.Plan
}

func (d *decision) withholdRisks() {
	marks := len(d.Mark)
	d.Mark = slices.DeleteFunc(d.Mark, func(m Marking) bool {
		return m.Marks.Cause != m.Pod.Marks.Cause || (m.Pod.Marks.Protected && !m.Marks.Protected) || (m.Pod.Marks.Topology != "" && m.Marks.Topology == "")
	})
	d.NeedsFresh = len(d.Mark) < marks || len(d.Delete) > 0 || !d.Orders.Empty()
	d.Delete, d.Orders = nil, Orders{}
}

// record returns the Slurm node that is the pod's, if Slurm is known to have one.
func (d *decision) record(pod *Pod) *slurm.Node {
	if !pod.MayRunSlurmd() {
		return nil
	}
	return d.Slurm.Nodes[pod.SlurmName]
}

// reached reports whether a time has come, and otherwise asks for another decision then.
func (d *decision) reached(when time.Time) bool {
	if !d.Now.Before(when) {
		return true
	}
	if d.Recheck.IsZero() || when.Before(d.Recheck) {
		d.Recheck = when
	}
	return false
}
