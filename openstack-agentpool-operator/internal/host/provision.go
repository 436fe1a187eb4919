package host

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/cloud"
	"quintet.dev/openstack-agentpool-operator/internal/discovery"
	"quintet.dev/openstack-agentpool-operator/internal/hypershift"
	"quintet.dev/shared/conditions"
)

// provision returns nil once the server runs.
func (p *pass) provision(ctx context.Context, t ties) error {
	if err := p.connect(ctx); err != nil {
		return err
	}
	if p.statusLost() {
		return p.recoverStatus(ctx)
	}
	if p.status.ServerID == "" && p.host.Annotations[v1alpha1.AnnotationAgent] != "" {
		// A list may omit a server, so a restored host keeps looking.
		if _, err := p.adopt(ctx, cloud.Server); err != nil {
			return err
		}
	}
	if p.status.ServerID == "" {
		if err := p.mayBuild(t); err != nil {
			p.images.Forget(client.ObjectKeyFromObject(p.host))
			return err
		}
		if err := p.build(ctx); err != nil {
			return err
		}
	}
	if !t.holder.Paused() {
		if err := p.removeLateTwins(ctx); err != nil {
			return err
		}
	}
	return p.checkServer(ctx)
}

func (p *pass) mayBuild(t ties) error {
	_, addressErr := netip.ParseAddr(p.host.Spec.FixedIPAddress)
	switch name := t.holder.Name; {
	case p.host.Annotations[v1alpha1.AnnotationAgent] != "":
		return vanished(cloud.Server, "")
	case p.host.Spec.FixedIPAddress != "" && addressErr != nil:
		return conditions.Stall(conditions.ReasonInvalidSpec, "fixedIPAddress is no IP address; delete this host and make it anew")
	case p.pool == nil:
		return conditions.Stall(v1alpha1.ReasonDependencyMissing, "Pool %s does not exist", p.host.Spec.PoolRef.Name)
	case !p.inPool(t.holder):
		return conditions.Stall(v1alpha1.ReasonAgentClaimConflict, "AgentMachine %s does not belong to NodePool %s", name, p.config.NodePoolRef.Name)
	case t.holder.Paused():
		return pausedByClusterAPI(t.holder)
	case t.leaving():
		return conditions.Waiting(v1alpha1.ReasonAgentReleased, "AgentMachine %s is on its way out, so nothing more is created", name)
	case t.holder.AgentName() != "":
		return spare(t.holder)
	}
	return nil
}

func pausedByClusterAPI(m *hypershift.AgentMachine) error {
	return conditions.Waiting(conditions.ReasonPaused, "Paused: AgentMachine %s has the annotation %s", m.Name, hypershift.PausedAnnotation)
}

func spare(m *hypershift.AgentMachine) error {
	return conditions.Waiting(v1alpha1.ReasonAgentBindingConflict, "AgentMachine %s took Agent %s instead; this host is spare, and goes when that AgentMachine does", m.Name, m.AgentName())
}

type placement struct{ networkID, flavorID string }

// validate checks all that a host will need, so that a mistake costs no resources.
func (p *pass) validate(ctx context.Context) (where placement, err error) {
	if where.networkID, err = p.session.ResolveNetwork(ctx, p.config.OpenStack); err != nil {
		return where, err
	}
	if where.flavorID, err = p.session.ResolveFlavor(ctx, p.config.OpenStack); err != nil || p.status.DiscoveryVolumeID != "" {
		return where, err
	}
	return where, p.acquireImage(ctx)
}

func (p *pass) imageUser() discovery.User {
	return discovery.User{Host: client.ObjectKeyFromObject(p.host), Owner: p.owner(), Session: p.session, ImageID: p.status.ImageID}
}

func (p *pass) acquireImage(ctx context.Context) error {
	name := p.config.InfraEnvRef.Name
	infraEnv, err := hypershift.Get[*hypershift.InfraEnv](ctx, p.API.Cached, p.host.Namespace, name)
	if err != nil {
		return err
	}
	if infraEnv == nil || infraEnv.Status.ISODownloadURL == "" {
		return conditions.Waiting(v1alpha1.ReasonInfraEnvUnavailable, "InfraEnv %s is missing or offers no ISO yet; see its conditions", name)
	}
	if err := p.enterScope(ctx); err != nil {
		return err
	}
	image, err := p.images.Acquire(ctx, discovery.Request{User: p.imageUser(), Scope: p.scope, InfraEnv: infraEnv})
	if err == nil {
		p.status.ImageID, p.status.ImageCacheName, p.status.InfraEnvUID = image.ID, image.CacheName, infraEnv.UID
		p.status.ISOSHA256, p.status.ISOSizeBytes = image.SHA256, image.Size
	}
	return err
}

