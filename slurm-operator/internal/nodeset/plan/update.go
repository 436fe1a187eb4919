package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"quintet.dev/slurm-operator/internal/slurm"
)

// chooseUpdates picks the outdated pods that may go now. Every desired worker that does not
// serve counts against maxUnavailable, so a broken image stops the update rather than empties the set.
func (d *decision) chooseUpdates(kept []*Pod) {
	if !d.Set.Rolling {
		return
	}
	if d.Set.Hold {
		// A short hold must not undo hours of draining.
		for _, pod := range kept {
			if pod.Marks.Cause == Update {
				d.Causes[pod.Name] = Update
			}
		}
		return
	}
	budget := d.Set.Budget(d.Desired) - (d.Desired - len(kept))
	var candidates []*Pod
	for _, pod := range kept {
		outdated := !pod.Current || d.hasStaleRecord(pod)
		switch {
		case outdated && d.broken(pod):
			d.Causes[pod.Name] = Update
			budget--
		case !d.serves(pod):
			budget--
		case outdated && (d.Slurm.Known() || d.forced(pod) || pod.Marks.Cause == Update):
			candidates = append(candidates, pod)
		}
	}
	// A drain that has begun is seen through, or under a steady load none would ever end.
	slices.SortFunc(candidates, func(a, b *Pod) int {
		return cmp.Or(falseFirst(a.Marks.Cause != Update, b.Marks.Cause != Update), d.removalOrder(a, b))
	})
	for _, pod := range candidates[:max(0, min(budget, len(candidates)))] {
		d.Causes[pod.Name] = Update
	}
}

// Budget is maxUnavailable as a number.
func (s Set) Budget(desired int) int {
	budget, err := intstr.GetScaledValueFromIntOrPercent(&s.MaxUnavailable, desired, true)
	if err != nil {
		return 1
	}
	return max(budget, 1)
}

// broken reports whether the pod takes no jobs as it is, so that replacing it costs nothing.
func (d *decision) broken(pod *Pod) bool {
	if !pod.Ready || !d.Slurm.Known() {
		return !pod.Ready
	}
	record := d.record(pod)
	return record == nil || record.Dead() || record.State.Any(slurm.InvalidReg) || d.hasStaleRecord(pod)
}

// serves reports whether the pod works. Being drained on purpose does not count against it,
// or one cordoned Node would block all updates.
func (d *decision) serves(pod *Pod) bool {
	if !pod.Available(d.Now, d.Set.MinReady) || d.broken(pod) {
		return false
	}
	record := d.record(pod)
	switch {
	case record == nil:
		return true
	case record.ForeignReason():
		// A health check that fails the new pods is a bad image too.
		return !pod.Current || !record.ReasonAt.After(pod.Created)
	case record.OurReason():
		return pod.Marks.Cordoned()
	}
	return !record.State.Any(slurm.NotResponding | slurm.Down)
}
