package scheduler

import (
	"context"
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/internal/ledger"
	"quintet.dev/cluster-scheduler/internal/placement"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
)

// requestReconciler makes all writes to requests. A request that is served at once costs two: its note and its grant.
type requestReconciler struct {
	*operator.Runtime
	ledger *ledger.Ledger
}

var noVerdict conditions.Verdict

func (r *requestReconciler) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	work, found := r.ledger.RequestWork(key.NamespacedName)
	if !found {
		return reconcile.Result{}, nil
	}
	err := r.serve(ctx, work)
	if apierrors.IsNotFound(err) {
		r.ledger.ForgetRequest(work.Request)
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, err
}

func (r *requestReconciler) serve(ctx context.Context, work ledger.RequestWork) error {
	switch {
	case !work.Policy.Serves(work.Request):
		return nil
	case work.Stage == placement.Untouchable:
		return r.report(ctx, work, conditions.Paused())
	case work.Stage == placement.Leaving:
		return r.release(ctx, work)
	case work.Stage == placement.Unplaced && work.Verdict == noVerdict:
		// The finalizer waits for the planner, so as to share a write with the note.
		return nil
	}
	noted := withNote(work)
	if len(noted.Finalizers) == len(work.Request.Finalizers) && maps.Equal(noted.Annotations, work.Request.Annotations) {
		return r.report(ctx, work, judge(work))
	}
	// Observing the result brings the next pass.
	err := patchMetadata(ctx, r.GetClient(), work.Request, noted)
	if err == nil {
		r.ledger.ObserveRequest(noted)
		return nil
	}
	return r.failed(ctx, work, fmt.Errorf("storing the finalizer and the chosen Cluster: %w", err))
}

func withNote(work ledger.RequestWork) *v1alpha1.ClusterRequest {
	request := work.Request.DeepCopy()
	controllerutil.AddFinalizer(request, v1alpha1.RequestFinalizer)
	if request.Annotations[v1alpha1.OperationAnnotation] == v1alpha1.OperationReconcile {
		delete(request.Annotations, v1alpha1.OperationAnnotation)
	}
	// A restored request keeps its former UID on record until it has its Cluster back.
	if work.Stage == placement.Granted || (work.Stage == placement.Reserved && placement.FormerUID(request, work.Target) == "") {
		metav1.SetMetaDataAnnotation(&request.ObjectMeta, v1alpha1.ChosenClusterAnnotation, work.Target.String())
		metav1.SetMetaDataAnnotation(&request.ObjectMeta, v1alpha1.ChosenForUIDAnnotation, string(request.UID))
	}
	return request
}

// judge returns noVerdict during the moment that a Cluster's pass needs, which is not worth a write.
func judge(work ledger.RequestWork) conditions.Verdict {
	switch {
	case work.Stage == placement.Unplaced:
		return work.Verdict
	case work.Cluster != nil && work.Cluster.DeletionTimestamp != nil && (work.Bound || work.Stage == placement.Granted):
		return conditions.Stall(v1alpha1.ReasonClusterTerminating,
			"Someone deleted Cluster %s, and a request is never moved. Delete this request to let the Cluster go, and make a new one", work.Target)
	case work.Bound:
		return grantVerdict(work)
	case work.Trouble != noVerdict:
		return work.Trouble
	case work.Stage == placement.Granted && work.Cluster == nil && !work.Planned:
		return conditions.Stall(v1alpha1.ReasonUnknownPurpose,
			"Cluster %s is gone, and cannot be made again until scheduler.purposeMappings has purpose %q", work.Target, work.Request.Spec.Purpose)
	}
	return noVerdict
}

// grantVerdict keeps the explanation that is stored, since only the process that decided knows it.
func grantVerdict(work ledger.RequestWork) conditions.Verdict {
	ready := meta.FindStatusCondition(work.Request.Status.Conditions, conditions.Ready)
	switch {
	case work.Stage != placement.Granted:
		return work.Verdict
	case ready != nil && ready.Reason == v1alpha1.ReasonGranted:
		return conditions.Done(ready.Reason, "%s", ready.Message)
	}
	return placement.Bound(work.Target, "as granted before")
}

func (r *requestReconciler) release(ctx context.Context, work ledger.RequestWork) error {
	switch {
	case !controllerutil.ContainsFinalizer(work.Request, v1alpha1.RequestFinalizer):
		return nil
	case !work.Released:
		return r.report(ctx, work, work.Trouble)
	case outlivesCluster(work):
		return r.report(ctx, work, conditions.Waiting(v1alpha1.ReasonWaitingForClusterDeletion,
			"Waiting for the provider to remove Cluster %s, which has the finalizers %s", work.Target, conditions.Names(work.Cluster.Finalizers, 3)))
	}
	released := work.Request.DeepCopy()
	controllerutil.RemoveFinalizer(released, v1alpha1.RequestFinalizer)
	if err := patchMetadata(ctx, r.GetClient(), work.Request, released); err != nil {
		return r.failed(ctx, work, fmt.Errorf("removing the finalizer: %w", err))
	}
	r.ledger.ObserveRequest(released)
	return nil
}

func outlivesCluster(work ledger.RequestWork) bool {
	return work.Request.Status.Cluster != nil && work.Cluster != nil && work.Cluster.DeletionTimestamp != nil && work.Empty &&
		ptr.Deref(work.Request.Spec.WaitForClusterDeletion, work.Cluster.Spec.Tenancy == v1alpha1.TenancyExclusive)
}

// failed reports a refusal, which will not pass by itself, and returns the error for a retry.
func (r *requestReconciler) failed(ctx context.Context, work ledger.RequestWork, err error) error {
	// Each report brings a pass ahead of the backoff, so a refusal whose text varies is reported only once.
	ready := meta.FindStatusCondition(work.Request.Status.Conditions, conditions.Ready)
	if isRefusal(err) && (ready == nil || ready.Reason != conditions.ReasonRetrying) {
		if unreported := r.report(ctx, work, conditions.Waiting(conditions.ReasonRetrying, "%s", err)); unreported != nil {
			return unreported
		}
	}
	return err
}

// report writes the status if it changed. Unlike Runtime.Report, it records no Event
// for a request that is granted at once, which would add half again to a burst's writes.
func (r *requestReconciler) report(ctx context.Context, work ledger.RequestWork, verdict conditions.Verdict) error {
	if verdict == noVerdict {
		return nil
	}
	before, after := work.Request, work.Request.DeepCopy()
	granting := work.Stage == placement.Noted && work.Bound
	if granting {
		after.Status.Cluster = &v1alpha1.NamespacedObjectReference{Namespace: work.Target.Namespace, Name: work.Target.Name}
	}
	after.Status.ObservedGeneration, after.Status.Phase = after.Generation, v1alpha1.RequestPhasePending
	if after.Status.Cluster != nil {
		after.Status.Phase = v1alpha1.RequestPhaseGranted
	}
	transitioned := verdict.Apply(&after.Status.Conditions, after.Generation)
	if !granting && equality.Semantic.DeepEqual(before.Status, after.Status) {
		return nil
	}
	if err := r.GetClient().Status().Update(ctx, after); err != nil {
		return fmt.Errorf("writing the status: %w", err)
	}
	after.ManagedFields = nil
	r.ledger.ObserveRequest(after)
	if granting {
		grantSeconds.Observe(time.Since(after.CreationTimestamp.Time).Seconds())
	}
	if transitioned && (verdict.Type != conditions.Ready || len(before.Status.Conditions) > 0) {
		r.Event(after, verdict.EventType(), verdict.Reason, verdict.Message)
	}
	return nil
}
