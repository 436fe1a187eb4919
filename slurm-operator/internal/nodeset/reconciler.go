// Package nodeset reconciles NodeSets: it reads pods, Nodes and Slurm, has package plan
// decide, and carries the plan out.
package nodeset

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/autoscale"
	"quintet.dev/slurm-operator/internal/nodeset/plan"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

// Graces are the waits of plan.Graces.
type Graces = plan.Graces

// DefaultGraces are the operator's.
var DefaultGraces = Graces{Drained: 15 * time.Second, Unregistered: time.Minute, Stopping: 30 * time.Second}

const (
	// soon follows a pass that has left work undone.
	soon = 10 * time.Millisecond
	// settling gathers a burst of pod events into one pass.
	settling = 100 * time.Millisecond
)

// Reconciler runs the workers.
type Reconciler struct {
	Runtime  *operator.Runtime
	Store    *store.Store
	Pool     *slurm.Pool
	Settings workload.Settings
	Graces   Graces

	waker    operator.Waker
	mu       sync.Mutex
	memories map[types.NamespacedName]*memory
}

// pass is one reconciliation of one NodeSet.
type pass struct {
	*Reconciler
	set    *v1beta1.NodeSet
	memory *memory
	// controller and cluster are nil if the reference cannot be followed, for the reason in joinErr.
	controller *v1beta1.Controller
	cluster    *slurm.Cluster
	joinErr    error

	// pods includes orphans, which the set does not control yet. All are the cache's own copies.
	pods, orphans, others []*corev1.Pod
	hosts                 map[string]plan.Host
	// template is nil if no pod can be made.
	template *template

	// rivals are the cluster's autoscaled NodeSets, this one included, if it is one.
	rivals []rival
	sizing autoscale.Decision

	snapshot plan.Snapshot
	objects  map[*plan.Pod]*corev1.Pod
	plan     plan.Plan

	recheck time.Duration
	urgent  bool
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	set := &v1beta1.NodeSet{}
	if err := r.Store.Client.Get(ctx, request.NamespacedName, set); err != nil {
		if apierrors.IsNotFound(err) {
			r.forget(request.NamespacedName)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	p := &pass{Reconciler: r, set: set, memory: r.remember(set)}
	err := p.run(ctx)
	return reconcile.Result{RequeueAfter: p.recheck}, err
}

func (p *pass) run(ctx context.Context) error {
	paused := conditions.IsPaused(p.set)
	if !paused {
		if released, err := p.keepFinalizer(ctx); released || err != nil {
			return err
		}
	}
	if ok, err := p.readPods(ctx); !ok {
		// The cache is usually a moment behind, and is asked less often the longer it takes.
		p.recheckIn(min(max(soon, time.Since(p.memory.wroteAt)), settling))
		return err
	}
	before := p.set.DeepCopy()
	outcome := operator.Outcome{Verdict: conditions.Paused()}
	if paused {
		// Nothing is counted, and frozen figures would mislead.
		forgetMetrics(client.ObjectKeyFromObject(p.set))
	} else {
		p.join(ctx)
		if outcome.Err = p.converge(ctx); outcome.Err == nil && p.set.DeletionTimestamp != nil {
			if released, err := p.releaseIfFinished(ctx); released || err != nil {
				return err
			}
		}
		p.reportSizing()
		p.count()
		outcome.Verdict = p.verdict()
		p.watchSlurm()
	}
	p.set.Status.ObservedGeneration = p.set.Generation
	return p.Runtime.Report(ctx, before, p.set, &p.set.Status.Conditions, outcome)
}

func (p *pass) join(ctx context.Context) {
	controller := &v1beta1.Controller{}
	if p.joinErr = p.Store.Follow(ctx, p.set.Namespace, p.set.Spec.ControllerRef, controller); p.joinErr == nil {
		p.controller, p.cluster = controller, p.Pool.Cluster(client.ObjectKeyFromObject(controller))
	}
}

// converge takes every step that it can, so that one failure does not hold up the others.
func (p *pass) converge(ctx context.Context) error {
	var failures []error
	if p.set.DeletionTimestamp == nil {
		failures = append(failures, p.joinErr, p.prepare(ctx))
	}
	var err error
	if p.hosts, err = p.readHosts(ctx); err != nil {
		failures, p.template = append(failures, err), nil
		if p.hosts, err = p.readHosts(ctx); err != nil {
			p.decide(&slurm.View{Err: err}, false)
			return err
		}
	}
	failures = append(failures, p.readRivals(ctx))
	p.decide(p.view(), false)
	if len(p.orphans) > 0 {
		p.recheckIn(settling)
		return errors.Join(append(failures, p.adoptPods(ctx))...)
	}
	// Pods come before any call to Slurm, which may hang.
	failures = append(failures, p.createPods(ctx))
	if p.plan.NeedsFresh {
		failures = append(failures, p.decideAfresh(ctx))
	}
	if !p.plan.Recheck.IsZero() {
		p.recheckIn(max(soon, time.Until(p.plan.Recheck)))
	}
	failures = append(failures, p.markPods(ctx))
	if err = p.syncClaimOwners(ctx); err == nil {
		err = p.deletePods(ctx)
	}
	return errors.Join(append(failures, err, p.sendOrders(ctx), p.labelHostNetworkPods(ctx), p.mirrorStates(ctx), p.describeRecords(ctx))...)
}

// decideAfresh confirms what a risky step rests on: the spec, Slurm's state, and that a record's pod is really gone.
func (p *pass) decideAfresh(ctx context.Context) error {
	if current, err := p.specIsCurrent(ctx); !current {
		return err
	}
	p.decide(p.freshView(ctx), true)
	if len(p.plan.Orders.Delete) == 0 {
		return nil
	}
	live, err := p.livePods(ctx)
	if err != nil {
		p.plan.Orders.Delete = nil
		return err
	}
	p.sortOut(live)
	p.decide(p.freshView(ctx), true)
	return nil
}

func (p *pass) specIsCurrent(ctx context.Context) (bool, error) {
	live := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: v1beta1.SchemeGroupVersion.String(), Kind: "NodeSet"}}
	if err := p.Store.Live.Get(ctx, client.ObjectKeyFromObject(p.set), live); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	current := live.UID == p.set.UID && live.Generation == p.set.Generation && isForced(live) == isForced(p.set) && !conditions.IsPaused(live)
	if !current {
		p.recheckIn(settling)
	}
	return current, nil
}

func (p *pass) view() *slurm.View {
	if p.cluster == nil {
		return &slurm.View{Err: p.joinErr}
	}
	return p.cluster.View()
}

// freshView leaves a Slurm that does not answer to the poller, so that no pass waits for it.
func (p *pass) freshView(ctx context.Context) *slurm.View {
	if view := p.view(); !view.Known() {
		return view
	}
	return p.cluster.Refresh(ctx)
}

func (p *pass) recheckIn(wait time.Duration) {
	if p.recheck == 0 || wait < p.recheck {
		p.recheck = wait
	}
}

func (r *Reconciler) remember(set *v1beta1.NodeSet) *memory {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := client.ObjectKeyFromObject(set)
	if known := r.memories[key]; known == nil || known.uid != set.UID {
		r.memories[key] = newMemory(set.UID)
	}
	return r.memories[key]
}

func (r *Reconciler) forget(key types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.memories, key)
	r.Pool.Forget(watcherID(key))
	forgetMetrics(key)
}
