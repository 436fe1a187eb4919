// Package slurmctld reconciles Controllers.
package slurmctld

import (
	"context"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

// monitorRecheck is how soon a ServiceMonitor is looked at again. Its CRD may be missing, so it is not watched.
const monitorRecheck = time.Minute

// Reconciler runs slurmctld, writes its files and keeps the connection to its cluster.
type Reconciler struct {
	Runtime  *operator.Runtime
	Store    *store.Store
	Pool     *slurm.Pool
	Settings workload.Settings
	// RestURL is a template with {service}, {namespace} and {port}.
	RestURL string

	waker operator.Waker
}

// Setup registers the reconciler.
func (r *Reconciler) Setup(ctx context.Context) error {
	if err := store.IndexDependencies(ctx, r.Runtime.GetFieldIndexer(), &v1beta1.Controller{}, dependencies); err != nil {
		return err
	}
	controllers := &v1beta1.ControllerList{}
	theirController := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []reconcile.Request {
		var ref v1beta1.ObjectReference
		switch obj := obj.(type) {
		case *v1beta1.NodeSet:
			ref = obj.Spec.ControllerRef
		case *v1beta1.RestApi:
			ref = obj.Spec.ControllerRef
		}
		return []reconcile.Request{{NamespacedName: ref.From(obj.GetNamespace())}}
	})
	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return r.Runtime.Register("Controller", builder.ControllerManagedBy(r.Runtime).
		For(&v1beta1.Controller{}).
		Owns(&appsv1.StatefulSet{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).
		Watches(&v1beta1.NodeSet{}, theirController, specChanged).
		Watches(&v1beta1.RestApi{}, theirController, specChanged).
		Watches(&v1beta1.Accounting{}, r.Store.Dependants("Accounting", controllers)).
		Watches(&corev1.Pod{}, workload.Slurmctld.PodOwner()).
		WatchesMetadata(&corev1.Secret{}, r.Store.Dependants("Secret", controllers)).
		WatchesMetadata(&corev1.ConfigMap{}, r.Store.Dependants("ConfigMap", controllers)).
		WatchesRawSource(&r.waker), r)
}

func dependencies(controller *v1beta1.Controller, on *store.Dependencies) {
	spec := controller.Spec
	on.On("Secret", keySecrets(controller)...)
	on.On("ConfigMap", member.ConfigMapName(controller.Name))
	for _, ref := range slices.Concat(spec.ConfigFileRefs, spec.PrologScriptRefs, spec.EpilogScriptRefs,
		spec.PrologSlurmctldScriptRefs, spec.EpilogSlurmctldScriptRefs) {
		on.On("ConfigMap", ref.Name)
	}
	if spec.JwksKeyRef != nil {
		on.On("ConfigMap", spec.JwksKeyRef.Name)
	}
	if spec.SssdConfRef != nil {
		on.On("Secret", spec.SssdConfRef.Name)
	}
	if spec.AccountingRef != nil {
		on.OnRef("Accounting", *spec.AccountingRef)
	}
}

// pass is one reconciliation of one Controller.
type pass struct {
	*Reconciler
	controller *v1beta1.Controller
	nodeSets   []v1beta1.NodeSet
	view       *slurm.View
	// retired are partitions that stay in slurm.conf only for their job records.
	retired []string
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
	controller := &v1beta1.Controller{}
	if err := r.Store.Client.Get(ctx, request.NamespacedName, controller); err != nil {
		if !apierrors.IsNotFound(err) {
			return result, err
		}
		r.Pool.Disconnect(request.NamespacedName, errors.New("the Controller does not exist"))
		r.Pool.Forget(watcherID(request.NamespacedName))
		return result, nil
	}
	p := &pass{Reconciler: r, controller: controller}
	if p.nodeSets, err = member.NodeSets(ctx, r.Store.Client, controller); err != nil {
		return result, err
	}
	// Reading Slurm is no action, and the NodeSets of a paused Controller still need it.
	restAPI, connectErr := p.connect(ctx)
	defer p.watchSlurm()

	paused, deleting := conditions.IsPaused(controller), controller.DeletionTimestamp != nil
	switch {
	case paused:
	case deleting:
		if released, err := p.releaseIfUnused(ctx); released || err != nil {
			return result, err
		}
	default:
		if err := operator.SetFinalizer(ctx, r.Store.Client, controller, v1beta1.FinalizerInUse, true); err != nil {
			return result, err
		}
	}

	before := controller.DeepCopy()
	outcome := operator.Outcome{Verdict: conditions.Paused()}
	switch {
	case paused:
	case deleting:
		// The configuration stays as it is, since what it was made from may be gone already.
		outcome = operator.Outcome{Verdict: p.inUse(), Err: p.ensureOwnRestAPI(ctx, restAPI)}
	default:
		outcome = p.converge(ctx, restAPI, connectErr)
	}
	if controller.Spec.Metrics.Enabled && controller.Spec.Metrics.ServiceMonitor.Enabled {
		result.RequeueAfter = monitorRecheck
	}
	controller.Status.ObservedGeneration = controller.Generation
	return result, r.Runtime.Report(ctx, before, controller, &controller.Status.Conditions, outcome)
}

// converge takes every step that it can, so that one failure does not hold up the others.
func (p *pass) converge(ctx context.Context, restAPI *v1beta1.RestApi, connectErr error) operator.Outcome {
	if p.view.Known() && p.view.Release != "" {
		p.controller.Status.Version = p.view.Release
	}
	if err := validate(p.controller); err != nil {
		return operator.Outcome{Err: err}
	}
	holdErr := p.holdKeys(ctx, true)
	config, configErr := p.ensureConfig(ctx)
	var workloadErr error
	if !p.controller.Spec.External {
		workloadErr = errors.Join(p.ensureService(ctx), p.ensureStatefulSet(ctx, config))
	}
	p.reportMetrics(ctx)
	if err := errors.Join(connectErr, holdErr, configErr, workloadErr, p.ensureOwnRestAPI(ctx, restAPI)); err != nil {
		return operator.Outcome{Err: err}
	}
	if !p.view.Known() {
		return operator.Outcome{Verdict: member.Unreachable(p.view)}
	}
	verdict := conditions.Done(store.ReasonRunning, "Cluster %s answers", member.ClusterName(p.controller))
	if len(p.retired) > 0 {
		verdict.Message += "; these partitions stay, closed, while job records name them: " + conditions.Names(p.retired, 5)
	}
	if spec := p.controller.Spec; spec.External {
		verdict.Message += workload.Unused("an external slurmctld", map[string]bool{
			"extraConf": spec.ExtraConf != "", "configFileRefs": len(spec.ConfigFileRefs) > 0, "jwksKeyRef": spec.JwksKeyRef != nil, "sssdConfRef": spec.SssdConfRef != nil,
			"prologScriptRefs": len(spec.PrologScriptRefs) > 0, "prologSlurmctldScriptRefs": len(spec.PrologSlurmctldScriptRefs) > 0,
			"epilogScriptRefs": len(spec.EpilogScriptRefs) > 0, "epilogSlurmctldScriptRefs": len(spec.EpilogSlurmctldScriptRefs) > 0,
			"persistence.existingClaim": spec.Persistence.ExistingClaim != "", "service.port": spec.Service.Port != 0,
		})
	}
	return operator.Outcome{Verdict: verdict}
}

const maxClusterName = 40

func validate(controller *v1beta1.Controller) error {
	spec := controller.Spec
	// Admission does not check a Controller that has no spec at all.
	if !spec.External && jwtKey(controller) == nil {
		return conditions.Stall(conditions.ReasonInvalidSpec, "spec.slurmKeyRef and spec.jwtKeyRef are required")
	}
	if name := member.ClusterName(controller); len(name) > maxClusterName {
		return conditions.Stall(conditions.ReasonInvalidSpec, "The cluster name %q has more than %d characters: set spec.clusterName", name, maxClusterName)
	}
	return errors.Join(
		workload.CheckName(workload.Slurmctld.ObjectName(controller.Name), workload.MaxStatefulSetName),
		workload.CheckFields(
			workload.Field{Path: "slurmctld", Value: spec.Slurmctld}, workload.Field{Path: "reconfigure", Value: spec.Reconfigure},
			workload.Field{Path: "logfile", Value: spec.LogFile}, workload.Field{Path: "template.spec", Value: spec.Template.PodSpecWrapper}))
}
