package cloud

import (
	"context"
	"maps"
	"net/url"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/attachments"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
)

// States of a volume.
const (
	VolumeAvailable     = "available"
	VolumeReserved      = "reserved"
	VolumeDeleting      = "deleting"
	VolumeErrorDeleting = "error_deleting"
)

type wireVolume struct {
	ID, Name, Status, Bootable string
	Metadata                   map[string]string
	ProjectID                  string `json:"os-vol-tenant-attr:tenant_id"`
	Attachments                []struct {
		ServerID string `json:"server_id"`
	}
}

func (v wireVolume) resource(s *Session) Resource {
	r := Resource{ID: v.ID, Name: v.Name, Status: v.Status, Bootable: v.Bootable == "true", Owner: s.ownerIn(v.ProjectID, v.Metadata[ownerKey])}
	for _, attachment := range v.Attachments {
		r.AttachedTo = append(r.AttachedTo, attachment.ServerID)
	}
	return r
}

// Deletable reports whether Cinder deletes a volume in this state.
func Deletable(volume Resource) bool {
	return len(volume.AttachedTo) == 0 && slices.Contains([]string{VolumeAvailable, "error", "error_restoring", "error_extending", "error_managing"}, volume.Status)
}

// VolumeSpec describes a volume. Without an image it is blank.
type VolumeSpec struct {
	GiB                 int
	Type, Zone, ImageID string
	Metadata            map[string]string
}

// CreateVolume makes one of an owner's two volumes.
func (s *Session) CreateVolume(ctx context.Context, kind Kind, owner string, spec VolumeSpec) (volume Resource, err error) {
	metadata := map[string]string{}
	maps.Copy(metadata, spec.Metadata)
	metadata[ownerKey] = owner
	err = s.call(ctx, cinder, "creating the "+string(kind), func(ctx context.Context, c *gophercloud.ServiceClient) (err error) {
		result := volumes.Create(ctx, c, volumes.CreateOpts{
			Name: kind.Name(owner), Size: spec.GiB, VolumeType: spec.Type, AvailabilityZone: spec.Zone, ImageID: spec.ImageID, Metadata: metadata,
		}, nil)
		volume, err = created[wireVolume](s, result.Result, "volume")
		return err
	})
	return volume, err
}

// SetBootable lets Nova accept a blank volume as a boot device.
func (s *Session) SetBootable(ctx context.Context, id string) error {
	return s.call(ctx, cinder, "making volume "+id+" bootable", func(ctx context.Context, c *gophercloud.ServiceClient) error {
		return volumes.SetBootable(ctx, c, id, volumes.BootableOpts{Bootable: true}).Err
	})
}

// Snapshots returns the IDs of a volume's snapshots.
func (s *Session) Snapshots(ctx context.Context, volumeID string) (ids []string, err error) {
	snapshots, err := list[struct {
		ID       string
		VolumeID string `json:"volume_id"`
	}](ctx, s, cinder, "snapshots", "snapshots", url.Values{"volume_id": {volumeID}})
	for _, snapshot := range snapshots {
		if snapshot.VolumeID == volumeID {
			ids = append(ids, snapshot.ID)
		}
	}
	return ids, err
}

// Reservation is Nova's claim on a volume for a server that does not run yet.
type Reservation struct {
	ID, Status string
	ServerID   string `json:"instance"`
	VolumeID   string `json:"volume_id"`
}

// withAttachments is the session at the Cinder microversion that has attachments.
func (s *Session) withAttachments() *Session {
	client := *s.clients[cinder]
	client.MoreHeaders = map[string]string{"OpenStack-API-Version": "volume 3.27"}
	return &Session{credentials: s.credentials, timeout: s.timeout, provider: s.provider, clients: map[string]*gophercloud.ServiceClient{cinder: &client}}
}

// Reservations lists those on a volume. The volume's own description leaves them out.
func (s *Session) Reservations(ctx context.Context, volumeID string) ([]Reservation, error) {
	all, err := list[Reservation](ctx, s.withAttachments(), cinder, "attachments", "attachments", url.Values{"volume_id": {volumeID}})
	return slices.DeleteFunc(all, func(r Reservation) bool {
		return r.VolumeID != volumeID || r.Status != VolumeReserved || r.ServerID == ""
	}), err
}

// CancelReservation frees a volume that a rejected server create left reserved.
func (s *Session) CancelReservation(ctx context.Context, id string) error {
	return ignoreAbsent(s.withAttachments().call(ctx, cinder, "deleting attachment "+id, func(ctx context.Context, c *gophercloud.ServiceClient) error {
		return attachments.Delete(ctx, c, id).Err
	}))
}
