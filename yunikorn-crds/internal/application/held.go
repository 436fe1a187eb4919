package application

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/operator"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/gang"
)

const parallelPatches = 8

// change is a held pod, and why it stays held. Without a reason it is let into the run.
type change struct {
	pod *corev1.Pod
	why string
}

// tendHeldPods lets each held pod join, or tells it why it cannot. The Application is nil if there is none.
func (r *Reconciler) tendHeldPods(ctx context.Context, name string, app *v1alpha1.Application, pods []corev1.Pod) error {
	var settings gang.Settings
	closed := gang.WhyClosed(name, app)
	if closed == "" {
		settings = gang.SettingsOf(app)
	}
	changes := plan(closed, settings, pods)
	if len(changes) == 0 {
		return nil
	}
	// A release cannot be taken back, so it must not rest on an old copy. A newer one brings its own pass.
	if closed == "" {
		var current v1alpha1.Application
		if err := r.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(app), &current); err != nil || current.ResourceVersion != app.ResourceVersion {
			return client.IgnoreNotFound(err)
		}
	}
	failures := make([]error, len(changes))
	workqueue.ParallelizeUntil(ctx, parallelPatches, len(changes), func(i int) { failures[i] = r.apply(ctx, settings, changes[i]) })
	for _, err := range failures {
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func plan(closed string, settings gang.Settings, pods []corev1.Pod) (changes []change) {
	for i := range pods {
		pod, why := &pods[i], closed
		if !gang.IsGated(pod) || gang.HasEnded(pod) || gang.IsPlaceholder(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		if why == "" {
			if obstacle := settings.Obstacle(pod); obstacle != nil {
				why = obstacle.Message
			}
		}
		if why == "" || why != pod.Annotations[v1alpha1.HeldAnnotation] {
			changes = append(changes, change{pod, why})
		}
	}
	// Cached lists have no order, and the failure that status shows must not change from pass to pass.
	slices.SortFunc(changes, func(a, b change) int { return strings.Compare(a.pod.Name, b.pod.Name) })
	return changes
}

// apply patches once, so that the scheduler never sees a pod without its gate and without its settings.
// The lock keeps the patch from dropping a gate or toleration that someone else has just added.
func (r *Reconciler) apply(ctx context.Context, settings gang.Settings, c change) error {
	pod := c.pod.DeepCopy()
	if c.why == "" {
		settings.Admit(pod)
	} else {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.HeldAnnotation, c.why)
	}
	switch err := operator.Patch(ctx, r.GetClient(), c.pod, pod); {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		// The pod changed, and that brings another pass.
	case err != nil:
		return fmt.Errorf("updating held pod %s: %w", pod.Name, err)
	case c.why != "":
		r.Event(pod, corev1.EventTypeWarning, "Held", c.why)
	}
	return nil
}
