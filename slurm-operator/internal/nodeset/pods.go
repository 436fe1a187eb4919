package nodeset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/nodeset/plan"
	"quintet.dev/slurm-operator/internal/store"
)

const (
	maxWritesPerStep = 250
	maxParallel      = 32
)

// itemError is a failure that says nothing about the other items of a step.
type itemError struct{ error }

func (e itemError) Unwrap() error { return e.error }

// inBatches calls write for the first items in batches that double, and stops after a
// batch with a failure, so that a spec that cannot work costs one request.
func inBatches[T any](p *pass, items []T, write func(T) error) (done []T, err error) {
	if len(items) > maxWritesPerStep {
		items = items[:maxWritesPerStep]
		p.recheckIn(soon)
	}
	var itemErr error
	for size := 1; len(items) > 0 && err == nil; size = min(2*size, maxParallel) {
		batch := items[:min(size, len(items))]
		items = items[len(batch):]
		failures := make([]error, len(batch))
		var group sync.WaitGroup
		for i, item := range batch {
			group.Go(func() { failures[i] = write(item) })
		}
		group.Wait()
		for i, failure := range failures {
			switch {
			case failure == nil:
				done = append(done, batch[i])
			case apierrors.IsConflict(failure):
				// Only that pod has changed; the next pass sees how.
				p.recheckIn(settling)
			case errors.As(failure, &itemError{}):
				itemErr = cmp.Or(itemErr, failure)
			default:
				err = cmp.Or(err, failure)
			}
		}
	}
	return done, cmp.Or(err, itemErr)
}

func (p *pass) createPods(ctx context.Context) error {
	slots, err := p.ensureClaims(ctx, p.plan.Create)
	created, createErr := inBatches(p, slots, func(slot plan.Slot) error {
		pod, err := p.newPod(p.template, slot)
		if err != nil {
			return err
		}
		if err = p.Store.Client.Create(ctx, pod); err == nil {
			p.memory.wrote(pod, false)
			return nil
		}
		if !apierrors.IsInvalid(err) && !apierrors.IsForbidden(err) {
			p.memory.mayHaveCreated()
		}
		if apierrors.IsAlreadyExists(err) {
			return itemError{fmt.Errorf("pod %s exists, and is not among this NodeSet's: remove it, or rename the NodeSet", pod.Name)}
		}
		return store.Explain("creating", pod, withoutName(err))
	})
	if len(created) > 0 {
		var names []string
		for _, slot := range created {
			names = append(names, slot.Hostname)
		}
		p.Runtime.Event(p.set, corev1.EventTypeNormal, "Created", "Created the workers "+conditions.Names(names, 5))
	}
	return cmp.Or(createErr, err)
}

func (p *pass) newPod(from *template, slot plan.Slot) (*corev1.Pod, error) {
	template := from.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Spec.Hostname = p.set.Namespace, slot.Hostname
	pod.Labels[appsv1.ControllerRevisionHashLabelKey] = p.set.Status.NodeSetHash
	pod.Labels[v1beta1.LabelPodHostname] = slot.Hostname
	if isProtected(p.set) {
		pod.Labels[v1beta1.LabelPodProtect] = "true"
	}
	if slot.Host == "" {
		pod.Name = p.set.Name + "-" + slot.ID
		pod.Labels[v1beta1.LabelPodIndex] = slot.ID
	} else {
		// The name is made here, since a label repeats it.
		pod.GenerateName = p.set.Name + "-"
		pod.Name = pod.GenerateName + rand.String(5)
		pin(&pod.Spec, slot.Host)
		if topology := p.hosts[slot.Host].Topology; topology != "" {
			pod.Annotations[v1beta1.AnnotationTopology] = topology
		}
	}
	pod.Labels[v1beta1.LabelPodName] = pod.Name
	for _, claim := range p.set.Spec.VolumeClaimTemplates {
		pod.Spec.Volumes = append(slices.DeleteFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == claim.Name }),
			corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: p.claimName(claim, slot.ID)},
			}})
	}
	return pod, p.Store.Own(p.set, pod)
}

