package nodeset

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/workload"
)

// keepFinalizer stores the finalizer. It lets a deleted NodeSet go at once if its pods are meant
// to outlive it, or if its namespace is going and takes slurmctld and the pods along anyway.
func (p *pass) keepFinalizer(ctx context.Context) (released bool, err error) {
	if p.set.DeletionTimestamp == nil {
		return false, operator.SetFinalizer(ctx, p.Store.Client, p.set, v1beta1.FinalizerDrain, true)
	}
	var namespace corev1.Namespace
	if err := p.Store.Live.Get(ctx, client.ObjectKey{Name: p.set.Namespace}, &namespace); err != nil {
		return false, err
	}
	if namespace.DeletionTimestamp == nil && !slices.Contains(p.set.Finalizers, metav1.FinalizerOrphanDependents) {
		// Namespaces are not watched.
		p.recheckIn(30 * time.Second)
		return false, nil
	}
	return true, operator.SetFinalizer(ctx, p.Store.Client, p.set, v1beta1.FinalizerDrain, false)
}

// awaitJobRecords is a verdict while slurmctld has jobs in the set's partition: it can crash when that goes before they do.
func (p *pass) awaitJobRecords() error {
	orphaned := slices.ContainsFunc(p.others, func(pod *corev1.Pod) bool { return pod.Labels[workload.LabelInstance] == p.set.Name })
	// A Controller that is going no longer changes its slurm.conf, and an external one never does.
	if !p.set.Spec.Partition.Enabled || isForced(p.set) || orphaned ||
		p.controller == nil || p.controller.DeletionTimestamp != nil || p.controller.Spec.External {
		return nil
	}
	view, partition := p.snapshot.Slurm, member.SlurmName(p.set)
	if !view.Known() {
		return unknownState(view)
	}
	var pending, others []uint32
	for _, job := range view.JobsIn(partition) {
		if job.Phase == slurm.Pending {
			pending = append(pending, job.ID)
		} else {
			others = append(others, job.ID)
		}
	}
	switch {
	case len(pending) > 0:
		return conditions.Waiting(ReasonJobRecords, "Deletion waits for %s, queued in partition %s: use scontrol to move, or scancel", jobList(pending), partition)
	case len(others) > 0:
		return conditions.Waiting(ReasonJobRecords, "Deletion waits until Slurm forgets %s of partition %s, which takes MinJobAge", jobList(others), partition)
	}
	return nil
}

// releaseIfFinished lets a deleted NodeSet go when fresh reads find nothing left to wait for.
func (p *pass) releaseIfFinished(ctx context.Context) (released bool, err error) {
	empty := func() bool { return len(p.pods) == 0 && len(p.plan.Orders.Delete) == 0 && p.awaitJobRecords() == nil }
	if !empty() {
		return false, nil
	}
	live, err := p.livePods(ctx)
	if err != nil {
		return false, err
	}
	p.sortOut(live)
	p.decide(p.freshView(ctx), true)
	if !empty() {
		p.recheckIn(settling)
		return false, nil
	}
	return true, operator.SetFinalizer(ctx, p.Store.Client, p.set, v1beta1.FinalizerDrain, false)
}
