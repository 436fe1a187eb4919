// Package restapi reconciles RestApis.
package restapi

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

// Reconciler runs slurmrestd.
type Reconciler struct {
	Runtime  *operator.Runtime
	Store    *store.Store
	Settings workload.Settings
}

// Setup registers the reconciler.
func (r *Reconciler) Setup(ctx context.Context) error {
	err := store.IndexDependencies(ctx, r.Runtime.GetFieldIndexer(), &v1beta1.RestApi{}, func(restAPI *v1beta1.RestApi, on *store.Dependencies) {
		ref := restAPI.Spec.ControllerRef
		member.DependOn(on, ref)
		// It changes when the way to the Accounting does.
		on.OnRef("ConfigMap", v1beta1.ObjectReference{Namespace: ref.Namespace, Name: member.ConfigMapName(ref.Name)})
		on.On("ConfigMap", workload.Slurmrestd.ObjectName(restAPI.Name))
	})
	if err != nil {
		return err
	}
	watches := builder.ControllerManagedBy(r.Runtime).For(&v1beta1.RestApi{}).
		Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).Watches(&corev1.Pod{}, workload.Slurmrestd.PodOwner())
	return r.Runtime.Register("RestApi", member.Watch(watches, r.Store, &v1beta1.RestApiList{}), r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	restAPI := &v1beta1.RestApi{}
	return reconcile.Result{}, r.Store.Reconcile(ctx, request, restAPI,
		store.Status{ObservedGeneration: &restAPI.Status.ObservedGeneration, Conditions: &restAPI.Status.Conditions},
		func() (conditions.Verdict, error) { return r.converge(ctx, restAPI) })
}

func (r *Reconciler) converge(ctx context.Context, restAPI *v1beta1.RestApi) (verdict conditions.Verdict, err error) {
	cluster, err := member.Join(ctx, r.Store, restAPI.Namespace, restAPI.Spec.ControllerRef)
	if err != nil {
		return verdict, err
	}
	deployment, err := Server{Store: r.Store, Settings: r.Settings, Cluster: cluster, Owner: restAPI, RestAPI: restAPI}.Ensure(ctx)
	if err != nil {
		return verdict, err
	}
	return conditions.Done(store.ReasonRunning, "Serving at %s.%s:%d", deployment.Name, deployment.Namespace, workload.Slurmrestd.ServicePort(restAPI.Spec.Service)),
		r.Store.AwaitPods(ctx, deployment)
}
