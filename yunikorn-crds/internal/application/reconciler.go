// Package application reconciles Applications: it reports on their runs, and lets held pods join them.
//
// It sets no finalizer, because it makes nothing that must be removed.
package application

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/gang"
	"quintet.dev/yunikorn-crds/internal/progress"
	"quintet.dev/yunikorn-crds/internal/yunikorn"
)

// Reconciler works on one name: the Application, if there is one, and the pods that name it.
type Reconciler struct {
	*operator.Runtime
	Scheduler *yunikorn.Follower

	waker operator.Waker
}

// Setup registers the reconciler, and what else runs only on the leader.
func (r *Reconciler) Setup() error {
	r.Scheduler.Changed = r.schedulerChanged
	watches := builder.ControllerManagedBy(r.Manager).
		For(&v1alpha1.Application{}).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, pod client.Object) []reconcile.Request {
			return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: pod.GetNamespace(), Name: pod.GetLabels()[v1alpha1.ApplicationLabel]}}}
		})).
		Watches(&corev1.Event{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, event client.Object) (requests []reconcile.Request) {
			for _, id := range refusedIDs(event) {
				requests = append(requests, r.find(ctx, client.MatchingFields{byID: id})...)
			}
			return requests
		})).
		WatchesRawSource(&r.waker)
	return errors.Join(r.Add(r.Scheduler), r.CollectWhileLeading(collector{r}), r.Register("Application", watches, r))
}

func (r *Reconciler) find(ctx context.Context, options ...client.ListOption) []reconcile.Request {
	return operator.Requests(ctx, r.GetClient(), &v1alpha1.ApplicationList{}, options...)
}

func (r *Reconciler) schedulerChanged(ctx context.Context, ids []string, everything bool) {
	var requests []reconcile.Request
	if everything {
		requests = r.find(ctx)
	}
	for _, id := range ids {
		requests = append(requests, r.find(ctx, client.MatchingFields{byID: id})...)
	}
	for _, request := range requests {
		r.waker.Wake(request.NamespacedName)
	}
}

// Reconcile makes one pass.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var pods corev1.PodList
	err := r.GetClient().List(ctx, &pods, client.InNamespace(request.Namespace), client.MatchingFields{byApplication: request.Name}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return reconcile.Result{}, err
	}
	app := &v1alpha1.Application{}
	if err := r.GetClient().Get(ctx, request.NamespacedName, app); apierrors.IsNotFound(err) {
		return reconcile.Result{}, r.tendHeldPods(ctx, request.Name, nil, pods.Items)
	} else if err != nil {
		return reconcile.Result{}, err
	}
	next, verdict, err := r.decide(ctx, app, pods.Items)
	if err != nil {
		return reconcile.Result{}, err
	}
	// Pods get only settings that are stored. The status write brings the pass that hands them out.
	if sameTerms(app, next) && !conditions.IsPaused(app) {
		err = r.tendHeldPods(ctx, app.Name, app, pods.Items)
	}
	if err != nil {
		verdict = conditions.Waiting(conditions.ReasonRetrying, "%v. %s", err, verdict.Message)
	}
	if failed := r.report(ctx, app, next, verdict); failed != nil {
		return reconcile.Result{}, failed
	}
	return reconcile.Result{}, err
}

// sameTerms reports whether a pod would fare the same under both statuses.
func sameTerms(a, b *v1alpha1.Application) bool {
	return gang.Hash(a.Status.Definition) == gang.Hash(b.Status.Definition) && gang.RunToken(a) == gang.RunToken(b) &&
		gang.WhyClosed(a.Name, a) == gang.WhyClosed(b.Name, b)
}

func (r *Reconciler) decide(ctx context.Context, app *v1alpha1.Application, pods []corev1.Pod) (*v1alpha1.Application, conditions.Verdict, error) {
	refusedAt, err := placeholdersRefusedAt(ctx, r.GetClient(), app)
	if err != nil {
		return nil, conditions.Verdict{}, err
	}
	snapshot := progress.Snapshot{App: app, Pods: pods, Scheduler: r.Scheduler.View(), PlaceholdersRefusedAt: refusedAt, Now: time.Now()}
	next, verdict := progress.Decide(snapshot)
	redefined := gang.Hash(app.Status.Definition) != gang.Hash(next.Status.Definition)
	reopened := gang.HasFailed(app.Status.AppStatus) && !gang.HasFailed(next.Status.AppStatus)
	if (!redefined && !reopened) || len(app.Name) > validation.LabelValueMaxLength {
		return next, verdict, nil
	}
	// Both rest on there being no member of an earlier run, which a cache cannot show.
	var fresh corev1.PodList
	if err := r.GetAPIReader().List(ctx, &fresh, client.InNamespace(app.Namespace), client.MatchingLabels{v1alpha1.ApplicationLabel: app.Name}); err != nil {
		return nil, conditions.Verdict{}, fmt.Errorf("listing the members: %w", err)
	}
	snapshot.Pods = fresh.Items
	next, verdict = progress.Decide(snapshot)
	return next, verdict, nil
}

func (r *Reconciler) report(ctx context.Context, before, after *v1alpha1.Application, verdict conditions.Verdict) error {
	after.Status.Message = conditions.Truncate(verdict.Message, conditions.MaxMessageBytes)
	final := after.Status.DeepCopy()
	verdict.Apply(&final.Conditions, after.Generation)
	if equality.Semantic.DeepEqual(&before.Status, final) {
		return nil
	}
	after.Status.LastUpdate = time.Now().UTC().Format(time.RFC3339)
	if err := r.Report(ctx, before, after, &after.Status.Conditions, operator.Outcome{Verdict: verdict}); err != nil {
		return err
	}
	lost := meta.FindStatusCondition(after.Status.Conditions, v1alpha1.GangReserved)
	if fallback := after.Status.Run.Fallback; fallback != "" && fallback != before.Status.Run.Fallback && lost != nil {
		r.Event(after, corev1.EventTypeWarning, fallback, lost.Message)
	}
	return nil
}
