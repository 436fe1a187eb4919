// Package plan decides what a NodeSet creates, drains and deletes. Decide is a pure
// function: it has no client and no clock.
package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quintet.dev/slurm-operator/internal/slurm"
)

// Snapshot is all that a decision rests on.
type Snapshot struct {
	Now    time.Time
	Graces Graces
	Set    Set
	Pods   []*Pod
	// Hosts are the Kubernetes Nodes, by name.
	Hosts map[string]Host
	// Taken maps the Slurm names of other NodeSets' workers to their pods.
	Taken map[string]string

	Slurm *slurm.View
	// Fresh says that Set and Slurm were read for this decision, after every earlier write.
	// Without it, a plan holds nothing that could cost a job or an administrator's drain.
	Fresh bool
	// Undeletable names the records that Slurm has refused to delete.
	Undeletable map[string]bool
}

// Graces are waits. The first two are how long Slurm may not know a running pod before that is believed:
// after a restart without its state, slurmctld knows no node until each registers again.
type Graces struct {
	// Drained is when the pod counts as drained.
	Drained time.Duration
	// Unregistered is when an available pod is replaced, so that it registers anew.
	Unregistered time.Duration
	// Stopping: a forced pod is then removed without its kubelet. Until then its preStop hook
	// may be running, and would take a replacement of the same name out of Slurm.
	Stopping time.Duration
}

// Set is what the NodeSet asks for.
type Set struct {
	Namespace, Name string
	// Feature marks the set's records in Slurm.
	Feature string

	DaemonSet bool
	Replicas  int
	// HostnamePrefix and Padding turn an ordinal into a hostname.
	HostnamePrefix string
	Padding        int
	HostNetwork    bool

	// Shape digests what Slurm fixes when it makes a record: CPUs, memory, GRES and features.
	Shape string
	// Topology applies on Nodes that name none.
	Topology string

	Rolling        bool
	MaxUnavailable intstr.IntOrString
	MinReady       time.Duration
	Protect        bool
	// DrainDeadline is zero for none.
	DrainDeadline time.Duration

	// Hold says that no pod can be made now, so none is given up to make room for another.
	Hold     bool
	Deleting bool
	Force    bool
}

// Host is a Kubernetes Node.
type Host struct {
	// Fits says that a DaemonSet-mode pod may start on it, and Keeps that one may stay.
	Fits, Keeps bool
	// Cordon is why its workers must drain, or empty.
	Cordon   string
	Topology string
}

// Pod is one of the set's workers.
type Pod struct {
	Name string
	UID  types.UID

	DaemonSet bool
	// Ordinal is -1 for a pod that has none.
	Ordinal int
	// Host is the Node that the pod is bound to, or else pinned to.
	Host      string
	Scheduled bool
	SlurmName string

	// Current says that it is what the spec asks for now.
	Current bool
	Shape   string
	// Inherited says that another operator made it, and this one has not marked it yet.
	Inherited bool

	Phase   corev1.PodPhase
	Created time.Time
	Ready   bool
	// ReadySince means nothing unless Ready.
	ReadySince time.Time
	// AbsentSince is the first of an unbroken run of reads that lacked the running pod's record.
	AbsentSince time.Time
	// KeepUntil delays the replacement of a pod that has ended.
	KeepUntil   time.Time
	Terminating bool
	// TerminatingSince means nothing unless Terminating.
	TerminatingSince time.Time

	// Spare says that the autoscaler has chosen it to go first.
	Spare bool
	Cost  int32
	Force bool
	Marks Marks
}

// Ended reports whether all of the pod's containers have stopped for good.
func (p *Pod) Ended() bool { return p.Phase == corev1.PodFailed || p.Phase == corev1.PodSucceeded }

// Available reports whether the pod has been ready for long enough.
func (p *Pod) Available(now time.Time, minReady time.Duration) bool {
	return p.Ready && !p.Terminating && (minReady == 0 || !now.Before(p.ReadySince.Add(minReady)))
}

// MayRunSlurmd ignores the phase Pending, which a kubelet reports some time after containers start.
func (p *Pod) MayRunSlurmd() bool { return p.Scheduled && !p.Ended() }

// Marks are the labels and annotations that the operator keeps on a pod.
type Marks struct {
	// UserCordon is a cordon that the operator did not set, and never removes.
	UserCordon bool
	Cause      Cause
	// CordonedAt is when the pod was chosen for removal.
	CordonedAt time.Time
	Protected  bool
	Deadline   time.Time
	Topology   string
}

// Cordoned reports whether anyone wants the pod drained.
func (m Marks) Cordoned() bool { return m.UserCordon || m.Cause != "" }

// Cause is why the operator drains or deletes a pod.
type Cause string

// The causes. They are stored on pods.
const (
	NodeCordon   Cause = "NodeCordon"
	ScaleIn      Cause = "ScaleIn"
	Update       Cause = "Update"
	ModeChange   Cause = "ModeChange"
	Duplicate    Cause = "Duplicate"
	Deleted      Cause = "NodeSetDeleted"
	Ended        Cause = "Ended"
	Unregistered Cause = "Unregistered"
)

// Removes reports whether the pod is deleted once it is drained.
func (c Cause) Removes() bool { return c != "" && c != NodeCordon }
