// Package host reconciles an OpenStackAgent: it builds the VM, prepares its Agent, and removes both once their Machine is gone.
package host

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/cloud"
	"quintet.dev/openstack-agentpool-operator/internal/discovery"
	"quintet.dev/openstack-agentpool-operator/internal/hypershift"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
)

// Pace holds the intervals and the limits on waiting.
type Pace struct {
	// Poll is the pause while the cloud is at work, and Check the one at rest or after a failure.
	Poll, Check time.Duration
	// Settle is how long the result of a create whose reply was lost is looked for.
	Settle time.Duration
	// Deprovision is how long Assisted Installer gets to remove the old Node.
	Deprovision time.Duration
	// Restore is how long a restored host waits for its AgentMachine to be restored too.
	Restore time.Duration
}

// Reconciler reconciles OpenStackAgents.
type Reconciler struct {
	*operator.Runtime
	API  *hypershift.API
	Pace Pace

	sessions cloud.Sessions
	images   *discovery.Cache
	waker    operator.Waker
}

// pass is one look at one host.
type pass struct {
	*Reconciler
	host *v1alpha1.OpenStackAgent
	// stored is the API server's copy.
	stored *v1alpha1.OpenStackAgent
	status *v1alpha1.OpenStackAgentStatus
	// pool is nil if it does not exist.
	pool *v1alpha1.OpenStackAgentPool
	// config is the host's own, but for the policies and the Secret, which are the live pool's.
	config v1alpha1.OpenStackAgentPoolSpec

	session *cloud.Session
	scope   string
	// finished says that the host is gone or going, so that there is no status to write.
	finished bool
}

// Reconcile takes the steps that are possible now. It never waits for the cloud.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	host := &v1alpha1.OpenStackAgent{}
	if err := r.GetClient().Get(ctx, request.NamespacedName, host); err != nil {
		r.images.Forget(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	p := &pass{Reconciler: r, host: host, stored: host.DeepCopy(), status: &host.Status, config: host.Spec.Configuration}
	// Every pass ends in a verdict, which travels as an error.
	verdict, err := conditions.FromError(p.run(ctx))
	if p.finished || apierrors.IsConflict(err) {
		return reconcile.Result{}, err
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "The pass failed")
		verdict.Reason = v1alpha1.ReasonReconcileFailed
	}
	p.status.ObservedGeneration, p.status.Phase = host.Generation, phase(host, verdict)
	err = r.Report(ctx, p.stored, host, &p.status.Conditions, operator.Outcome{Verdict: verdict})
	return reconcile.Result{RequeueAfter: r.pause(verdict)}, err
}

func (p *pass) run(ctx context.Context) error {
	if err := p.loadPool(ctx); err != nil {
		return err
	}
	if conditions.IsPaused(p.host) || (p.pool != nil && conditions.IsPaused(p.pool)) {
		return conditions.Waiting(conditions.ReasonPaused, "Paused: remove the annotation %s from the host or its pool to resume", conditions.PausedAnnotation)
	}
	if p.host.DeletionTimestamp != nil {
		return p.cleanUp(ctx)
	}
	if err := p.annotate(ctx, v1alpha1.AnnotationOwnerID, p.owner()); err != nil {
		return err
	}
	ties, err := p.observeTies(ctx, p.API.Cached)
	if err == nil && !ties.holderPresent() {
		// A cached miss is not absence.
		ties, err = p.observeTies(ctx, p.API.Live)
	}
	if err != nil {
		return err
	}
	if !ties.holderPresent() {
		return p.retire(ctx, ties)
	}
	// This needs no cloud, so that an outage cannot leave a released Agent up for grabs.
	if ties.released() && !ties.holder.Paused() {
		if err := p.API.Unapprove(ctx, ties.agent()); err != nil {
			return err
		}
	}
	if err := p.provision(ctx, ties); err != nil {
		return err
	}
	return p.prepareAgent(ctx, ties)
}

