package host

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/cloud"
	"quintet.dev/shared/conditions"
)

// twinWatch is for how many settling periods a repeated create's first attempt may still turn up. Cleanup looks once more.
const twinWatch = 5

func (p *pass) idOf(kind cloud.Kind) *string {
	switch kind {
	case cloud.Port:
		return &p.status.PortID
	case cloud.OSVolume:
		return &p.status.OSVolumeID
	case cloud.DiscoveryVolume:
		return &p.status.DiscoveryVolumeID
	default:
		return &p.status.ServerID
	}
}

func (p *pass) record(kind cloud.Kind, resource cloud.Resource) {
	*p.idOf(kind) = resource.ID
	if p.status.PendingCreate == string(kind) {
		p.status.PendingCreate = ""
	}
	if kind == cloud.Port {
		p.status.MACAddress = resource.MAC
	}
	if kind == cloud.Server && p.status.InstanceCreatedAt == nil {
		p.status.InstanceCreatedAt = new(metav1.Now())
	}
	if p.status.CreateRequestedAt == nil {
		p.status.CreateRequestedAt = new(metav1.NowMicro())
	}
}

func inUse(kind cloud.Kind, r cloud.Resource) bool {
	if kind == cloud.Server {
		return r.Status != cloud.ServerError
	}
	return len(r.AttachedTo) > 0 || r.Status == cloud.VolumeReserved
}

// adopt records the host's resource of a kind if one exists, and deletes unused twins of it.
// It returns the ID of a resource that has the name but not the mark, if there is one.
func (p *pass) adopt(ctx context.Context, kind cloud.Kind) (stranger string, err error) {
	found, err := p.session.Find(ctx, kind, p.owner())
	if err != nil {
		return "", err
	}
	var used, unused []cloud.Resource
	for _, r := range found {
		switch {
		case r.Owner != p.owner():
			stranger = r.ID
		case r.ID == *p.idOf(kind):
		case inUse(kind, r):
			used = append(used, r)
		default:
			unused = append(unused, r)
		}
	}
	if len(used) > 1 || (len(used) == 1 && *p.idOf(kind) != "") {
		return "", conditions.Stall(v1alpha1.ReasonAmbiguousResourceIdentity, "More than one %s named %s is in use, among them %s; delete the surplus", kind, used[0].Name, used[0].ID)
	}
	if ours := slices.Concat(used, unused); *p.idOf(kind) == "" && len(ours) > 0 {
		p.record(kind, ours[0])
		if unused = ours[1:]; len(unused) > 0 {
			// The choice is stored first, so that no later pass can choose a twin that is being deleted.
			p.status.CreateRepeatedAt = new(metav1.NowMicro())
			err = p.checkpoint(ctx)
		}
	}
	for _, twin := range unused {
		if err == nil && (kind == cloud.Port || kind == cloud.Server || cloud.Deletable(twin)) {
			err = p.session.Delete(ctx, kind, twin.ID)
		}
	}
	return stranger, err
}

func (p *pass) removeLateTwins(ctx context.Context) error {
	if p.status.CreateRepeatedAt == nil {
		return nil
	}
	for _, kind := range cloud.Kinds {
		if _, err := p.adopt(ctx, kind); err != nil {
			return err
		}
	}
	if time.Since(p.status.CreateRepeatedAt.Time) > twinWatch*p.Pace.Settle {
		p.status.CreateRepeatedAt = nil
	}
	return nil
}

// awaitOutcome holds everything back while a create whose reply was lost may still have a result.
func (p *pass) awaitOutcome(kind cloud.Kind) error {
	if p.status.PendingCreate != string(kind) {
		return nil
	}
	if p.status.CreateRequestedAt == nil {
		p.status.CreateRequestedAt = new(metav1.NowMicro())
	}
	if until := p.status.CreateRequestedAt.Add(p.Pace.Settle); time.Now().Before(until) {
		return conditions.Waiting(v1alpha1.ReasonCreateOutcomeUnknown, "OpenStack may or may not have made the %s; looking for it until %s", kind, until.UTC().Format(time.RFC3339))
	}
	return nil
}

