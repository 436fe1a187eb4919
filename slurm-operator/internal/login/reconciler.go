// Package login reconciles LoginSets.
package login

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

// Reconciler runs login pods.
type Reconciler struct {
	Runtime  *operator.Runtime
	Store    *store.Store
	Settings workload.Settings
}

// Setup registers the reconciler.
func (r *Reconciler) Setup(ctx context.Context) error {
	err := store.IndexDependencies(ctx, r.Runtime.GetFieldIndexer(), &v1beta1.LoginSet{}, func(set *v1beta1.LoginSet, on *store.Dependencies) {
		member.DependOn(on, set.Spec.ControllerRef)
		on.On("Secret", set.Spec.SssdConfRef.Name, hostKeysName(set))
		on.On("ConfigMap", workload.SSHConfigName(set.Name))
	})
	if err != nil {
		return err
	}
	watches := builder.ControllerManagedBy(r.Runtime).For(&v1beta1.LoginSet{}).
		Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).Watches(&corev1.Pod{}, workload.Login.PodOwner())
	return r.Runtime.Register("LoginSet", member.Watch(watches, r.Store, &v1beta1.LoginSetList{}), r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	set := &v1beta1.LoginSet{}
	return reconcile.Result{}, r.Store.Reconcile(ctx, request, set,
		store.Status{ObservedGeneration: &set.Status.ObservedGeneration, Conditions: &set.Status.Conditions},
		func() (conditions.Verdict, error) {
			verdict, err := r.converge(ctx, set)
			// Counted last, so that the count is no older than the verdict.
			return verdict, errors.Join(err, r.countPods(ctx, set))
		})
}

func (r *Reconciler) converge(ctx context.Context, set *v1beta1.LoginSet) (verdict conditions.Verdict, err error) {
	daemon, spec := workload.Login, set.Spec
	if err := errors.Join(
		workload.CheckName(set.Name, validation.DNS1035LabelMaxLength),
		workload.CheckFields(workload.Field{Path: "login", Value: spec.Login}, workload.Field{Path: "initconf", Value: spec.InitConf},
			workload.Field{Path: "template.spec", Value: spec.Template.PodSpecWrapper}),
	); err != nil {
		return verdict, err
	}
	return conditions.Done(store.ReasonRunning, "Serving SSH at %s.%s:%d", set.Name, set.Namespace, daemon.ServicePort(spec.Service)),
		errors.Join(r.Store.EnsureService(ctx, r.Settings, daemon, set, spec.Service), r.ensureDeployment(ctx, set))
}

// countPods serves the scale subresource, whatever else is wrong.
func (r *Reconciler) countPods(ctx context.Context, set *v1beta1.LoginSet) error {
	set.Status.Selector = labels.Set(workload.Login.Selector(set.Name)).String()
	var deployment appsv1.Deployment
	if err := r.Store.Client.Get(ctx, client.ObjectKeyFromObject(set), &deployment); client.IgnoreNotFound(err) != nil {
		return err
	}
	set.Status.Replicas = 0
	if metav1.IsControlledBy(&deployment, set) {
		set.Status.Replicas = deployment.Status.Replicas
	}
	return nil
}
