package nodeset

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/workload"
)

// tainter implements taintKubeNodes. It works by Node, since the pods of several NodeSets decide about one.
type tainter struct{ client client.Client }

func (t *tainter) setup(rt *operator.Runtime) error {
	hostsOf := func(pods ...corev1.Pod) (requests []reconcile.Request) {
		for _, pod := range pods {
			if pod.Spec.NodeName != "" {
				requests = append(requests, reconcile.Request{NamespacedName: types.NamespacedName{Name: pod.Spec.NodeName}})
			}
		}
		return requests
	}
	return rt.Register("Node", builder.ControllerManagedBy(rt).For(&corev1.Node{}, builder.WithPredicates(nodeChanged)).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, pod client.Object) []reconcile.Request {
			return hostsOf(*pod.(*corev1.Pod))
		})).
		Watches(&v1beta1.NodeSet{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, set client.Object) []reconcile.Request {
			var pods corev1.PodList
			_ = t.client.List(ctx, &pods, client.InNamespace(set.GetNamespace()), // It fails only before the first passes.
				client.MatchingLabels(workload.Slurmd.Selector(set.GetName())), client.UnsafeDisableDeepCopy)
			return hostsOf(pods.Items...)
		}), builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))), t)
}

// Reconcile implements reconcile.Reconciler.
func (t *tainter) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var node corev1.Node
	if err := t.client.Get(ctx, request.NamespacedName, &node); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	isOurs := func(taint corev1.Taint) bool { return taint.Key == v1beta1.TaintWorker }
	tainted := slices.ContainsFunc(node.Spec.Taints, isOurs)
	wanted, err := t.wants(ctx, node.Name, tainted)
	if err != nil || wanted == tainted {
		return reconcile.Result{}, err
	}
	before := node.DeepCopy()
	if node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isOurs); wanted {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: v1beta1.TaintWorker, Effect: corev1.TaintEffectNoExecute})
	}
	return reconcile.Result{}, client.IgnoreNotFound(operator.Patch(ctx, t.client, before, &node))
}

func (t *tainter) wants(ctx context.Context, node string, tainted bool) (bool, error) {
	var pods corev1.PodList
	if err := t.client.List(ctx, &pods, client.MatchingFields{hostIndex: node}, client.UnsafeDisableDeepCopy); err != nil {
		return false, err
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		key, isWorker := setOf(pod)
		if !isWorker || pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
			continue
		}
		var set v1beta1.NodeSet
		if err := t.client.Get(ctx, key, &set); client.IgnoreNotFound(err) != nil {
			return false, err
		}
		if paused := conditions.IsPaused(&set); (paused && tainted) || (!paused && set.Spec.TaintKubeNodes) {
			return true, nil
		}
	}
	return false, nil
}
