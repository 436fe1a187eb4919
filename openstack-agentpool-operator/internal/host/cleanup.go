package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/cloud"
	"quintet.dev/openstack-agentpool-operator/internal/hypershift"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
)

// cleanUp confirms each step afresh in every pass, so that it can be cut off anywhere.
func (p *pass) cleanUp(ctx context.Context) error {
	p.images.Forget(client.ObjectKeyFromObject(p.host))
	if !controllerutil.ContainsFinalizer(p.host, v1alpha1.Finalizer) || !p.attempted() {
		return p.finish(ctx, "")
	}
	t, err := p.observeTies(ctx, p.API.Live)
	if err != nil {
		return err
	}
	if t.holderPresent() && t.holder.Paused() {
		return pausedByClusterAPI(t.holder)
	}
	if p.config.CleanupPolicy == v1alpha1.PolicyRetain {
		return p.retain(ctx, t)
	}
	if err := p.letGo(ctx, t); err != nil {
		return err
	}
	if err := p.connect(ctx); err != nil {
		return err
	}
	if p.statusLost() {
		// With the MAC address back, the next pass may find an Agent that is in use.
		return p.recoverStatus(ctx)
	}
	for _, kind := range []cloud.Kind{cloud.Server, cloud.DiscoveryVolume, cloud.OSVolume, cloud.Port} {
		if err := p.remove(ctx, kind); err != nil {
			return err
		}
	}
	if err := p.images.Release(ctx, p.imageUser()); err != nil {
		return err
	}
	// Last, since a running VM would register again.
	if err := p.deleteAgents(ctx, t); err != nil {
		return err
	}
	if p.retains(cloud.OSVolume) && p.status.OSVolumeID != "" {
		return p.finish(ctx, fmt.Sprintf("osVolumePolicy Retain keeps volume %s (%s)", p.status.OSVolumeID, cloud.OSVolume.Name(p.owner())))
	}
	return p.finish(ctx, "")
}

func (p *pass) finish(ctx context.Context, retained string) error {
	if retained != "" {
		p.event("Retained", retained)
	}
	if err := operator.SetFinalizer(ctx, p.GetClient(), p.stored, v1alpha1.Finalizer, false); err != nil {
		return err
	}
	p.finished = true
	return conditions.Waiting(v1alpha1.PhaseDeleting, "Nothing is left to remove")
}

