package operator

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// Patch stores what differs between before and after, and updates after in place. It fails with
// a conflict if before is an old copy, so that nobody else's entry in a list is lost.
func Patch(ctx context.Context, c client.Writer, before, after client.Object) error {
	return c.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// SetFinalizer adds or removes a finalizer, and updates obj in place. It patches,
// so that the spec stays byte for byte as its author wrote it, and fails with a
// conflict if obj is an old copy.
func SetFinalizer(ctx context.Context, c client.Client, obj client.Object, finalizer string, present bool) error {
	if controllerutil.ContainsFinalizer(obj, finalizer) == present {
		return nil
	}
	before := obj.DeepCopyObject().(client.Object)
	if present {
		controllerutil.AddFinalizer(obj, finalizer)
	} else {
		controllerutil.RemoveFinalizer(obj, finalizer)
	}
	err := Patch(ctx, c, before, obj)
	if !present {
		err = client.IgnoreNotFound(err)
	}
	if err != nil {
		return fmt.Errorf("storing finalizer %s: %w", finalizer, err)
	}
	return nil
}

// DeleteExactly deletes obj, but not another object that has since taken its name.
func DeleteExactly(ctx context.Context, c client.Writer, obj client.Object) error {
	return client.IgnoreNotFound(c.Delete(ctx, obj,
		client.Preconditions{UID: new(obj.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

// StripToIdentity is a cache transform for metadata-only watches of Secrets and
// ConfigMaps, which serve only as triggers. Annotations go too: kubectl's
// last-applied one holds a copy of the data.
func StripToIdentity(in any) (any, error) {
	if obj, ok := in.(metav1.Object); ok {
		obj.SetManagedFields(nil)
		obj.SetAnnotations(nil)
		obj.SetLabels(nil)
	}
	return in, nil
}
