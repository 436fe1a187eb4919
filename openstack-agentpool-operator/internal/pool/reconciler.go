// Package pool reconciles an OpenStackAgentPool: it makes a host for each AgentMachine that finds no Agent.
// It deletes none for want of demand; each host watches its own AgentMachine.
package pool

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/hypershift"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
)

// Reconciler reconciles OpenStackAgentPools.
type Reconciler struct {
	*operator.Runtime
	API *hypershift.API
	// Check is how often a stalled pool looks again: no watch tells of a CRD that gets installed.
	Check time.Duration

	waker operator.Waker
}

// Setup registers the reconciler.
func (r *Reconciler) Setup() error {
	r.API.OnChange(r.wakeConcerned)
	return r.Register("OpenStackAgentPool", builder.ControllerManagedBy(r.Manager).
		For(&v1alpha1.OpenStackAgentPool{}).
		// A rival that goes ends a conflict.
		Watches(&v1alpha1.OpenStackAgentPool{}, handler.EnqueueRequestsFromMapFunc(r.neighbours)).
		Watches(&v1alpha1.OpenStackAgent{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []reconcile.Request {
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: obj.GetNamespace(), Name: obj.(*v1alpha1.OpenStackAgent).Spec.PoolRef.Name}}}
		})).
		WatchesRawSource(&r.waker), r)
}

func (r *Reconciler) selectPools(ctx context.Context, namespace string, match func(*v1alpha1.OpenStackAgentPool) bool) []reconcile.Request {
	return operator.RequestsWhere(ctx, r.GetClient(), &v1alpha1.OpenStackAgentPoolList{}, match, client.InNamespace(namespace))
}

func (r *Reconciler) neighbours(ctx context.Context, obj client.Object) []reconcile.Request {
	return r.selectPools(ctx, obj.GetNamespace(), func(pool *v1alpha1.OpenStackAgentPool) bool {
		return pool.Spec.NodePoolRef == obj.(*v1alpha1.OpenStackAgentPool).Spec.NodePoolRef
	})
}

func (r *Reconciler) wakeConcerned(ctx context.Context, view hypershift.View) {
	var requests []reconcile.Request
	switch view := view.(type) {
	case *hypershift.AgentMachine:
		requests = r.selectPools(ctx, "", func(pool *v1alpha1.OpenStackAgentPool) bool {
			return view.BelongsTo(pool.Namespace, pool.Spec.NodePoolRef.Name)
		})
	case *hypershift.InfraEnv, *hypershift.NodePool, *hypershift.HostedCluster:
		requests = r.selectPools(ctx, view.(metav1.Object).GetNamespace(), func(*v1alpha1.OpenStackAgentPool) bool { return true })
	}
	for _, request := range requests {
		r.waker.Wake(request.NamespacedName)
	}
}

// Reconcile meets demand and reports on the hosts.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
	pool := &v1alpha1.OpenStackAgentPool{}
	if err := r.GetClient().Get(ctx, request.NamespacedName, pool); err != nil {
		forgetMetrics(request.NamespacedName)
		return result, client.IgnoreNotFound(err)
	}
	paused, deleting := conditions.IsPaused(pool), pool.DeletionTimestamp != nil
	if !paused && !deleting {
		if err := operator.SetFinalizer(ctx, r.GetClient(), pool, v1alpha1.Finalizer, true); err != nil {
			return result, err
		}
	}
	reader := client.Reader(r.GetClient())
	if deleting {
		// A host that the cache lacks would be left without its pool's policies.
		reader = r.GetAPIReader()
	}
	hosts, err := listHosts(ctx, reader, pool.Namespace)
	if err != nil {
		return result, err
	}
	own := slices.DeleteFunc(slices.Clone(hosts), func(host v1alpha1.OpenStackAgent) bool {
		return host.Spec.PoolRef.Name != pool.Name || (deleting && orphaned(pool, &host))
	})
	if deleting && !paused && len(own) == 0 {
		return result, operator.SetFinalizer(ctx, r.GetClient(), pool, v1alpha1.Finalizer, false)
	}

	before := pool.DeepCopy()
	machines, err := r.agentMachines(ctx, pool)
	if err == nil {
		pool.Status.DesiredReplicas = int32(len(machines))
	}
	tally := count(own)
	pool.Status.ObservedGeneration, pool.Status.ReadyReplicas = pool.Generation, tally.ready
	tally.publish(pool)
	outcome := operator.Outcome{Verdict: tally.verdict(pool, machines)}
	switch {
	case paused:
		outcome.Verdict = conditions.Paused()
	case deleting:
		outcome.Err = r.deleteHosts(ctx, own)
	case err != nil:
		outcome.Err = err
	default:
		outcome.Err = errors.Join(r.adoptHosts(ctx, pool, own), r.meetDemand(ctx, pool, machines, hosts))
	}
	if outcome.Err != nil {
		result.RequeueAfter = r.Check
	}
	return result, r.Report(ctx, before, pool, &pool.Status.Conditions, outcome)
}

// orphaned reports whether the pool was deleted with --cascade=orphan. The garbage collector may
// have done its part already, and then only our label shows that the host had been adopted.
func orphaned(pool *v1alpha1.OpenStackAgentPool, host *v1alpha1.OpenStackAgent) bool {
	return slices.Contains(pool.Finalizers, metav1.FinalizerOrphanDependents) || (host.Labels[v1alpha1.LabelPool] != "" && metav1.GetControllerOf(host) == nil)
}

func listHosts(ctx context.Context, reader client.Reader, namespace string) ([]v1alpha1.OpenStackAgent, error) {
	var list v1alpha1.OpenStackAgentList
	err := reader.List(ctx, &list, client.InNamespace(namespace))
	slices.SortFunc(list.Items, func(a, b v1alpha1.OpenStackAgent) int { return cmp.Compare(a.Name, b.Name) })
	return list.Items, err
}

// agentMachines returns the NodePool's that are not being deleted.
func (r *Reconciler) agentMachines(ctx context.Context, pool *v1alpha1.OpenStackAgentPool) ([]*hypershift.AgentMachine, error) {
	namespace := pool.Spec.ControlPlaneNamespace
	if !r.Serves(namespace) {
		return nil, conditions.Stall(v1alpha1.ReasonDependencyMissing, "The operator does not watch namespace %q; add it to --watch-namespaces", namespace)
	}
	if err := r.API.Watch(ctx); err != nil {
		return nil, err
	}
	machines, err := hypershift.List[*hypershift.AgentMachine](ctx, r.API.Cached, client.InNamespace(namespace))
	slices.SortFunc(machines, func(a, b *hypershift.AgentMachine) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(machines, func(m *hypershift.AgentMachine) bool {
		return m.Deleting() || !m.BelongsTo(pool.Namespace, pool.Spec.NodePoolRef.Name)
	}), err
}

// deleteHosts kills no node: each host keeps its VM until its own Machine is gone.
func (r *Reconciler) deleteHosts(ctx context.Context, hosts []v1alpha1.OpenStackAgent) error {
	for _, host := range hosts {
		if host.DeletionTimestamp == nil {
			if err := operator.DeleteExactly(ctx, r.GetClient(), &host); err != nil && !apierrors.IsConflict(err) {
				return err
			}
		}
	}
	return nil
}
