package host

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/discovery"
	"quintet.dev/openstack-agentpool-operator/internal/hypershift"
	"quintet.dev/shared/operator"
)

// concernIndex lists the names and fingerprints of the objects that a host depends on.
// Kinds are not told apart, since a needless pass does no harm.
const concernIndex = "concern"

func concerns(obj client.Object) []string {
	host := obj.(*v1alpha1.OpenStackAgent)
	keys := append(hypershift.Fingerprints(host.Status.MACAddress, host.Status.ServerID),
		host.Spec.PoolRef.Name, host.Spec.Configuration.InfraEnvRef.Name, host.Spec.Configuration.OpenStack.CredentialsSecretRef.Name,
		host.Annotations[v1alpha1.AnnotationAgent], Holder(host).Name)
	if host.Status.MachineRef != nil {
		keys = append(keys, host.Status.MachineRef.Name)
	}
	return keys
}

// Setup registers the reconciler.
func (r *Reconciler) Setup(ctx context.Context, transfers discovery.Settings) error {
	r.sessions.RetryLogin = r.Pace.Poll
	r.images = discovery.New(ctx, r.Manager, transfers, r.waker.Wake)
	if err := r.GetFieldIndexer().IndexField(ctx, &v1alpha1.OpenStackAgent{}, concernIndex, concerns); err != nil {
		return err
	}
	r.API.OnChange(r.wakeConcerned)
	// A host's own status writes must not hurry its polling of the cloud.
	edited := builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))
	return r.Register("OpenStackAgent", builder.ControllerManagedBy(r.Manager).
		For(&v1alpha1.OpenStackAgent{}, edited).
		Watches(&v1alpha1.OpenStackAgentPool{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, pool client.Object) []reconcile.Request {
			return r.concerned(ctx, pool.GetNamespace(), pool.GetName())
		}), edited).
		WatchesMetadata(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.usersOfSecret)).
		WatchesRawSource(&r.waker), r)
}

func (r *Reconciler) concerned(ctx context.Context, namespace string, keys ...string) (requests []reconcile.Request) {
	for _, key := range keys {
		if key != "" {
			requests = append(requests, operator.Requests(ctx, r.GetClient(), &v1alpha1.OpenStackAgentList{}, client.InNamespace(namespace), client.MatchingFields{concernIndex: key})...)
		}
	}
	return requests
}

func (r *Reconciler) usersOfSecret(ctx context.Context, secret client.Object) []reconcile.Request {
	keys := []string{secret.GetName()}
	uses := func(pool *v1alpha1.OpenStackAgentPool) bool {
		return pool.Spec.OpenStack.CredentialsSecretRef.Name == secret.GetName()
	}
	for _, pool := range operator.RequestsWhere(ctx, r.GetClient(), &v1alpha1.OpenStackAgentPoolList{}, uses, client.InNamespace(secret.GetNamespace())) {
		keys = append(keys, pool.Name)
	}
	return r.concerned(ctx, secret.GetNamespace(), keys...)
}

func (r *Reconciler) wakeConcerned(ctx context.Context, view hypershift.View) {
	var requests []reconcile.Request
	switch view := view.(type) {
	case *hypershift.Agent:
		requests = r.concerned(ctx, view.Namespace, append(view.Fingerprints(), view.Name)...)
	case *hypershift.InfraEnv:
		requests = r.concerned(ctx, view.Namespace, view.Name)
	case *hypershift.AgentMachine:
		requests = r.concerned(ctx, "", view.Name, view.AgentName())
	case *hypershift.Machine:
		requests = r.concerned(ctx, "", view.Name, view.Spec.InfrastructureRef.Name)
	}
	for _, request := range requests {
		r.waker.Wake(request.NamespacedName)
	}
}
