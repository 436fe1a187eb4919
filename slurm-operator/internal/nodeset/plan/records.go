package plan

import (
	"slices"
	"strings"
	"time"

	"quintet.dev/slurm-operator/internal/slurm"
)

const (
	reasonTerminating = "Pod is terminating"
	reasonGone        = "Pod is gone"
	reasonUserCordon  = "Pod is cordoned"
)

// removalReasons are alike for all pods, so that one call drains a whole batch.
var removalReasons = map[Cause]string{
	ScaleIn:    "NodeSet is scaling in",
	Update:     "Pod is being updated",
	ModeChange: "NodeSet is changing its scaling mode",
	Duplicate:  "Pod is a duplicate",
	Deleted:    "NodeSet is being deleted",
}

func (d *decision) drainReason(pod *Pod, marks Marks) string {
	switch {
	case d.Hosts[pod.Host].Cordon != "":
		return d.Hosts[pod.Host].Cordon
	case marks.Cause.Removes():
		return removalReasons[marks.Cause]
	}
	return reasonUserCordon
}

// drain never replaces someone else's reason. A node that is DOWN is left alone unless its
// pod is to be deleted, since it could come back and take a job just before that.
func (d *decision) drain(record *slurm.Node, text string, removing bool) {
	reason := slurm.ReasonPrefix + " " + text
	switch {
	case record.Draining() && (record.Reason == reason || !record.OurReason()):
		return
	case record.State.Any(slurm.Down) && !removing && !record.OurReason():
		return
	case record.ForeignReason():
		reason = ""
	}
	d.Orders.Drain[reason] = append(d.Orders.Drain[reason], record.Name)
}

// undrain takes back our own drain, also one left by the pod's predecessor. The pod's marks
// must be stored first: without its protection, it could be evicted with a new job.
func (d *decision) undrain(pod *Pod, record *slurm.Node, marks Marks) {
	if !record.OurReason() || !pod.Ready || pod.Marks.Cordoned() || pod.Marks.Protected != marks.Protected || record.State.Any(slurm.InvalidReg) {
		return
	}
	if record.Draining() {
		d.Orders.Undrain = append(d.Orders.Undrain, record.Name)
	} else if record.State.Any(slurm.Down) {
		d.Orders.Resume = append(d.Orders.Resume, record.Name)
	}
}

func (d *decision) place(pod *Pod, record *slurm.Node) {
	wanted := slurm.Placement{Namespace: d.Set.Namespace, PodName: pod.Name, Node: pod.Host, NodeSet: d.Set.Name, Shape: pod.Shape}
	if record.Placement.Shape != "" {
		// The shape describes the record, which outlives pods.
		wanted.Shape = record.Placement.Shape
	}
	if pod.Ready && record.Placement != wanted && !d.hasStaleRecord(pod) {
		d.Place[record.Name] = wanted
	}
}

// hasStaleRecord reports whether the pod registered into a record made for other resources or
// another machine. Slurm keeps those figures until the record is deleted.
func (d *decision) hasStaleRecord(pod *Pod) bool {
	record := d.record(pod)
	if record == nil || record.Placement.Shape == "" || !d.deletable(record) {
		return false
	}
	return (pod.Shape != "" && record.Placement.Shape != pod.Shape) || (record.Placement.Node != pod.Host && record.Misregistered())
}

func (d *decision) deletable(record *slurm.Node) bool {
	return !d.Undeletable[record.Name] && !record.State.Any(slurm.Reserved) && (!record.ForeignReason() || record.Misregistered())
}

// settleOrphans deals with the set's records that have no pod behind them.
func (d *decision) settleOrphans(vacant []Slot) {
	// awaited is true for a name whose pod exists or is about to, and false for one that a pod answers to.
	awaited := make(map[string]bool, len(d.Pods)+len(vacant))
	for _, slot := range vacant {
		awaited[slot.SlurmName] = true
	}
	for _, pod := range d.Pods {
		answered, seen := awaited[pod.SlurmName]
		awaited[pod.SlurmName] = !pod.MayRunSlurmd() && (answered || !seen)
	}
	var orphans []*slurm.Node
	for name, record := range d.Slurm.Nodes {
		if comes, known := awaited[name]; (comes || !known) && d.Taken[name] == "" && d.Set.Owns(record) {
			orphans = append(orphans, record)
		}
	}
	slices.SortFunc(orphans, func(a, b *slurm.Node) int { return strings.Compare(a.Name, b.Name) })
	for _, record := range orphans {
		switch {
		case !record.Busy() && d.deletable(record) && d.obsolete(record, awaited[record.Name]):
			d.Orders.Delete = append(d.Orders.Delete, record.Name)
		case !record.Draining() && !record.State.Any(slurm.Down):
			// Until Slurm's timeout it would start jobs there, and they would fail.
			d.drain(record, reasonGone, false)
		}
	}
}

func (d *decision) obsolete(record *slurm.Node, awaited bool) bool {
	if awaited {
		return !d.Set.Hold && (record.Placement.Shape != d.Set.Shape || record.Misregistered())
	}
	// A pod that vanished unasked may live on behind a network split, so Slurm must have given up on it too.
	return d.Set.Deleting || record.Dead() || (record.OurReason() && record.Reason != slurm.ReasonPrefix+" "+reasonGone)
}

func (d *decision) hasBusyStranger() bool {
	if !slices.ContainsFunc(d.Pods, func(pod *Pod) bool { return !pod.AbsentSince.IsZero() }) {
		return false
	}
	names := d.namesInUse()
	for name, record := range d.Slurm.Nodes {
		if names[name] == "" && record.Busy() && slices.Contains(record.Features, d.Set.Feature) {
			return true
		}
	}
	return false
}

// absentFor reports whether Slurm has lacked a running pod's record for long enough to believe it.
func (d *decision) absentFor(pod *Pod, grace time.Duration) bool {
	return !pod.AbsentSince.IsZero() && !d.misnamed && d.reached(pod.AbsentSince.Add(grace))
}

// Owns reports whether a record was made by one of the set's pods.
func (s Set) Owns(record *slurm.Node) bool {
	placement := record.Placement
	switch {
	case placement.NodeSet != "":
		return placement.Namespace == s.Namespace && placement.NodeSet == s.Name
	case !slices.Contains(record.Features, s.Feature):
		return false
	case placement.PodName != "":
		return placement.Namespace == s.Namespace && strings.HasPrefix(placement.PodName, s.Name+"-")
	}
	return record.OurReason()
}
