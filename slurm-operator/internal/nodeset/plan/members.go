package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// chooseMembers gives a cause to each pod that the set has no place for. It returns
// the running pods that stay and the places that lack a pod.
func (d *decision) chooseMembers() (kept []*Pod, vacant []Slot) {
	var candidates []*Pod
	for _, pod := range d.Pods {
		switch {
		case pod.Terminating:
			d.Causes[pod.Name] = pod.Marks.Cause
		case d.Set.Deleting:
			d.Causes[pod.Name] = Deleted
		case pod.DaemonSet != d.Set.DaemonSet:
			if !d.Set.Hold || pod.Marks.Cause == ModeChange {
				d.Causes[pod.Name] = ModeChange
			}
		default:
			candidates = append(candidates, pod)
		}
	}
	if d.Set.Deleting {
		return nil, nil
	}
	slices.SortFunc(candidates, d.removalOrder)
	if d.Set.DaemonSet {
		kept, vacant = d.onePerHost(candidates)
	} else {
		kept, vacant = d.byOrdinal(candidates)
	}
	return slices.DeleteFunc(kept, func(pod *Pod) bool {
		if pod.Ended() {
			d.Causes[pod.Name] = Ended
		}
		return pod.Ended()
	}), vacant
}

func (d *decision) byOrdinal(pods []*Pod) (kept []*Pod, vacant []Slot) {
	d.Desired = d.Set.Replicas
	excess := max(0, len(pods)-d.Desired)
	for _, pod := range pods[:excess] {
		d.Causes[pod.Name] = ScaleIn
	}
	// A terminating pod holds its place, so that its replacement can have its ordinal and its claims.
	// One that was scaled in has no replacement, and holds only its ordinal.
	missing := d.Desired - len(pods)
	ordinals, names := map[int]bool{}, d.namesInUse()
	for _, pod := range d.Pods {
		if !pod.DaemonSet {
			ordinals[pod.Ordinal] = true
			if pod.Terminating && pod.Marks.Cause != ScaleIn {
				missing--
			}
		}
	}
	for ordinal := 0; missing > 0; ordinal++ {
		if ordinals[ordinal] {
			continue
		}
		missing--
		id := fmt.Sprintf("%0*d", d.Set.Padding, ordinal)
		slot := Slot{ID: id, Hostname: d.Set.HostnamePrefix + id}
		if !d.Set.HostNetwork {
			slot.SlurmName = slot.Hostname
		}
		vacant = d.offer(vacant, slot, names)
	}
	return pods[excess:], vacant
}

func (d *decision) onePerHost(pods []*Pod) (kept []*Pod, vacant []Slot) {
	placed := map[string]bool{}
	for _, pod := range slices.Backward(pods) {
		switch {
		case !d.Hosts[pod.Host].Keeps:
			d.Causes[pod.Name] = ScaleIn
		case placed[pod.Host]:
			d.Causes[pod.Name] = Duplicate
		default:
			placed[pod.Host] = true
			kept = append(kept, pod)
		}
	}
	d.Desired = len(kept)
	occupied, names := map[string]bool{}, d.namesInUse()
	for _, pod := range d.Pods {
		occupied[pod.Host] = true
	}
	for _, host := range slices.Sorted(maps.Keys(d.Hosts)) {
		if placed[host] || !d.Hosts[host].Fits {
			continue
		}
		d.Desired++
		if occupied[host] {
			continue
		}
		hostname, _, _ := strings.Cut(host, ".")
		slot := Slot{ID: hostname, Hostname: hostname, Host: host, SlurmName: hostname}
		if d.Set.HostNetwork {
			slot.SlurmName = host
		}
		vacant = d.offer(vacant, slot, names)
	}
	return kept, vacant
}

// namesInUse describes who has each Slurm name.
func (d *decision) namesInUse() map[string]string {
	names := make(map[string]string, len(d.Pods)+len(d.Taken))
	maps.Copy(names, d.Taken)
	for _, pod := range d.Pods {
		names[pod.SlurmName] = pod.Name
	}
	delete(names, "")
	return names
}

// offer adds a slot unless its name is in use: two slurmds under one name would end each other's jobs.
func (d *decision) offer(vacant []Slot, slot Slot, names map[string]string) []Slot {
	holder, inUse := names[slot.SlurmName]
	_, leaving := d.Causes[holder]
	switch {
	case !inUse:
		if slot.SlurmName != "" {
			names[slot.SlurmName] = "for Node " + slot.Host
		}
		return append(vacant, slot)
	case leaving:
	case slot.Host != "":
		d.Collisions = append(d.Collisions, fmt.Sprintf("Node %s would be %s in Slurm, like pod %s", slot.Host, slot.SlurmName, holder))
	default:
		d.Collisions = append(d.Collisions, fmt.Sprintf("worker %s would have the Slurm name of pod %s", slot.Hostname, holder))
	}
	return vacant
}

// removalOrder sorts first the pods that are cheapest to lose.
func (d *decision) removalOrder(a, b *Pod) int {
	if order := cmp.Or(
		falseFirst(!a.Ended(), !b.Ended()), falseFirst(!a.Spare, !b.Spare), falseFirst(a.Scheduled, b.Scheduled),
		cmp.Compare(phaseRank(a.Phase), phaseRank(b.Phase)), falseFirst(a.Ready, b.Ready), cmp.Compare(a.Cost, b.Cost),
	); order != 0 {
		return order
	}
	return cmp.Or(
		d.deadline(a).Compare(d.deadline(b)), falseFirst(!a.Marks.Cordoned(), !b.Marks.Cordoned()), cmp.Compare(b.Ordinal, a.Ordinal),
		b.ReadySince.Compare(a.ReadySince), b.Created.Compare(a.Created), cmp.Compare(a.Name, b.Name))
}

// deadline is when the pod's running jobs end at the latest, or zero without any.
func (d *decision) deadline(pod *Pod) time.Time {
	if !d.Slurm.Known() {
		return pod.Marks.Deadline
	}
	if record := d.record(pod); record != nil {
		return record.Deadline
	}
	return time.Time{}
}

func phaseRank(phase corev1.PodPhase) int {
	switch phase {
	case corev1.PodUnknown:
		return 1
	case corev1.PodRunning:
		return 2
	}
	return 0
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