func (p *pass) unapproveFree(ctx context.Context, t ties) error {
	for _, agent := range t.agents {
		if !agent.InCluster() && !slices.ContainsFunc(t.takers, agent.Names) {
			if err := p.API.Unapprove(ctx, agent); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) retain(ctx context.Context, t ties) error {
	if err := p.unapproveFree(ctx, t); err != nil {
		return err
	}
	s := p.status
	return p.finish(ctx, fmt.Sprintf("cleanupPolicy Retain keeps the Agent and all that is named %s: server %q, OS volume %q, discovery volume %q, port %q, image %q",
		cloud.Kind("*").Name(p.owner()), s.ServerID, s.OSVolumeID, s.DiscoveryVolumeID, s.PortID, s.ImageID))
}

// letGo returns nil once nothing needs the VM, and nothing can come to need it.
func (p *pass) letGo(ctx context.Context, t ties) error {
	if !t.holderPresent() || t.released() {
		if err := p.unapproveFree(ctx, t); err != nil {
			return err
		}
	}
	if t.holderPresent() {
		return conditions.Waiting(v1alpha1.ReasonAgentMachineStillPresent, "The VM stays until AgentMachine %s is gone; scale the NodePool down, or delete that Machine", t.holder.Name)
	}
	if err := p.awaitRestore(); err != nil {
		return err
	}
	if t.machine != nil {
		return conditions.Waiting(v1alpha1.ReasonMachineStillPresent, "The VM stays until Machine %s is gone; if that lasts, see its conditions and its pre-terminate hook", t.machine.Name)
	}
	// A label that names no AgentMachine is stale, and does not count.
	if len(t.takers) > 0 {
		return conditions.Waiting(v1alpha1.ReasonAgentStillBound, "The VM stays while AgentMachine %s/%s holds its Agent", t.takers[0].Namespace, t.takers[0].Name)
	}
	if i := slices.IndexFunc(t.agents, (*hypershift.Agent).InCluster); i >= 0 {
		return stillBound(t.agents[i])
	}
	if p.status.CleanupStartedAt == nil {
		p.status.CleanupStartedAt = new(metav1.Now())
	}
	return nil
}

func (p *pass) deleteAgents(ctx context.Context, t ties) error {
	until := p.status.CleanupStartedAt.Add(p.Pace.Deprovision)
	for _, agent := range t.agents {
		if !agent.From(p.config.InfraEnvRef.Name) || agent.Deleting() {
			continue
		}
		if agent.Status.DeprovisionInfo != nil && time.Now().Before(until) {
			return conditions.Waiting(v1alpha1.ReasonAgentDeprovisioning, "Assisted Installer has until %s to remove the Node of Agent %s", until.UTC().Format(time.RFC3339), agent.Name)
		}
		if err := p.API.Delete(ctx, agent); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) retains(kind cloud.Kind) bool {
	return kind == cloud.OSVolume && p.config.Template.OSVolumePolicy == v1alpha1.PolicyRetain
}

// remaining returns the host's resources of a kind: the recorded one, and any with its name and mark.
func (p *pass) remaining(ctx context.Context, kind cloud.Kind) ([]cloud.Resource, error) {
	found, err := p.session.Find(ctx, kind, p.owner())
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(r cloud.Resource) bool { return r.Owner != p.owner() })
	id := *p.idOf(kind)
	if id == "" && len(found) > 0 {
		p.record(kind, found[0])
	}
	if id == "" || slices.ContainsFunc(found, func(r cloud.Resource) bool { return r.ID == id }) {
		return found, p.awaitOutcome(kind)
	}
	// Lists omit servers that are soft-deleted or in a cell that is down, and what someone has renamed.
	unlisted, err := p.session.Get(ctx, kind, id)
	if err != nil || unlisted == nil {
		return found, err
	}
	if unlisted.Owner != p.owner() {
		return nil, notOurs(kind, id, p.owner())
	}
	return append(found, *unlisted), nil
}

// remove returns nil only when a read has shown that nothing of the kind is left.
func (p *pass) remove(ctx context.Context, kind cloud.Kind) error {
	resources, err := p.remaining(ctx, kind)
	if err != nil {
		return err
	}
	for _, r := range resources {
		var step error
		switch {
		case kind == cloud.Server:
			step = p.removeServer(ctx, r)
		case kind == cloud.Port:
			step = p.removePort(ctx, r)
		case p.retains(kind) && r.ID == p.status.OSVolumeID:
			// A reservation for a server that never came to be would make the volume useless.
			step = p.freeReserved(ctx, &r)
		default:
			step = p.removeVolume(ctx, kind, r)
		}
		err = cmp.Or(err, step)
	}
	return err
}

func deleting(kind cloud.Kind, r cloud.Resource) error {
	return conditions.Waiting(v1alpha1.PhaseDeleting, "Deleting the %s %s", kind, r.ID)
}

func (p *pass) removeServer(ctx context.Context, server cloud.Resource) (err error) {
	switch {
	case server.Status == cloud.ServerDeleted || server.Task == "deleting" || server.Task == "soft-deleting":
	case server.Status == cloud.ServerSoftDeleted:
		err = p.session.ForceDelete(ctx, server.ID)
	default:
		err = p.session.Delete(ctx, cloud.Server, server.ID)
	}
	if cloud.IsConflict(err) || (cloud.Refused(err) && server.Status == cloud.ServerSoftDeleted) {
		return conditions.Stall(v1alpha1.ReasonResourceStillAttachedOrBusy, "Server %s is in state %s and cannot be deleted, perhaps because it is locked: %v", server.ID, server.Status, err)
	}
	if limit := time.Duration(p.config.DiscoveryTimeoutSeconds) * time.Second; err == nil && p.status.CleanupStartedAt != nil && time.Since(p.status.CleanupStartedAt.Time) > limit {
		return conditions.Stall(v1alpha1.ReasonResourceStillAttachedOrBusy, "Server %s is still in state %s after more than %s: %s",
			server.ID, server.Status, limit, cmp.Or(server.Fault, "Nova gives no cause"))
	}
	return cmp.Or(err, deleting(cloud.Server, server))
}

func (p *pass) removePort(ctx context.Context, port cloud.Resource) error {
	if len(port.AttachedTo) > 0 {
		return conditions.Waiting(v1alpha1.ReasonResourceStillAttachedOrBusy, "Port %s is still in use by %s", port.ID, port.AttachedTo[0])
	}
	return cmp.Or(p.session.Delete(ctx, cloud.Port, port.ID), deleting(cloud.Port, port))
}

func (p *pass) removeVolume(ctx context.Context, kind cloud.Kind, volume cloud.Resource) error {
	switch {
	case volume.Status == cloud.VolumeDeleting:
		return deleting(kind, volume)
	case volume.Status == cloud.VolumeErrorDeleting:
		return conditions.Stall(v1alpha1.ReasonVolumeDeletionFailed, "Volume %s is in state error_deleting; ask the cloud's administrator to reset or remove it", volume.ID)
	case !cloud.Deletable(volume):
		return cmp.Or(p.freeReserved(ctx, &volume), error(conditions.Waiting(v1alpha1.ReasonResourceStillAttachedOrBusy, "Volume %s is still in state %s", volume.ID, volume.Status)))
	}
	err := p.session.Delete(ctx, kind, volume.ID)
	if cloud.Refused(err) {
		if snapshots, _ := p.session.Snapshots(ctx, volume.ID); len(snapshots) > 0 {
			return conditions.Stall(v1alpha1.ReasonVolumeHasSnapshots, "Volume %s cannot go until you delete its snapshots: %s", volume.ID, conditions.Names(snapshots, 3))
		}
	}
	return cmp.Or(err, deleting(kind, volume))
}
