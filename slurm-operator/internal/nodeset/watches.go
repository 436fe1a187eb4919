package nodeset

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/autoscale"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

const (
	daemonIndex = "daemon"
	hostIndex   = "spec.nodeName"
	modeIndex   = "spec.scalingMode"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Setup registers the reconciler.
func (r *Reconciler) Setup(ctx context.Context) error {
	r.memories = map[types.NamespacedName]*memory{}
	if err := index(ctx, r.Runtime.GetFieldIndexer()); err != nil {
		return err
	}
	sets := &v1beta1.NodeSetList{}
	// A NodeSet that goes or changes may end another's conflict over a name.
	siblings := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []reconcile.Request {
		return operator.Requests(ctx, r.Store.Client, sets, store.DependingOn("Controller", obj.(*v1beta1.NodeSet).Spec.ControllerRef.From(obj.GetNamespace())))
	})
	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	watches := builder.ControllerManagedBy(r.Runtime).For(&v1beta1.NodeSet{}).
		Watches(&v1beta1.NodeSet{}, siblings, builder.WithPredicates(concernsSiblings)).
		Owns(&corev1.Service{}, builder.MatchEveryOwner).
		Owns(&policyv1.PodDisruptionBudget{}, builder.MatchEveryOwner, specChanged).
		Watches(&appsv1.ControllerRevision{}, workload.Slurmd.PodOwner()).
		Watches(&corev1.PersistentVolumeClaim{}, workload.Slurmd.PodOwner()).
		Watches(&corev1.Pod{}, r.podEvents()).
		Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(r.setsOnNode), builder.WithPredicates(nodeChanged)).
		WatchesRawSource(&r.waker)
	if err := r.Runtime.Register("NodeSet", member.Watch(watches, r.Store, sets), r); err != nil || !r.Settings.AllowTaintKubeNodes {
		return err
	}
	return (&tainter{client: r.Store.Client}).setup(r.Runtime)
}

func index(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		store.IndexDependencies(ctx, indexer, &v1beta1.NodeSet{}, func(set *v1beta1.NodeSet, on *store.Dependencies) {
			member.DependOn(on, set.Spec.ControllerRef)
			on.On("ConfigMap", workload.SSHConfigName(set.Name))
			on.On("Secret", set.Spec.Ssh.SssdConfRef.Name)
		}),
		indexer.IndexField(ctx, &v1beta1.NodeSet{}, modeIndex, func(obj client.Object) []string {
			return []string{string(obj.(*v1beta1.NodeSet).Spec.ScalingMode)}
		}),
		indexer.IndexField(ctx, &corev1.Pod{}, daemonIndex, func(obj client.Object) []string { return []string{obj.GetLabels()[workload.LabelName]} }),
		indexer.IndexField(ctx, &corev1.Pod{}, hostIndex, func(obj client.Object) []string { return []string{obj.(*corev1.Pod).Spec.NodeName} }),
	)
}

// setOf names the NodeSet in a worker's labels.
func setOf(pod client.Object) (key types.NamespacedName, isWorker bool) {
	labels := pod.GetLabels()
	key = types.NamespacedName{Namespace: pod.GetNamespace(), Name: labels[workload.LabelInstance]}
	return key, labels[workload.LabelName] == workload.Slurmd.Name && key.Name != ""
}

func (r *Reconciler) podEvents() handler.EventHandler {
	enqueue := func(pod client.Object, q queue) {
		if key, isWorker := setOf(pod); isWorker {
			q.AddAfter(reconcile.Request{NamespacedName: key}, settling)
		}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { enqueue(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			enqueue(e.ObjectOld, q)
			enqueue(e.ObjectNew, q)
		},
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) {
			// Another of the cluster's NodeSets may have been waiting for the pod's Slurm name.
			cluster := types.NamespacedName{Namespace: e.Object.GetNamespace(), Name: e.Object.GetLabels()[v1beta1.LabelCluster]}
			for _, request := range operator.Requests(ctx, r.Store.Client, &v1beta1.NodeSetList{}, store.DependingOn("Controller", cluster)) {
				q.AddAfter(request, settling)
			}
			enqueue(e.Object, q)
		},
	}
}

var concernsSiblings = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	frozen := func(obj client.Object) bool {
		status := obj.(*v1beta1.NodeSet).Status.Autoscaling
		return conditions.IsPaused(obj) || (status != nil && status.Frozen)
	}
	return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || frozen(e.ObjectOld) != frozen(e.ObjectNew)
}}

// nodeChanged drops the heartbeats, of which TrimNode leaves only a new version.
var nodeChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node)
	return !maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations) || !equality.Semantic.DeepEqual(before.Spec, after.Spec)
}}

func (r *Reconciler) setsOnNode(ctx context.Context, node client.Object) []reconcile.Request {
	requests := operator.Requests(ctx, r.Store.Client, &v1beta1.NodeSetList{}, client.MatchingFields{modeIndex: string(v1beta1.ScalingModeDaemonSet)})
	var pods corev1.PodList
	_ = r.Store.Client.List(ctx, &pods, client.MatchingFields{hostIndex: node.GetName()}, client.UnsafeDisableDeepCopy) // It fails only before the first passes.
	for i := range pods.Items {
		if key, isWorker := setOf(&pods.Items[i]); isWorker {
			requests = append(requests, reconcile.Request{NamespacedName: key})
		}
	}
	return requests
}

func watcherID(key types.NamespacedName) string { return "NodeSet " + key.String() }

// watchSlurm asks the poller for a pass when something changes that this one looked at.
func (p *pass) watchSlurm() {
	if p.cluster == nil {
		return
	}
	// The closures outlive the pass, and must not keep its pods in memory.
	key, set, waker := client.ObjectKeyFromObject(p.set), p.snapshot.Set, &p.waker
	autoscaled := len(p.rivals) > 0
	names := make(map[string]bool, len(p.snapshot.Pods))
	var started time.Time
	for _, pod := range p.snapshot.Pods {
		if names[pod.SlurmName] = true; pod.AbsentSince.After(started) {
			started = pod.AbsentSince
		}
	}
	changedIn := func(a, b *slurm.View) bool {
		for name, record := range a.Nodes {
			if (names[name] || set.Owns(record) || slices.Contains(record.Features, set.Feature)) && !sameRecord(record, b.Nodes[name]) {
				return true
			}
		}
		return false
	}
	p.cluster.Watch(watcherID(key), slurm.Interest{
		Seen: p.snapshot.Slurm, Urgent: p.urgent, Started: started, Queue: autoscaled, Jobs: set.Deleting || len(p.plan.Waiting) > 0,
		Wake: func() { waker.Wake(key) },
		Differs: func(seen, next *slurm.View) bool {
			return changedIn(seen, next) || changedIn(next, seen) || seen.SetsTopology != next.SetsTopology ||
				(autoscaled && !autoscale.SameInput(seen, next)) ||
				(set.Deleting && len(seen.JobsIn(set.Feature)) != len(next.JobsIn(set.Feature)))
		},
	})
}

func sameRecord(a, b *slurm.Node) bool {
	return b != nil && a.State == b.State && a.Reason == b.Reason && a.Placement == b.Placement && a.Topology == b.Topology &&
		a.Deadline.Equal(b.Deadline) && slices.Equal(a.Jobs, b.Jobs) && slices.Equal(a.Partitions, b.Partitions) && a.GRES["gpu"] == b.GRES["gpu"]
}
