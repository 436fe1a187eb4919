package cloud

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/attributestags"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/portsecurity"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/shared/conditions"
)

type wirePort struct {
	ID, Name, Status, Description string
	Tags                          []string
	ProjectID                     string `json:"project_id"`
	DeviceID                      string `json:"device_id"`
	MAC                           string `json:"mac_address"`
}

func (p wirePort) resource(s *Session) Resource {
	r := Resource{ID: p.ID, Name: p.Name, Status: p.Status, MAC: p.MAC, Tags: p.Tags}
	if owner, ok := strings.CutPrefix(p.Description, ownerKey+":"); ok {
		r.Owner = s.ownerIn(p.ProjectID, owner)
	}
	if p.DeviceID != "" {
		r.AttachedTo = []string{p.DeviceID}
	}
	return r
}

type named struct{ ID, Name string }

// only picks the single item with an ID or a name, and otherwise says how many have it.
func only(items []named, id, name string) (string, int) {
	items = slices.DeleteFunc(items, func(item named) bool { return (id != "" && item.ID != id) || (id == "" && item.Name != name) })
	if len(items) != 1 {
		return "", len(items)
	}
	return items[0].ID, 1
}

// ResolveNetwork returns the network's ID, after checking the subnet against it.
func (s *Session) ResolveNetwork(ctx context.Context, spec v1alpha1.OpenStackPlacementSpec) (string, error) {
	query := url.Values{"name": {spec.NetworkName}}
	if spec.NetworkID != "" {
		query = url.Values{"id": {spec.NetworkID}}
	}
	networks, err := list[named](ctx, s, neutron, "networks", "networks", query)
	if err != nil {
		return "", err
	}
	id, count := only(networks, spec.NetworkID, spec.NetworkName)
	if count != 1 {
		return "", conditions.Stall(v1alpha1.ReasonNetworkNotUnique, "%d networks match %q, shared ones included; set networkID to one that the project sees",
			count, cmp.Or(spec.NetworkID, spec.NetworkName))
	}
	if spec.SubnetID == "" {
		return id, nil
	}
	subnet, err := get[struct {
		NetworkID string `json:"network_id"`
		DHCP      bool   `json:"enable_dhcp"`
	}](ctx, s, neutron, "subnet", spec.SubnetID)
	switch {
	case err != nil:
		return "", err
	case subnet == nil || subnet.NetworkID != id:
		return "", conditions.Stall(v1alpha1.ReasonSubnetDHCPMismatch, "Network %s has no subnet %q; correct subnetID", id, spec.SubnetID)
	case spec.DHCPEnabled != nil && *spec.DHCPEnabled != subnet.DHCP:
		return "", conditions.Stall(v1alpha1.ReasonSubnetDHCPMismatch, "Subnet %s has enable_dhcp=%t, which dhcpEnabled forbids; change one of them", spec.SubnetID, subnet.DHCP)
	}
	return id, nil
}

// CreatePort makes an owner's port. The mark goes in its description, which the create itself stores.
func (s *Session) CreatePort(ctx context.Context, owner, networkID, address string, spec v1alpha1.OpenStackPlacementSpec) (port Resource, err error) {
	options := ports.CreateOpts{
		Name: Port.Name(owner), Description: ownerKey + ":" + owner, NetworkID: networkID,
		// Left out, Neutron would add the project's default group.
		SecurityGroups: new(distinct(spec.SecurityGroupIDs)),
	}
	if spec.SubnetID != "" || address != "" {
		options.FixedIPs = []struct {
			SubnetID string `json:"subnet_id,omitempty"`
			Address  string `json:"ip_address,omitempty"`
		}{{spec.SubnetID, address}}
	}
	err = s.call(ctx, neutron, "creating a port", func(ctx context.Context, c *gophercloud.ServiceClient) (err error) {
		result := ports.Create(ctx, c, portsecurity.PortCreateOptsExt{CreateOptsBuilder: options, PortSecurityEnabled: spec.PortSecurityEnabled})
		port, err = created[wirePort](s, result.Result, "port")
		return err
	})
	return port, err
}

// TagPort adds the tags that a port lacks. Neutron may drop those given to a create.
func (s *Session) TagPort(ctx context.Context, port Resource, tags []string) error {
	all := distinct(slices.Concat(port.Tags, tags))
	if len(all) == len(port.Tags) {
		return nil
	}
	return s.call(ctx, neutron, "tagging port "+port.ID, func(ctx context.Context, c *gophercloud.ServiceClient) error {
		return attributestags.ReplaceAll(ctx, c, "ports", port.ID, attributestags.ReplaceAllOpts{Tags: all}).Err
	})
}

// distinct never returns nil. Neutron refuses both null and duplicates.
func distinct(values []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(values)))...)
}
