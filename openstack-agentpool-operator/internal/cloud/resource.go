package cloud

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"

	"github.com/gophercloud/gophercloud/v2"
)

// Kind is one of the four resources that a host has.
type Kind string

// The kinds.
const (
	Port            Kind = "port"
	OSVolume        Kind = "os-volume"
	DiscoveryVolume Kind = "discovery-volume"
	Server          Kind = "server"
)

// Kinds are in the order of creation.
var Kinds = []Kind{Port, OSVolume, DiscoveryVolume, Server}

const (
	namePrefix = "agent-forge-"
	ownerKey   = "agent_forge_owner"
)

// Name is the name of an owner's resource of this kind.
func (k Kind) Name(owner string) string { return namePrefix + owner + "-" + string(k) }

// Resource is a port, a volume or a server.
type Resource struct {
	ID, Name, Status string
	// Owner is the mark that the resource carries. It is empty for one of another project.
	Owner string
	// AttachedTo lists the servers that use a port or a volume.
	AttachedTo []string

	// MAC and Tags are a port's.
	MAC  string
	Tags []string
	// Bootable is a volume's.
	Bootable bool
	// Task, Fault, Volumes and HasAddress are a server's.
	Task, Fault string
	Volumes     []string
	HasAddress  bool
}

// wire is a resource as its service describes it.
type wire interface{ resource(*Session) Resource }

// ownerIn drops the mark of a resource that is known to be in another project. Policy may hide the project.
func (s *Session) ownerIn(project, owner string) string {
	if project != "" && project != s.credentials.projectID {
		return ""
	}
	return owner
}

func getResource[T wire](ctx context.Context, s *Session, service, member, id string) (*Resource, error) {
	found, err := get[T](ctx, s, service, member, id)
	if found == nil {
		return nil, err
	}
	return new((*found).resource(s)), nil
}

func listResources[T wire](ctx context.Context, s *Session, service, path, member, nameFilter string) ([]Resource, error) {
	items, err := list[T](ctx, s, service, path, member, url.Values{"name": {nameFilter}})
	resources := make([]Resource, len(items))
	for i, item := range items {
		resources[i] = item.resource(s)
	}
	return resources, err
}

// Get returns nil only if the resource's own service says that it does not exist.
func (s *Session) Get(ctx context.Context, kind Kind, id string) (*Resource, error) {
	switch kind {
	case Port:
		return getResource[wirePort](ctx, s, neutron, "port", id)
	case Server:
		return getResource[wireServer](ctx, s, nova, "server", id)
	default:
		return getResource[wireVolume](ctx, s, cinder, "volume", id)
	}
}

// Find returns the resources with exactly the name that the owner's would have, whoever they belong to.
func (s *Session) Find(ctx context.Context, kind Kind, owner string) (found []Resource, err error) {
	name := kind.Name(owner)
	switch kind {
	case Port:
		found, err = listResources[wirePort](ctx, s, neutron, "ports", "ports", name)
	case Server:
		found, err = listResources[wireServer](ctx, s, nova, "servers/detail", "servers", "^"+regexp.QuoteMeta(name)+"$")
	default:
		found, err = listResources[wireVolume](ctx, s, cinder, "volumes/detail", "volumes", name)
	}
	slices.SortFunc(found, func(a, b Resource) int { return cmp.Compare(a.ID, b.ID) })
	return slices.DeleteFunc(found, func(r Resource) bool { return r.Name != name }), err
}

// Delete asks for a resource to be deleted. Only a later Get shows that it is gone.
func (s *Session) Delete(ctx context.Context, kind Kind, id string) error {
	service, member := cinder, "volume"
	switch kind {
	case Port:
		service, member = neutron, "port"
	case Server:
		service, member = nova, "server"
	default:
	}
	return ignoreAbsent(s.call(ctx, service, "deleting "+member+" "+id, func(ctx context.Context, c *gophercloud.ServiceClient) error {
		_, err := c.Delete(ctx, c.ServiceURL(member+"s", url.PathEscape(id)), nil) //nolint:bodyclose // gophercloud closes it.
		return err
	}))
}

// created takes the new resource out of the reply to a create.
func created[T wire](s *Session, result gophercloud.Result, member string) (Resource, error) {
	var (
		reply document
		item  T
	)
	err := result.ExtractInto(&reply)
	if err == nil {
		err = reply.decode(member, &item)
	}
	resource := item.resource(s)
	if err == nil && resource.ID == "" {
		err = errUnexpectedReply
	}
	return resource, err
}
