package task

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/plan"
	"quintet.dev/shared/operator"
)

// Setup registers the reconciler.
func (r *Reconciler) Setup() (err error) {
	r.cached, r.live = r.GetClient(), r.GetAPIReader()
	if r.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(r.GetConfig(), r.GetHTTPClient()); err != nil {
		return err
	}
	helpers := r.tasksWhere(func(task *v1beta1.NodeTask, obj client.Object) bool {
		run := runID(task)
		return !atRest(task) && (slices.Contains([]string{run, ClusterInfo, KnownHosts}, obj.GetName()) ||
			slices.ContainsFunc(plan.Logins(task.Spec), func(login v1beta1.Login) bool { return login.SSHCredential == obj.GetName() }) ||
			(run != "" && obj.GetLabels()[v1beta1.LabelHelper] == run))
	})
	watches := builder.ControllerManagedBy(r.Manager).For(&v1beta1.NodeTask{}).
		// Another task's marks are the locks.
		Watches(&v1beta1.NodeTask{}, r.tasksWhere(func(task *v1beta1.NodeTask, _ client.Object) bool { return !atRest(task) }),
			builder.WithPredicates(predicate.AnnotationChangedPredicate{})).
		Watches(&corev1.Node{}, r.tasksWhere(func(task *v1beta1.NodeTask, node client.Object) bool {
			return !atRest(task) || task.Spec.NodeNamesOverride[node.GetName()] != ""
		}), builder.WithPredicates(predicate.Funcs{UpdateFunc: nodeChanged})).
		Watches(&corev1.Pod{}, helpers)
	for _, kind := range []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}, &corev1.ServiceAccount{}, &rbacv1.Role{}, &rbacv1.RoleBinding{}, &batchv1.Job{}} {
		watches = watches.WatchesMetadata(kind, helpers)
	}
	return r.Register("NodeTask", watches, r)
}

func (r *Reconciler) tasksWhere(concerns func(*v1beta1.NodeTask, client.Object) bool) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []reconcile.Request {
		return operator.RequestsWhere(ctx, r.cached, &v1beta1.NodeTaskList{}, func(task *v1beta1.NodeTask) bool { return concerns(task, obj) })
	})
}

// nodeChanged ignores heartbeats, which TrimNode has reduced to a new resourceVersion.
func nodeChanged(update event.UpdateEvent) bool {
	old, current := *update.ObjectOld.(*corev1.Node), update.ObjectNew.(*corev1.Node)
	old.ResourceVersion = current.ResourceVersion
	return !equality.Semantic.DeepEqual(&old, current)
}

// TrimNode is a cache transform that keeps what decisions read.
func TrimNode(in any) (any, error) {
	node, ok := in.(*corev1.Node)
	if !ok {
		return in, nil
	}
	trimmed := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion, DeletionTimestamp: node.DeletionTimestamp, Labels: node.Labels,
		},
		Spec:   corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
		Status: corev1.NodeStatus{Addresses: node.Status.Addresses, NodeInfo: corev1.NodeSystemInfo{MachineID: node.Status.NodeInfo.MachineID}},
	}
	for _, key := range []string{v1beta1.AnnotationSSHAddress, v1beta1.AnnotationReinstall} {
		if value, ok := node.Annotations[key]; ok {
			metav1.SetMetaDataAnnotation(&trimmed.ObjectMeta, key, value)
		}
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			trimmed.Status.Conditions = []corev1.NodeCondition{{Type: condition.Type, Status: condition.Status}}
		}
	}
	return trimmed, nil
}
