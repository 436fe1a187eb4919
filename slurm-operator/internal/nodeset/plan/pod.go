package plan

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quintet.dev/slurm-operator/internal/slurm"
)

// settle decides all about one pod, given its cause.
func (d *decision) settle(pod *Pod) {
	if pod.Terminating {
		d.settleTerminating(pod)
		return
	}
	if pod.Ready && d.Set.MinReady > 0 {
		d.reached(pod.ReadySince.Add(d.Set.MinReady))
	}
	marks := d.cordon(pod)
	if marks.Cause.Removes() && d.remove(pod, marks) {
		return
	}
	if !marks.Cause.Removes() && d.neverRegistered(pod) {
		d.Delete = append(d.Delete, Deletion{Pod: pod, Cause: Unregistered})
		return
	}
	if pod.Ended() {
		return
	}
	record := d.record(pod)
	marks.Protected, marks.Deadline, marks.Topology = d.protects(pod, marks), d.deadline(pod), d.topology(pod, record)
	if marks != pod.Marks || pod.Inherited {
		d.Mark = append(d.Mark, Marking{pod, marks})
	}
	if marks.Cause.Removes() || (marks.Cause == NodeCordon && marks.Protected && pod.Phase != corev1.PodPending) {
		d.wait(pod, marks)
	}
	if record == nil {
		return
	}
	if marks.Cordoned() {
		d.drain(record, d.drainReason(pod, marks), marks.Cause.Removes())
	} else {
		d.undrain(pod, record, marks)
	}
	d.place(pod, record)
}

func (d *decision) settleTerminating(pod *Pod) {
	if d.forced(pod) && d.reached(pod.TerminatingSince.Add(d.Graces.Stopping)) {
		d.Delete = append(d.Delete, Deletion{Pod: pod, Cause: pod.Marks.Cause, Forced: true})
	}
	if record := d.record(pod); record != nil && !record.Draining() && !record.State.Any(slurm.Down) {
		d.drain(record, reasonTerminating, false)
	}
}

// cordon returns the pod's marks with its present cause.
func (d *decision) cordon(pod *Pod) Marks {
	marks := pod.Marks
	marks.Cause = d.Causes[pod.Name]
	if d.Hosts[pod.Host].Cordon != "" {
		marks.Cause = cmp.Or(marks.Cause, NodeCordon)
		// Other operators pass a Node's cordon on to the pod without saying so.
		marks.UserCordon = marks.UserCordon && !pod.Inherited
	}
	switch {
	case !marks.Cause.Removes():
		marks.CordonedAt = time.Time{}
	case marks.CordonedAt.IsZero():
		marks.CordonedAt = d.Now.UTC().Truncate(time.Second)
	}
	return marks
}

func (d *decision) forced(pod *Pod) bool { return d.Set.Force || pod.Force }

// remove deletes the pod if that is safe or the user has asked for it regardless, and reports whether it did.
func (d *decision) remove(pod *Pod, marks Marks) bool {
	if (marks.Cause == Ended && !d.reached(pod.KeepUntil)) || (d.Set.Hold && (marks.Cause == Update || marks.Cause == ModeChange)) {
		return false
	}
	drained := d.drained(pod)
	if !drained && !d.forced(pod) && (d.Set.DrainDeadline == 0 || !d.reached(marks.CordonedAt.Add(d.Set.DrainDeadline))) {
		return false
	}
	d.Delete = append(d.Delete, Deletion{Pod: pod, Cause: marks.Cause, Forced: !drained})
	return true
}

// drained reports whether the pod has no job and can get none. Unknown is never drained.
func (d *decision) drained(pod *Pod) bool {
	switch record := d.record(pod); {
	case !pod.MayRunSlurmd():
		return true
	case !d.Slurm.Known():
		return false
	case record != nil:
		return record.Drained()
	}
	return pod.Phase == corev1.PodPending || d.absentFor(pod, d.Graces.Drained)
}

func (d *decision) neverRegistered(pod *Pod) bool {
	return d.Slurm.Known() && d.record(pod) == nil && !d.Set.Hold && pod.Available(d.Now, d.Set.MinReady) &&
		d.absentFor(pod, d.Graces.Unregistered) && d.reached(pod.ReadySince.Add(d.Graces.Unregistered))
}

// protects says whether eviction is blocked. A job can start between two reads, so it is until a drain is confirmed.
func (d *decision) protects(pod *Pod, marks Marks) bool {
	switch record := d.record(pod); {
	case !d.Set.Protect:
		return false
	case !marks.Cordoned():
		return true
	case d.forced(pod):
		return false
	case !d.Slurm.Known():
		return pod.Marks.Protected
	case pod.Phase == corev1.PodPending:
		// It may register at any moment, and a pending pod can be evicted whatever its label says.
		return true
	case record == nil:
		return !d.drained(pod)
	default:
		return record.Busy() || (!record.Draining() && !record.State.Any(slurm.Down))
	}
}

func (d *decision) wait(pod *Pod, marks Marks) {
	wait := Wait{Pod: pod, Cause: marks.Cause, Until: marks.Deadline}
	if record := d.record(pod); record != nil {
		wait.Jobs = record.Jobs
	}
	if limit := marks.CordonedAt.Add(d.Set.DrainDeadline); d.Set.DrainDeadline > 0 && marks.Cause.Removes() && (wait.Until.IsZero() || limit.Before(wait.Until)) {
		wait.Until = limit
	}
	d.Waiting = append(d.Waiting, wait)
}

// topology returns the pod's topology annotation, and has Slurm follow it. The annotation goes
// only after Slurm's value has, since it is what says that the value is ours to clear.
func (d *decision) topology(pod *Pod, record *slurm.Node) string {
	wanted := cmp.Or(d.Hosts[pod.Host].Topology, d.Set.Topology)
	if !d.Slurm.Known() {
		return cmp.Or(wanted, pod.Marks.Topology)
	}
	if record == nil || !d.Slurm.SetsTopology || record.Topology == wanted {
		return wanted
	}
	// A topology that the pod never had comes from Slurm's own files, and stays.
	if wanted == "" && pod.Marks.Topology == "" {
		return ""
	}
	d.Topology[wanted] = append(d.Topology[wanted], record.Name)
	return cmp.Or(wanted, pod.Marks.Topology)
}
