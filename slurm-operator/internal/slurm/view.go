// Package slurm is the only one that speaks to slurmrestd. The others see its Views.
package slurm

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// State is a node's base state and flags, as far as the operator cares.
type State uint32

// The base states, then the flags.
const (
	Allocated State = 1 << iota
	Down
	Error
	Future
	Idle
	Mixed
	Unknown
	Completing
	Drain
	Fail
	Invalid
	InvalidReg
	Maintenance
	NotResponding
	Undrain
	Reserved
)

// stateNames are in the order of the constants.
var stateNames = []string{
	"ALLOCATED", "DOWN", "ERROR", "FUTURE", "IDLE", "MIXED", "UNKNOWN", "COMPLETING", "DRAIN", "FAIL",
	"INVALID", "INVALID_REG", "MAINTENANCE", "NOT_RESPONDING", "UNDRAIN", "RESERVED",
}

// ParseState reads Slurm's names for states, ignoring those that do not matter here.
func ParseState(names ...string) (state State) {
	for _, name := range names {
		if i := slices.Index(stateNames, strings.ToUpper(name)); i >= 0 {
			state |= 1 << i
		}
	}
	return state
}

// Names returns Slurm's names for the state.
func (s State) Names() []string {
	var names []string
	for i, name := range stateNames {
		if s.Any(1 << i) {
			names = append(names, name)
		}
	}
	return names
}

// Any reports whether s has one of the given states.
func (s State) Any(of State) bool { return s&of != 0 }

// ReasonPrefix marks the drain reasons that are the operator's.
const ReasonPrefix = "slurm-operator:"

// Forever is the deadline of a job without a time limit.
var Forever = time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)

// Node is Slurm's record of a node.
type Node struct {
	Name      string
	State     State
	Reason    string
	ReasonAt  time.Time
	Features  []string
	Placement Placement
	Topology  string
	// CPUs, MemoryMiB and GRES are what jobs may use of the node; the Used ones are what they do.
	CPUs, UsedCPUs           int64
	MemoryMiB, UsedMemoryMiB int64
	GRES, UsedGRES           GRES
	Partitions               []string
	// LastBusy is when its last job ended, or else when it registered.
	LastBusy time.Time
	// Jobs are those that hold the node. A suspended one does, although the node shows as idle.
	Jobs []uint32
	// Deadline is when the last of the running ones reaches its time limit.
	Deadline time.Time
}

// Busy reports whether removing the node would hurt a job.
func (n *Node) Busy() bool { return n.State.Any(Allocated|Mixed|Completing) || len(n.Jobs) > 0 }

// Draining reports whether Slurm starts no more jobs on the node.
func (n *Node) Draining() bool { return n.State.Any(Drain) && !n.State.Any(Undrain) }

// Drained reports whether the node has no job and will get none.
func (n *Node) Drained() bool { return n.Draining() && !n.Busy() }

// Dead reports whether slurmctld has given up on the node.
func (n *Node) Dead() bool {
	return n.State.Any(Down) && (n.State.Any(NotResponding) || n.Reason == notResponding)
}

const notResponding = "Not responding"

// OurReason reports whether the operator gave the node's reason.
func (n *Node) OurReason() bool { return strings.HasPrefix(n.Reason, ReasonPrefix) }

// ForeignReason reports whether an administrator, or a check of Slurm's, took the node out of service.
func (n *Node) ForeignReason() bool {
	return n.Reason != "" && !n.OurReason() && n.Reason != notResponding
}

// Misregistered reports whether Slurm itself drained the node, because slurmd does not have what the record says.
func (n *Node) Misregistered() bool {
	return n.State.Any(InvalidReg) && slices.ContainsFunc([]string{"Low ", "gres/", "CoreSpec differ"}, func(start string) bool { return strings.HasPrefix(n.Reason, start) })
}

// Placement is the comment on a node's record, which ties it to a pod.
type Placement struct {
	Namespace string `json:"namespace"`
	PodName   string `json:"podName"`
	Node      string `json:"node"`
	// NodeSet and Shape are empty in the comments of other operators.
	NodeSet string `json:"nodeSet,omitempty"`
	// Shape digests the CPUs, memory, GRES and features with which the record was made.
	Shape string `json:"shape,omitempty"`
}

func parsePlacement(comment string) (placement Placement) {
	if json.Unmarshal([]byte(comment), &placement) != nil {
		return Placement{}
	}
	return placement
}

// View is what one read of a cluster found. It is never changed.
type View struct {
	// At is when the read began.
	At time.Time
	// Err is why the state is unknown. Then there is nothing else.
	Err error
	// Release is slurmctld's version, such as 24.11.5.
	Release string
	// SetsTopology is true if the REST API can set a node's topology.
	SetsTopology bool

	Nodes map[string]*Node
	// ByPod names the nodes in whose comments another operator has named a pod.
	ByPod map[types.NamespacedName]string
	Jobs  []Job
	// Partitions holds each partition's nodes, FUTURE ones too. It is read only for an Interest in the Queue.
	Partitions map[string][]string
}

// Known reports whether the view says anything about the cluster.
func (v *View) Known() bool { return v.Err == nil }

// JobsIn returns the jobs, finished ones too, whose records name a partition.
func (v *View) JobsIn(partition string) []Job {
	var jobs []Job
	for _, job := range v.Jobs {
		if slices.Contains(job.Partitions, partition) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// Job is Slurm's record of a job.
type Job struct {
	ID         uint32
	Phase      Phase
	Partitions []string
	Nodes      []string
	// Deadline is set for a running job.
	Deadline time.Time
	// ArrayID is the id of the job's array, or zero.
	ArrayID uint32
	// Demand is set for a pending job that waits for nothing but nodes.
	Demand *Demand
}

// Phase is how far a job has come.
type Phase int

// The phases. Holding covers running, suspended and completing jobs.
const (
	Pending Phase = iota
	Holding
	Finished
)
