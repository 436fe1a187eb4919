package operator

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/conditions"
)

const (
	// maxEventBytes is the Events API's limit for a note.
	maxEventBytes     = 1024
	lateReportTimeout = 30 * time.Second
)

// Outcome is how a pass ended.
type Outcome struct {
	// Verdict holds when Err is nil.
	Verdict conditions.Verdict
	// Err may hold verdicts, transient failures or both; see conditions.FromError.
	Err error
}

// Report ends a pass. It puts the outcome into list, which belongs to after's
// status, writes that status if it differs from before's, and records an Event if
// the verdict is a new one. It returns the error that Reconcile should return.
func (rt *Runtime) Report(ctx context.Context, before, after client.Object, list *[]metav1.Condition, outcome Outcome) error {
	verdict, retry := outcome.Verdict, error(nil)
	if outcome.Err != nil {
		verdict, retry = conditions.FromError(outcome.Err)
	}
	if apierrors.IsConflict(retry) {
		return retry
	}
	transitioned := verdict.Apply(list, after.GetGeneration())
	if equality.Semantic.DeepEqual(before, after) {
		return retry
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		// A pass that ran out of time must still store what it began. One that lost its Lease is cancelled instead.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lateReportTimeout)
		defer cancel()
	}
	if err := rt.GetClient().Status().Update(ctx, after); err != nil {
		return client.IgnoreNotFound(err)
	}
	if transitioned {
		rt.Event(after, verdict.EventType(), verdict.Reason, verdict.Message)
	}
	return retry
}

// Event records a change to obj.
func (rt *Runtime) Event(obj client.Object, eventType, reason, message string) {
	rt.GetEventRecorder(rt.name).Eventf(obj, nil, eventType, reason, "Reconcile", "%s", conditions.Truncate(message, maxEventBytes))
}