func (p *pass) patchPod(ctx context.Context, cached *corev1.Pod, patch metadataPatch) error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: cached.Namespace, Name: cached.Name}}
	err := p.Store.Client.Patch(ctx, pod, patch)
	if err == nil {
		p.memory.wrote(pod, false)
	}
	return store.Explain("updating", pod, client.IgnoreNotFound(err))
}

func (p *pass) adoptPods(ctx context.Context) error {
	if current, err := p.specIsCurrent(ctx); !current {
		return err
	}
	_, err := inBatches(p, p.orphans, func(cached *corev1.Pod) error {
		pod := cached.DeepCopy()
		if err := p.Store.Own(p.set, pod); err != nil {
			return err
		}
		return p.patchPod(ctx, cached, metadataPatch{ResourceVersion: pod.ResourceVersion, OwnerReferences: &pod.OwnerReferences})
	})
	return err
}

func (p *pass) markPods(ctx context.Context) error {
	_, err := inBatches(p, p.plan.Mark, func(marking plan.Marking) error {
		pod := p.objects[marking.Pod]
		patch := marksPatch(pod, marking.Marks)
		if marking.Pod.Inherited {
			patch.Annotations[inputsHash] = new(p.template.Annotations[inputsHash])
		}
		return p.patchPod(ctx, pod, patch)
	})
	return err
}

// labelHostNetworkPods corrects the label with the Slurm name, which for these pods is known only once they are bound.
func (p *pass) labelHostNetworkPods(ctx context.Context) error {
	var mislabelled []*plan.Pod
	for _, pod := range p.snapshot.Pods {
		if object := p.objects[pod]; object.Spec.HostNetwork && pod.Scheduled && object.Labels[v1beta1.LabelPodHostname] != pod.SlurmName &&
			len(validation.IsValidLabelValue(pod.SlurmName)) == 0 {
			mislabelled = append(mislabelled, pod)
		}
	}
	_, err := inBatches(p, mislabelled, func(pod *plan.Pod) error {
		return p.patchPod(ctx, p.objects[pod], metadataPatch{UID: pod.UID, Labels: map[string]*string{v1beta1.LabelPodHostname: &pod.SlurmName}})
	})
	return err
}

func (p *pass) deletePods(ctx context.Context) error {
	deletions := slices.DeleteFunc(slices.Clone(p.plan.Delete), func(deletion plan.Deletion) bool {
		grace := p.objects[deletion.Pod].DeletionGracePeriodSeconds
		return grace != nil && *grace == 0
	})
	deleted, err := inBatches(p, deletions, func(deletion plan.Deletion) error {
		pod := p.objects[deletion.Pod]
		preconditions := client.Preconditions{UID: &pod.UID}
		if deletion.Pod.Phase == corev1.PodPending {
			// It may have been judged by not having started.
			preconditions.ResourceVersion = &pod.ResourceVersion
		}
		options := []client.DeleteOption{preconditions}
		if deletion.Pod.Terminating {
			options = append(options, client.GracePeriodSeconds(0))
		}
		err := client.IgnoreNotFound(p.Store.Client.Delete(ctx, pod.DeepCopy(), options...))
		if err == nil {
			p.memory.wrote(pod, true)
		}
		return store.Explain("deleting", pod, err)
	})
	var drained, forced []string
	for _, deletion := range deleted {
		if deletion.Cause == plan.Ended {
			p.memory.failures.Next(p.slotID(p.objects[deletion.Pod]), time.Now())
		}
		if entry := fmt.Sprintf("%s (%s)", deletion.Pod.Name, cmp.Or(deletion.Cause, "terminating")); deletion.Forced {
			forced = append(forced, entry)
		} else {
			drained = append(drained, entry)
		}
	}
	if len(drained) > 0 {
		p.Runtime.Event(p.set, corev1.EventTypeNormal, "Deleted", "Deleted pods that had no job: "+conditions.Names(drained, 5))
	}
	if len(forced) > 0 {
		p.Runtime.Event(p.set, corev1.EventTypeWarning, "ForceDeleted",
			"Deleted pods without a confirmed drain, as the drain deadline or "+v1beta1.AnnotationForceDelete+" asks: "+conditions.Names(forced, 5))
	}
	return err
}