// build returns nil once a server is recorded.
func (p *pass) build(ctx context.Context) error {
	if activity := p.images.Awaited(client.ObjectKeyFromObject(p.host)); activity != nil {
		return activity
	}
	validate := sync.OnceValues(func() (placement, error) { return p.validate(ctx) })
	for _, kind := range cloud.Kinds {
		missing, err := p.missing(ctx, kind)
		if err == nil && missing && kind == cloud.Server {
			err = p.prepareDevices(ctx)
		}
		if err != nil {
			return err
		}
		if *p.idOf(kind) != "" {
			continue
		}
		where, err := validate()
		if err != nil {
			return err
		}
		if err := p.create(ctx, kind, func() (cloud.Resource, error) { return p.post(ctx, kind, where) }); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) post(ctx context.Context, kind cloud.Kind, where placement) (cloud.Resource, error) {
	template := p.config.Template
	volume := cloud.VolumeSpec{GiB: int(template.DiskGiB), Type: template.VolumeType, Zone: template.VolumeAvailabilityZone, Metadata: template.VolumeMetadata}
	switch kind {
	case cloud.Port:
		return p.session.CreatePort(ctx, p.owner(), where.networkID, p.host.Spec.FixedIPAddress, p.config.OpenStack)
	case cloud.Server:
		return p.session.CreateServer(ctx, p.owner(), cloud.ServerSpec{
			FlavorID: where.flavorID, Zone: p.config.OpenStack.AvailabilityZone, PortID: p.status.PortID,
			OSVolumeID: p.status.OSVolumeID, OSBus: template.OSDiskBus,
			DiscoveryVolumeID: p.status.DiscoveryVolumeID, DiscoveryBus: template.DiscoveryDiskBus,
		})
	case cloud.DiscoveryVolume:
		const gib = 1 << 30
		volume.GiB = max(int(template.DiscoveryVolumeMinGiB), int((p.status.ISOSizeBytes+gib-1)/gib))
		volume.Type, volume.ImageID = template.DiscoveryVolumeType, p.status.ImageID
	case cloud.OSVolume:
	}
	return p.session.CreateVolume(ctx, kind, p.owner(), volume)
}

// prepareDevices returns nil once both volumes and the port are free. Nova takes them while it
// accepts a create, so this also shows that no earlier request made a server.
func (p *pass) prepareDevices(ctx context.Context) error {
	if err := p.prepareVolume(ctx, cloud.OSVolume, v1alpha1.PhaseCreatingOSVolume); err != nil {
		return err
	}
	if err := p.prepareVolume(ctx, cloud.DiscoveryVolume, v1alpha1.PhaseCreatingDiscoveryVolume); err != nil {
		return err
	}
	port, err := p.recorded(ctx, cloud.Port)
	if err != nil {
		return err
	}
	if len(port.AttachedTo) > 0 {
		return p.timed(conditions.Waiting(v1alpha1.PhaseCreatingNetwork, "Port %s is in use by %s", port.ID, port.AttachedTo[0]))
	}
	p.status.MACAddress = port.MAC
	return p.session.TagPort(ctx, *port, p.config.OpenStack.PortTags)
}

func (p *pass) prepareVolume(ctx context.Context, kind cloud.Kind, phase string) error {
	volume, err := p.recorded(ctx, kind)
	switch {
	case err != nil:
		return err
	case strings.HasPrefix(volume.Status, "error"):
		return conditions.Stall(v1alpha1.ReasonInfrastructureResourceFailed, "The %s %s is in state %s; Cinder's messages say why. Then %s", kind, volume.ID, volume.Status, replaceHint)
	case volume.Status != cloud.VolumeAvailable:
		return cmp.Or(p.freeReserved(ctx, volume), p.timed(conditions.Waiting(phase, "The %s %s is in state %s", kind, volume.ID, volume.Status)))
	case !volume.Bootable:
		return p.session.SetBootable(ctx, volume.ID)
	}
	return nil
}

// timed turns a wait into a visible failure once it has lasted for the discovery timeout. Nothing is deleted for it.
func (p *pass) timed(wait conditions.Verdict) error {
	var since time.Time
	switch {
	case p.status.InstanceCreatedAt != nil:
		since = p.status.InstanceCreatedAt.Time
	case p.status.CreateRequestedAt != nil:
		since = p.status.CreateRequestedAt.Time
	default:
		return wait
	}
	if limit := time.Duration(p.config.DiscoveryTimeoutSeconds) * time.Second; time.Since(since) > limit {
		return conditions.Stall(v1alpha1.ReasonAgentDiscoveryTimeout, "%s, after more than %s; find the cause, or %s", wait.Message, limit, replaceHint)
	}
	return wait
}

// checkServer costs no call of its own while the list that all hosts share shows a sound server.
func (p *pass) checkServer(ctx context.Context) error {
	sound := func(s cloud.Resource) bool {
		return s.Status == cloud.ServerActive && s.Owner == p.owner() && s.HasAddress &&
			slices.Contains(s.Volumes, p.status.OSVolumeID) && slices.Contains(s.Volumes, p.status.DiscoveryVolumeID)
	}
	surveyed, listed, err := p.session.SurveyedServer(ctx, p.status.ServerID, p.Pace.Check)
	if err == nil && listed && sound(surveyed) {
		return nil
	}
	server, err := p.recorded(ctx, cloud.Server)
	if err != nil || sound(*server) {
		return err
	}
	switch server.Status {
	case cloud.ServerActive:
		for _, kind := range []cloud.Kind{cloud.Port, cloud.OSVolume, cloud.DiscoveryVolume} {
			if _, err := p.recorded(ctx, kind); err != nil {
				return err
			}
		}
		return nil
	case cloud.ServerBuilding:
		return p.timed(conditions.Waiting(v1alpha1.PhaseCreatingInstance, "Server %s is in state BUILD", server.ID))
	case cloud.ServerError:
		return conditions.Stall(v1alpha1.ReasonInfrastructureResourceFailed, "Server %s failed: %s; %s", server.ID, cmp.Or(server.Fault, "Nova gives no cause"), replaceHint)
	case "MIGRATING", "RESIZE", "VERIFY_RESIZE", "REVERT_RESIZE":
		return conditions.Waiting(v1alpha1.ReasonServerMigrating, "Server %s is in state %s", server.ID, server.Status)
	}
	return conditions.Waiting(v1alpha1.ReasonServerNotRunning, "Server %s is in state %s; the operator never starts or reboots one", server.ID, server.Status)
}