// missing looks for a resource that is not recorded, and reports whether it is safe to create.
func (p *pass) missing(ctx context.Context, kind cloud.Kind) (bool, error) {
	if *p.idOf(kind) != "" {
		return false, nil
	}
	stranger, err := p.adopt(ctx, kind)
	if err != nil || *p.idOf(kind) != "" {
		return false, err
	}
	if stranger != "" {
		return false, conditions.Stall(v1alpha1.ReasonResourceOwnershipMismatch, "The %s %s has the name %s but not this host's mark; rename or delete it", kind, stranger, kind.Name(p.owner()))
	}
	return true, p.awaitOutcome(kind)
}

// create stores its intent first, since OpenStack makes another resource for every request.
func (p *pass) create(ctx context.Context, kind cloud.Kind, post func() (cloud.Resource, error)) error {
	repeated := p.status.PendingCreate == string(kind)
	if repeated {
		p.status.CreateRepeatedAt = new(metav1.NowMicro())
	}
	p.status.PendingCreate, p.status.CreateRequestedAt = string(kind), new(metav1.NowMicro())
	if err := p.checkpoint(ctx); err != nil {
		return err
	}
	resource, err := post()
	switch {
	case err == nil:
		p.record(kind, resource)
	case cloud.Refused(err):
		p.status.PendingCreate = ""
	default:
		p.status.CreateRequestedAt = new(metav1.NowMicro())
		return conditions.Waiting(v1alpha1.ReasonCreateOutcomeUnknown, "%v; looking for the %s before asking again", err, kind)
	}
	return err
}

// recorded reads a resource that must exist. One that has vanished is never made again: the VM may hold data.
func (p *pass) recorded(ctx context.Context, kind cloud.Kind) (*cloud.Resource, error) {
	id := *p.idOf(kind)
	if id == "" {
		return nil, vanished(kind, "")
	}
	resource, err := p.session.Get(ctx, kind, id)
	switch {
	case err != nil:
		return nil, err
	case resource == nil:
		return nil, vanished(kind, id)
	case resource.Owner != p.owner():
		return nil, notOurs(kind, id, p.owner())
	}
	return resource, nil
}

const replaceHint = "delete its Machine to have the host replaced"

func vanished(kind cloud.Kind, id string) error {
	return conditions.Stall(v1alpha1.ReasonResourceNotFound, "The %s %s no longer exists and is not made again; %s", kind, cmp.Or(id, "of this host"), replaceHint)
}

func notOurs(kind cloud.Kind, id, owner string) error {
	return conditions.Stall(v1alpha1.ReasonResourceOwnershipMismatch, "The %s %s is left alone, since it lacks the mark agent_forge_owner with the value %s or is another project's", kind, id, owner)
}

// freeReserved cancels reservations for servers that do not exist, which a rejected create can leave behind.
// A server of this host that turns up here, although lists omit it, is recorded.
func (p *pass) freeReserved(ctx context.Context, volume *cloud.Resource) error {
	servers := slices.Clone(volume.AttachedTo)
	var reservations []cloud.Reservation
	if volume.Status == cloud.VolumeReserved {
		var err error
		if reservations, err = p.session.Reservations(ctx, volume.ID); err != nil {
			return err
		}
		for _, reservation := range reservations {
			servers = append(servers, reservation.ServerID)
		}
	}
	for _, id := range servers {
		server, err := p.session.Get(ctx, cloud.Server, id)
		if server != nil && server.Owner == p.owner() {
			p.record(cloud.Server, *server)
		}
		if err != nil || server != nil {
			return err
		}
	}
	for _, reservation := range reservations {
		if err := p.session.CancelReservation(ctx, reservation.ID); err != nil {
			return err
		}
	}
	return nil
}
