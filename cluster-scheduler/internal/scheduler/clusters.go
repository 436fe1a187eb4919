package scheduler

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/internal/ledger"
	"quintet.dev/cluster-scheduler/internal/placement"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
)

const (
	censusPage = 1000
	// staleRetry is a safety net: observing the newer version normally brings the next pass.
	staleRetry = 250 * time.Millisecond
)

// clusterReconciler makes all writes to Clusters, one at a time for each.
type clusterReconciler struct {
	*operator.Runtime
	ledger *ledger.Ledger
	lanes  *lanes
	// counting lets one census serve all the Clusters that wait for it.
	counting sync.Mutex
}

func (r *clusterReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	wait, purpose := r.ledger.Gathering(key)
	leave, entered := r.lanes.enter(purpose, key)
	if !entered {
		return reconcile.Result{}, nil
	}
	defer leave()
	if wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	censusErr := r.takeCensus(ctx, key)
	work, known := r.ledger.BeginCluster(key)
	if !known {
		return reconcile.Result{}, nil
	}
	if !work.Policy.Watches(key.Namespace) {
		r.ledger.EndCluster(work, false, placement.NotWatched(key.Namespace))
		return reconcile.Result{}, nil
	}
	if censusErr != nil {
		r.ledger.EndCluster(work, false, describe(key, censusErr))
		return reconcile.Result{}, censusErr
	}
	var change placement.Change
	if work.Cluster.Cluster != nil {
		change = placement.Settle(work.Situation)
		r.ledger.Reject(key, change.Rejected)
	}
	confirmed, err := r.apply(ctx, work, change)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || (apierrors.IsNotFound(err) && !work.Cluster.Planned) {
		confirmed, change.Revisit, err = true, staleRetry, r.reread(ctx, work)
	}
	r.ledger.EndCluster(work, confirmed && err == nil, describe(key, err))
	if work.Foreign && change.Revisit == 0 {
		change.Revisit = ledger.CensusLife
	}
	return reconcile.Result{RequeueAfter: change.Revisit}, err
}

// apply reports whether it has the API server's word on the Cluster.
func (r *clusterReconciler) apply(ctx context.Context, work ledger.ClusterWork, change placement.Change) (confirmed bool, err error) {
	switch current := work.Cluster.Cluster; {
	case change.Delete:
		// The version guards a tenant who arrived since we looked.
		if err := r.GetClient().Delete(ctx, current.DeepCopy(), client.Preconditions{UID: &current.UID, ResourceVersion: &current.ResourceVersion}); err != nil {
			return false, err
		}
		why := "Deleted, since its last request has left"
		if work.Cluster.Retiring {
			why = "Deleted, since it is unused and has failed, has an older template or is a spare too many"
		}
		r.Event(current, corev1.EventTypeNormal, "Deleted", why)
		return true, r.reread(ctx, work)
	case change.Write == nil && work.HasLeavers():
		return true, r.reread(ctx, work)
	case change.Write == nil:
		return false, nil
	case work.Cluster.Planned:
		if wanted, err := r.stillWanted(ctx, work); err != nil || !wanted {
			return false, err
		}
		err = r.GetClient().Create(ctx, change.Write)
		change.Write.ManagedFields = nil
	default:
		err = patchMetadata(ctx, r.GetClient(), current, change.Write)
	}
	if err != nil {
		return false, err
	}
	r.ledger.ObserveCluster(change.Write)
	r.announce(work, change)
	return true, nil
}

func (r *clusterReconciler) announce(work ledger.ClusterWork, change placement.Change) {
	switch {
	case change.Repaired > 0 && work.Cluster.Planned:
		r.Event(change.Write, corev1.EventTypeWarning, "Rebuilt", fmt.Sprintf("Made again from the template, since it was lost while granted to %d requests", change.Repaired))
	case change.Repaired > 0:
		r.Event(change.Write, corev1.EventTypeWarning, "BindingsRestored", fmt.Sprintf("Put back the bindings of %d granted requests", change.Repaired))
	}
	if change.Cleared > 0 {
		r.Event(change.Write, corev1.EventTypeWarning, "BindingsCleared",
			fmt.Sprintf("Cleared %d bindings whose requests no longer exist. That alone never deletes a Cluster", change.Cleared))
	}
}

// stillWanted checks a grant afresh before its Cluster is made again: the two may have gone together, with only one watch saying so yet.
func (r *clusterReconciler) stillWanted(ctx context.Context, work ledger.ClusterWork) (bool, error) {
	for _, claim := range work.Claims {
		if claim.Stage != placement.Granted {
			continue
		}
		fresh := &v1alpha1.ClusterRequest{}
		err := r.GetAPIReader().Get(ctx, placement.KeyOf(claim.Request), fresh)
		if apierrors.IsNotFound(err) {
			r.ledger.ForgetRequest(claim.Request)
			return false, nil
		}
		if err != nil {
			return false, err
		}
		fresh.ManagedFields = nil
		r.ledger.ObserveRequest(fresh)
		return fresh.UID == claim.Request.UID && fresh.DeletionTimestamp == nil, nil
	}
	return true, nil
}

func (r *clusterReconciler) reread(ctx context.Context, work ledger.ClusterWork) error {
	fresh := &v1alpha1.Cluster{}
	err := r.GetAPIReader().Get(ctx, work.Key, fresh)
	if err == nil {
		fresh.ManagedFields = nil
		r.ledger.ObserveCluster(fresh)
	} else if apierrors.IsNotFound(err) && work.Cluster.Cluster != nil && !work.Cluster.Planned {
		r.ledger.ForgetCluster(work.Cluster.Cluster)
	}
	return client.IgnoreNotFound(err)
}

// takeCensus lists the requests if the Cluster binds one that we do not know. A binding holds only a UID, which cannot be asked for.
func (r *clusterReconciler) takeCensus(ctx context.Context, key ledger.Key) error {
	if !r.ledger.NeedsCensus(key) {
		return nil
	}
	r.counting.Lock()
	defer r.counting.Unlock()
	if !r.ledger.NeedsCensus(key) {
		return nil
	}
	census := ledger.Census{Started: time.Now(), Live: sets.New[types.UID]()}
	for next := ""; ; {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind("ClusterRequestList"))
		if err := r.GetAPIReader().List(ctx, page, client.Limit(censusPage), client.Continue(next)); err != nil {
			return fmt.Errorf("listing the requests: %w", err)
		}
		for _, request := range page.Items {
			census.Live.Insert(request.UID)
		}
		if next = page.Continue; next == "" {
			r.ledger.SetCensus(census)
			return nil
		}
	}
}

func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// describe puts a pass's failure into words for the requests that wait for the Cluster.
func describe(key ledger.Key, err error) conditions.Verdict {
	switch {
	case err == nil:
		return noVerdict
	case apierrors.IsNotFound(err):
		return conditions.Stall(v1alpha1.ReasonClusterRefused, "Cluster %s cannot be made: %v. Create the namespace; the scheduler does not", key, err)
	case isRefusal(err):
		return conditions.Stall(v1alpha1.ReasonClusterRefused, "The API server refuses Cluster %s: %v", key, err)
	}
	return conditions.Waiting(conditions.ReasonRetrying, "Cluster %s could not be written: %v", key, err)
}