func (p *pass) loadPool(ctx context.Context) error {
	reader := client.Reader(p.GetClient())
	if p.host.DeletionTimestamp != nil {
		// A switch to Retain must count from the moment that it is stored.
		reader = p.GetAPIReader()
	}
	pool := &v1alpha1.OpenStackAgentPool{}
	if err := reader.Get(ctx, client.ObjectKey{Namespace: p.host.Namespace, Name: p.host.Spec.PoolRef.Name}, pool); err != nil {
		return client.IgnoreNotFound(err)
	}
	p.pool = pool
	p.config.CleanupPolicy, p.config.Template.OSVolumePolicy = pool.Spec.CleanupPolicy, pool.Spec.Template.OSVolumePolicy
	p.config.OpenStack.CredentialsSecretRef = pool.Spec.OpenStack.CredentialsSecretRef
	return nil
}

// owner is the mark on the host's cloud resources.
func (p *pass) owner() string {
	return cmp.Or(p.host.Annotations[v1alpha1.AnnotationOwnerID], string(p.host.UID))
}

// annotate stores an annotation, and with it the finalizer.
func (p *pass) annotate(ctx context.Context, key, value string) error {
	changed := p.stored.DeepCopy()
	added := changed.DeletionTimestamp == nil && controllerutil.AddFinalizer(changed, v1alpha1.Finalizer)
	if !added && changed.Annotations[key] == value {
		return nil
	}
	metav1.SetMetaDataAnnotation(&changed.ObjectMeta, key, value)
	if err := operator.Patch(ctx, p.GetClient(), p.stored, changed); err != nil {
		return err
	}
	p.stored, p.host.ObjectMeta = changed, *changed.ObjectMeta.DeepCopy()
	return nil
}

// checkpoint stores the status in mid-pass. It fails if the pass began with an old copy.
func (p *pass) checkpoint(ctx context.Context) error {
	if err := p.GetClient().Status().Update(ctx, p.host); err != nil {
		return err
	}
	p.stored = p.host.DeepCopy()
	return nil
}

func (p *pass) event(reason, message string) {
	p.Event(p.host, corev1.EventTypeNormal, reason, message)
	if p.pool != nil {
		p.Event(p.pool, corev1.EventTypeNormal, reason, "Host "+p.host.Name+": "+message)
	}
}

var (
	cloudPhases = []string{
		v1alpha1.PhasePreparingDiscoveryImage, v1alpha1.PhaseRefreshingDiscoveryImage, v1alpha1.PhaseCreatingNetwork, v1alpha1.PhaseCreatingOSVolume,
		v1alpha1.PhaseCreatingDiscoveryVolume, v1alpha1.PhaseCreatingInstance, v1alpha1.PhaseRecoveringResource, v1alpha1.PhaseDeleting,
	}
	agentPhases = []string{v1alpha1.PhaseWaitingForDiscovery, v1alpha1.PhaseWaitingForAgent, v1alpha1.PhaseWaitingForInstallation, v1alpha1.PhaseReady}
)

// IsProgress reports whether a reason is a step on the usual way, and so no trouble.
func IsProgress(reason string) bool {
	return slices.Contains(cloudPhases, reason) || slices.Contains(agentPhases, reason)
}

func phase(host *v1alpha1.OpenStackAgent, verdict conditions.Verdict) string {
	switch {
	case host.DeletionTimestamp != nil || verdict.Reason == v1alpha1.ReasonAgentReleased:
		return v1alpha1.PhaseDeleting
	case IsProgress(verdict.Reason):
		return verdict.Reason
	case verdict.Reason == v1alpha1.ReasonCreateOutcomeUnknown:
		return v1alpha1.PhaseRecoveringResource
	case verdict.Type == conditions.Stalled:
		return v1alpha1.PhaseFailed
	}
	return cmp.Or(host.Status.Phase, v1alpha1.PhasePreparingDiscoveryImage)
}

func (r *Reconciler) pause(verdict conditions.Verdict) time.Duration {
	if verdict.Type == conditions.Stalled {
		return r.Pace.Check
	}
	switch verdict.Reason {
	case v1alpha1.ReasonResourceStillAttachedOrBusy, v1alpha1.ReasonImageCacheDeleting:
		return r.Pace.Poll
	case v1alpha1.ReasonCreateOutcomeUnknown, v1alpha1.ReasonOpenStackRequestFailed, v1alpha1.ReasonRateLimited, v1alpha1.ReasonReconcileFailed:
		return min(3*r.Pace.Poll, r.Pace.Check)
	}
	if slices.Contains(cloudPhases, verdict.Reason) {
		return r.Pace.Poll
	}
	return r.Pace.Check
}
