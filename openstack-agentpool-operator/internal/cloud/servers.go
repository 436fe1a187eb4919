package cloud

import (
	"cmp"
	"context"
	"net/url"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/shared/conditions"
)

// States of a server.
const (
	ServerActive      = "ACTIVE"
	ServerBuilding    = "BUILD"
	ServerError       = "ERROR"
	ServerSoftDeleted = "SOFT_DELETED"
	ServerDeleted     = "DELETED"
)

type wireServer struct {
	ID, Name, Status string
	Metadata         map[string]string
	Addresses        map[string][]struct{ Addr string }
	Fault            struct{ Message string }
	ProjectID        string  `json:"tenant_id"`
	Task             string  `json:"OS-EXT-STS:task_state"`
	Volumes          []named `json:"os-extended-volumes:volumes_attached"`
}

func (v wireServer) resource(s *Session) Resource {
	r := Resource{
		ID: v.ID, Name: v.Name, Status: v.Status, Task: v.Task, Fault: s.scrub(v.Fault.Message),
		HasAddress: len(v.Addresses) > 0, Owner: s.ownerIn(v.ProjectID, v.Metadata[ownerKey]),
	}
	for _, volume := range v.Volumes {
		r.Volumes = append(r.Volumes, volume.ID)
	}
	return r
}

// ResolveFlavor returns the flavor's ID.
func (s *Session) ResolveFlavor(ctx context.Context, spec v1alpha1.OpenStackPlacementSpec) (string, error) {
	flavors, err := list[named](ctx, s, nova, "flavors/detail", "flavors", url.Values{})
	if err != nil {
		return "", err
	}
	id, count := only(flavors, spec.FlavorID, spec.FlavorName)
	if count != 1 {
		return "", conditions.Stall(v1alpha1.ReasonFlavorNotUnique, "%d flavors match %q; name one that the project sees", count, cmp.Or(spec.FlavorID, spec.FlavorName))
	}
	return id, nil
}

// ServerSpec describes a server.
type ServerSpec struct {
	FlavorID, Zone, PortID          string
	OSVolumeID, OSBus               string
	DiscoveryVolumeID, DiscoveryBus string
}

// CreateServer makes an owner's server. Firmware passes over the blank disk to the CD, until the disk holds a system.
func (s *Session) CreateServer(ctx context.Context, owner string, spec ServerSpec) (server Resource, err error) {
	device := func(index int, id, deviceType, bus string) servers.BlockDevice {
		return servers.BlockDevice{
			SourceType: servers.SourceVolume, DestinationType: servers.DestinationVolume, UUID: id, BootIndex: index, DeviceType: deviceType, DiskBus: bus,
		}
	}
	err = s.call(ctx, nova, "creating a server", func(ctx context.Context, c *gophercloud.ServiceClient) (err error) {
		result := servers.Create(ctx, c, servers.CreateOpts{
			Name: Server.Name(owner), FlavorRef: spec.FlavorID, AvailabilityZone: spec.Zone,
			Networks: []servers.Network{{Port: spec.PortID}}, Metadata: map[string]string{ownerKey: owner},
			BlockDevice: []servers.BlockDevice{device(0, spec.OSVolumeID, "disk", spec.OSBus), device(1, spec.DiscoveryVolumeID, "cdrom", spec.DiscoveryBus)},
		}, nil)
		server, err = created[wireServer](s, result.Result, "server")
		return err
	})
	return server, err
}

// ForceDelete ends a soft-deleted server, which still holds its port and volumes.
func (s *Session) ForceDelete(ctx context.Context, id string) error {
	return ignoreAbsent(s.call(ctx, nova, "force-deleting server "+id, func(ctx context.Context, c *gophercloud.ServiceClient) error {
		return servers.ForceDelete(ctx, c, id).Err
	}))
}

// survey is the latest list of the project's servers.
type survey struct {
	mu      sync.Mutex
	takenAt time.Time
	servers map[string]Resource
	err     error
}

// SurveyedServer returns a server as it was at most maxAge ago, from one list that serves all hosts.
// A server that the list lacks may still exist.
func (s *Session) SurveyedServer(ctx context.Context, id string, maxAge time.Duration) (server Resource, listed bool, err error) {
	s.survey.mu.Lock()
	defer s.survey.mu.Unlock()
	if time.Since(s.survey.takenAt) >= maxAge {
		found, err := listResources[wireServer](ctx, s, nova, "servers/detail", "servers", "^"+namePrefix)
		s.survey.takenAt, s.survey.err, s.survey.servers = time.Now(), err, map[string]Resource{}
		for _, server := range found {
			s.survey.servers[server.ID] = server
		}
	}
	server, listed = s.survey.servers[id]
	return server, listed, s.survey.err
}
