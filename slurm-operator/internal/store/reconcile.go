package store

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
)

// Status points into an object's status.
type Status struct {
	ObservedGeneration *int64
	Conditions         *[]metav1.Condition
}

// Reconcile is a whole pass for a kind without a finalizer, whose children the garbage
// collector removes: it reads obj, calls converge unless obj is paused or going, and reports.
func (s *Store) Reconcile(ctx context.Context, request reconcile.Request, obj client.Object, status Status, converge func() (conditions.Verdict, error)) error {
	if err := s.Client.Get(ctx, request.NamespacedName, obj); err != nil || obj.GetDeletionTimestamp() != nil {
		return client.IgnoreNotFound(err)
	}
	before := obj.DeepCopyObject().(client.Object)
	outcome := operator.Outcome{Verdict: conditions.Paused()}
	if !conditions.IsPaused(obj) {
		outcome.Verdict, outcome.Err = converge()
	}
	*status.ObservedGeneration = obj.GetGeneration()
	return s.runtime.Report(ctx, before, obj, status.Conditions, outcome)
}
