// Package task reconciles NodeTasks. It never opens an SSH connection: it weighs what a task's
// worker reports against the cluster, and gives the worker permits.
//
// All but Nodes and pods are read from the API server, not from a cache, because acting on an
// old copy could wipe a machine. Nodes are too, before anything new is allowed.
package task

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
	"quintet.dev/nodetask-operator/internal/plan"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
)

// Settings are the operator's own.
type Settings struct {
	// CredentialNamespace also holds the tasks' helpers and the known host keys.
	CredentialNamespace      string
	WorkerImage, BundleImage string
	WorkerPullSecrets        []string
	// SignerPatience is how long a token may go unsigned before that is reported.
	SignerPatience time.Duration
	// DrainPoll is the time between looks at a Node that is draining.
	DrainPoll time.Duration
}

// Reconciler reconciles NodeTasks.
type Reconciler struct {
	*operator.Runtime
	Settings

	cached    client.Client
	live      client.Reader
	discovery *discovery.DiscoveryClient
	// claiming makes reading the other tasks' marks and storing one's own a single step.
	claiming sync.Mutex
}

// pass is one reconciliation of one task.
type pass struct {
	*Reconciler
	task *v1beta1.NodeTask

	snapshot  plan.Snapshot
	access    plan.Access
	decisions []plan.Decision
	// draining has, by address, what a drain still waits for.
	draining map[string]string
	// standing are the orders that the worker has now.
	standing exchange.Orders
	// workerTrouble says why the Job has no running pod.
	workerTrouble string
	requeue       time.Duration
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	task := &v1beta1.NodeTask{}
	err := r.cached.Get(ctx, request.NamespacedName, task)
	if err == nil && !atRest(task) {
		task = &v1beta1.NodeTask{}
		err = r.live.Get(ctx, request.NamespacedName, task)
	}
	if apierrors.IsNotFound(err) {
		forgetMetrics(request.Name)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	p := &pass{Reconciler: r, task: task, draining: map[string]string{}}
	if !task.DeletionTimestamp.IsZero() {
		return reconcile.Result{}, p.release(ctx)
	}
	if err = p.observeNodes(ctx, r.cached); err == nil && !atRest(task) {
		err = p.work(ctx)
	}
	err = p.report(ctx, err)
	return reconcile.Result{RequeueAfter: p.requeue}, err
}

// atRest is true for a task of which only the count of Ready Nodes can still change.
func atRest(task *v1beta1.NodeTask) bool {
	return task.Annotations[v1beta1.AnnotationCompleted] == "true" && !controllerutil.ContainsFinalizer(task, v1beta1.Finalizer)
}

func (p *pass) work(ctx context.Context) error {
	if conditions.IsPaused(p.task) {
		return errors.Join(conditions.Paused(), p.withdrawOrders(ctx), p.revokeTokens(ctx))
	}
	if err := p.identify(ctx); err != nil {
		return err
	}
	if !plan.IsCompleted(p.task) {
		err := p.advance(ctx)
		// A worker must not go on with permits that nothing keeps up to date.
		if errors.As(err, new(conditions.Verdict)) {
			err = errors.Join(err, p.withdrawOrders(ctx))
		}
		if err != nil || !plan.IsCompleted(p.task) {
			return err
		}
	}
	return p.release(ctx)
}

func (p *pass) advance(ctx context.Context) error {
	if err := p.observe(ctx); err != nil {
		return err
	}
	p.decisions = plan.Decide(p.snapshot)
	knownHosts, err := p.rememberHostKeys(ctx)
	if err != nil {
		return err
	}
	var (
		orders exchange.Orders
		halt   error
	)
	if p.needsWorker() {
		orders, halt = p.prepareOrders(ctx)
	}
	p.snapshot.Halted = orders.Cluster.Token == ""
	labelling, err := p.decideAndStore(ctx)
	switch {
	case err != nil:
		return err
	case plan.IsCompleted(p.task):
		return nil
	case !p.needsWorker():
		return errors.Join(labelling, p.dismissWorker(ctx))
	case p.snapshot.Halted:
		return errors.Join(labelling, halt)
	}
	clearing := p.clearOldNodes(ctx)
	if orders.Machines, err = p.machineOrders(knownHosts); err == nil {
		err = p.employWorker(ctx, orders)
	}
	return errors.Join(err, labelling, clearing)
}

func (p *pass) needsWorker() bool {
	for _, decision := range p.decisions {
		if decision.Visit && decision.Finish == nil {
			return true
		}
	}
	return false
}

// release removes all that the task made, and then lets it go.
func (p *pass) release(ctx context.Context) error {
	if !controllerutil.ContainsFinalizer(p.task, v1beta1.Finalizer) {
		return nil
	}
	if err := p.dismissWorker(ctx); err != nil {
		return err
	}
	return operator.SetFinalizer(ctx, p.cached, p.task, v1beta1.Finalizer, false)
}

func (p *pass) observeNodes(ctx context.Context, from client.Reader) error {
	var nodes corev1.NodeList
	if err := from.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	p.snapshot.Nodes = plan.IndexNodes(nodes.Items)
	return nil
}

func (p *pass) requeueIn(delay time.Duration) {
	if delay = max(delay, time.Millisecond); p.requeue == 0 || delay < p.requeue {
		p.requeue = delay
	}
}
