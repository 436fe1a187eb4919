// Package accounting reconciles Accountings.
package accounting

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
	"quintet.dev/shared/reference"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

// ReasonExternal: the Accounting only holds the address of a slurmdbd that runs elsewhere.
const ReasonExternal = "External"

// Reconciler runs slurmdbd.
type Reconciler struct {
	Runtime  *operator.Runtime
	Store    *store.Store
	Settings workload.Settings
}

// Setup registers the reconciler.
func (r *Reconciler) Setup(ctx context.Context) error {
	if err := store.IndexDependencies(ctx, r.Runtime.GetFieldIndexer(), &v1beta1.Accounting{}, dependencies); err != nil {
		return err
	}
	accountings := &v1beta1.AccountingList{}
	itsAccounting := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []reconcile.Request {
		ref := obj.(*v1beta1.Controller).Spec.AccountingRef
		if ref == nil || ref.Name == "" {
			return nil
		}
		return []reconcile.Request{{NamespacedName: ref.From(obj.GetNamespace())}}
	})
	return r.Runtime.Register("Accounting", builder.ControllerManagedBy(r.Runtime).
		For(&v1beta1.Accounting{}).Owns(&appsv1.StatefulSet{}).Owns(&corev1.Service{}).
		Watches(&v1beta1.Controller{}, itsAccounting, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Pod{}, workload.Slurmdbd.PodOwner()).
		WatchesMetadata(&corev1.Secret{}, r.Store.Dependants("Secret", accountings)).
		WatchesMetadata(&corev1.ConfigMap{}, r.Store.Dependants("ConfigMap", accountings)), r)
}

func dependencies(accounting *v1beta1.Accounting, on *store.Dependencies) {
	spec := accounting.Spec
	on.On("Secret", workload.Slurmdbd.ObjectName(accounting.Name), spec.SlurmKeyRef.Name, spec.StorageConfig.PasswordKeyRef.Name)
	for _, ref := range []*corev1.SecretKeySelector{jwtKey(accounting), spec.SssdConfRef} {
		if ref != nil {
			on.On("Secret", ref.Name)
		}
	}
	if spec.JwksKeyRef != nil {
		on.On("ConfigMap", spec.JwksKeyRef.Name)
	}
}

func jwtKey(accounting *v1beta1.Accounting) *corev1.SecretKeySelector {
	return member.JWTKey(accounting.Spec.JwtKeyRef, accounting.Spec.JwtHs256KeyRef)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
	accounting := &v1beta1.Accounting{}
	if err := r.Store.Client.Get(ctx, request.NamespacedName, accounting); err != nil {
		return result, client.IgnoreNotFound(err)
	}
	paused, deleting := conditions.IsPaused(accounting), accounting.DeletionTimestamp != nil
	users, err := r.users(ctx, accounting)
	if err != nil {
		return result, err
	}
	// slurmdbd outlives its clusters, so that the jobs which end during an uninstall are on record.
	switch {
	case paused:
	case !deleting:
		err = operator.SetFinalizer(ctx, r.Store.Client, accounting, v1beta1.FinalizerInUse, !accounting.Spec.External)
	case len(users) == 0:
		return result, operator.SetFinalizer(ctx, r.Store.Client, accounting, v1beta1.FinalizerInUse, false)
	}
	if err != nil {
		return result, err
	}

	before := accounting.DeepCopy()
	outcome := operator.Outcome{Verdict: conditions.Paused()}
	switch {
	case paused:
	case deleting:
		outcome.Verdict = conditions.Waiting(member.ReasonInUse, "Deletion waits until these Controllers are gone, or have no accountingRef to it: %s", conditions.Names(users, 5))
	default:
		outcome.Verdict, outcome.Err = r.converge(ctx, accounting)
	}
	accounting.Status.ObservedGeneration = accounting.Generation
	return result, r.Runtime.Report(ctx, before, accounting, &accounting.Status.Conditions, outcome)
}

// users names the Controllers, of any namespace, that may and do use an Accounting.
func (r *Reconciler) users(ctx context.Context, accounting *v1beta1.Accounting) (names []string, err error) {
	var controllers v1beta1.ControllerList
	err = r.Store.Client.List(ctx, &controllers, store.DependingOn("Accounting", client.ObjectKeyFromObject(accounting)))
	for _, controller := range controllers.Items {
		if reference.Check(controller.Namespace, "Accounting", accounting) == nil {
			names = append(names, controller.Namespace+"/"+controller.Name)
		}
	}
	slices.Sort(names)
	return names, err
}

func (r *Reconciler) converge(ctx context.Context, accounting *v1beta1.Accounting) (verdict conditions.Verdict, err error) {
	daemon, spec := workload.Slurmdbd, accounting.Spec
	name := daemon.ObjectName(accounting.Name)
	if spec.External {
		unused := workload.Unused("an external slurmdbd", map[string]bool{
			"extraConf": spec.ExtraConf != "", "storageConfig": spec.StorageConfig.PasswordKeyRef.Name != "", "service.port": spec.Service.Port != 0,
		})
		return conditions.Done(ReasonExternal, "Clusters dial the slurmdbd on %s, which the operator does not check%s", spec.ExternalConfig.Host, unused), errors.Join(
			r.Store.Remove(ctx, accounting, name, &appsv1.StatefulSet{}),
			r.Store.Remove(ctx, accounting, name, &corev1.Service{}),
			r.Store.Remove(ctx, accounting, name, &corev1.Secret{}))
	}
	if err := validate(accounting); err != nil {
		return verdict, err
	}
	return conditions.Done(store.ReasonRunning, "Serving at %s.%s:%d", name, accounting.Namespace, daemon.ServicePort(spec.Service)),
		errors.Join(r.Store.EnsureService(ctx, r.Settings, daemon, accounting, spec.Service), r.ensureStatefulSet(ctx, accounting))
}

func validate(accounting *v1beta1.Accounting) error {
	spec := accounting.Spec
	if spec.StorageConfig.Host == "" || spec.StorageConfig.PasswordKeyRef.Name == "" {
		return conditions.Stall(conditions.ReasonInvalidSpec, "spec.storageConfig needs the database's host and passwordKeyRef")
	}
	return errors.Join(
		workload.CheckName(workload.Slurmdbd.ObjectName(accounting.Name), workload.MaxStatefulSetName),
		workload.CheckFields(workload.Field{Path: "slurmdbd", Value: spec.Slurmdbd}, workload.Field{Path: "template.spec", Value: spec.Template.PodSpecWrapper}))
}
