package openstacklab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"

	"quintet.dev/e2e/internal/command"
	"quintet.dev/e2e/internal/lab"
	"quintet.dev/shared/await"
)

const (
	// Container runs the services.
	Container = "quintet-openstack"
	// Patience bounds a wait for the services, which are slow on a small machine.
	Patience = 12 * time.Minute
)

// Each service's port and base path.
const (
	Keystone = ":5000/v3"
	Nova     = ":8774/v2.1"
	Neutron  = ":9696/v2.0"
	Cinder   = ":8776/v3"
	Glance   = ":9292/v2"
)

// Cloud is the running OpenStack.
type Cloud struct {
	lab *lab.Lab
	// IP is the container's, and gateway this machine's address on the same network.
	IP, gateway string
	Admin       Login
}

// Login makes calls as one user.
type Login struct {
	ip       string
	provider *gophercloud.ProviderClient
}

// Call sends JSON text, if any, and decodes the reply into reply, if that is not nil.
func (l Login) Call(ctx context.Context, method, path, body string, reply any) error {
	options := &gophercloud.RequestOpts{JSONResponse: reply, OkCodes: []int{http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent}}
	if body != "" {
		options.JSONBody = json.RawMessage(body)
	}
	_, err := l.provider.Request(ctx, method, "http://"+l.ip+path, options) //nolint:bodyclose // gophercloud closes it.
	return err
}

// Item is the part of any resource that the lab looks at.
type Item struct {
	ID, Name, Status, Secret string
	Tags                     []string
	SecurityGroups           json.RawMessage `json:"security_groups"`
}

// List returns one member of a reply.
func (l Login) List(ctx context.Context, path, member string) (items []Item, err error) {
	var reply map[string]json.RawMessage
	if err = l.Call(ctx, http.MethodGet, path, "", &reply); err == nil {
		err = json.Unmarshal(reply[member], &items)
	}
	return items, err
}

func (l Login) create(ctx context.Context, service, member, fields string, args ...any) (Item, error) {
	var reply map[string]Item
	err := l.Call(ctx, http.MethodPost, service+"/"+member+"s", fmt.Sprintf(`{%q: {%s}}`, member, fmt.Sprintf(fields, args...)), &reply)
	return reply[member], err
}

func (c *Cloud) transport() *http.Transport {
	return &http.Transport{DialContext: c.lab.Engine.DialContext}
}

// logIn is for a user who is named like the project.
func (c *Cloud) logIn(ctx context.Context, name string) (Login, error) {
	provider, err := openstack.NewClient("http://" + c.IP + Keystone)
	if err != nil {
		return Login{}, err
	}
	provider.HTTPClient = http.Client{Transport: c.transport(), Timeout: 3 * time.Minute}
	return Login{c.IP, provider}, openstack.Authenticate(ctx, provider, gophercloud.AuthOptions{
		IdentityEndpoint: provider.IdentityEndpoint, Username: name, Password: "lab", DomainID: "default", TenantName: name, AllowReauth: true,
	})
}

// Start returns the running OpenStack, starting it if needed.
func Start(ctx context.Context, l *lab.Lab) (*Cloud, error) {
	inspect := func(format string) (string, error) {
		return command.Output(ctx, "docker", "inspect", "--format", format, Container)
	}
	// A stopped one is not restarted, since its hypervisor has forgotten the servers.
	if state, _ := inspect("{{.State.Status}}"); state != "running" {
		ref, err := BuildImage(ctx, l)
		if err != nil {
			return nil, err
		}
		log.Print("Starting OpenStack")
		_, _ = command.Output(ctx, "docker", "rm", "--force", Container)
		if _, err := command.Output(ctx, "docker", "run", "--detach", "--name", Container, "--hostname", Container, "--network", lab.Network, "--label", lab.ContainerLabel, ref); err != nil {
			return nil, err
		}
	}
	addresses, err := inspect("{{range .NetworkSettings.Networks}}{{.IPAddress}} {{.Gateway}}{{end}}")
	if err != nil {
		return nil, err
	}
	c := &Cloud{lab: l}
	c.IP, c.gateway, _ = strings.Cut(addresses, " ")
	if err := await.Poll(ctx, Patience, func() error { return c.ready(ctx) }); err != nil {
		return nil, fmt.Errorf("waiting for OpenStack (see `docker logs %s`): %w", Container, err)
	}
	flavors, err := c.Admin.List(ctx, Nova+"/flavors", "flavors")
	if err == nil && len(flavors) == 0 {
		_, err = c.Admin.create(ctx, Nova, "flavor", `"name": "worker", "ram": 512, "vcpus": 1, "disk": 0`)
	}
	return c, err
}

func (c *Cloud) ready(ctx context.Context) error {
	if c.Admin.provider == nil {
		admin, err := c.logIn(ctx, "admin")
		if err != nil {
			return err
		}
		c.Admin = admin
	}
	// Nova lists a hypervisor only once it is mapped to its cell.
	var capacity struct{ Hypervisors, Pools []struct{} }
	for _, path := range []string{Glance + "/images", Neutron + "/networks", Nova + "/os-hypervisors", Cinder + "/scheduler-stats/get_pools"} {
		if err := c.Admin.Call(ctx, http.MethodGet, path, "", &capacity); err != nil {
			return err
		}
	}
	if len(capacity.Hypervisors) == 0 || len(capacity.Pools) == 0 {
		return errors.New("no hypervisor or no storage pool has reported yet")
	}
	return nil
}

// Project has a network "workers", and one user with the role member.
type Project struct {
	Login
	ID string
	// Secret is the data of a Secret with that user's application credential.
	Secret map[string][]byte
}

// NewProject makes a Project.
func (c *Cloud) NewProject(ctx context.Context, name string) (*Project, error) {
	project, projectErr := c.Admin.create(ctx, Keystone, "project", `"name": %q, "domain_id": "default"`, name)
	user, userErr := c.Admin.create(ctx, Keystone, "user", `"name": %q, "password": "lab", "domain_id": "default"`, name)
	roles, err := c.Admin.List(ctx, Keystone+"/roles?name=member", "roles")
	if err := errors.Join(projectErr, userErr, err); err != nil {
		return nil, err
	}
	if err := c.Admin.Call(ctx, http.MethodPut, Keystone+"/projects/"+project.ID+"/users/"+user.ID+"/roles/"+roles[0].ID, "", nil); err != nil {
		return nil, err
	}
	member, err := c.logIn(ctx, name)
	if err != nil {
		return nil, err
	}
	credential, credentialErr := member.create(ctx, Keystone+"/users/"+user.ID, "application_credential", `"name": "operator"`)
	network, networkErr := member.create(ctx, Neutron, "network", `"name": "workers"`)
	_, subnetErr := member.create(ctx, Neutron, "subnet", `"network_id": %q, "cidr": "192.0.2.0/24", "ip_version": 4`, network.ID)
	return &Project{Login: member, ID: project.ID, Secret: map[string][]byte{
		"auth-url": []byte("http://" + c.IP + Keystone), "allow-insecure-http": []byte("true"), "project-id": []byte(project.ID),
		"application-credential-id": []byte(credential.ID), "application-credential-secret": []byte(credential.Secret),
	}}, errors.Join(credentialErr, networkErr, subnetErr)
}

// Census counts a project's resources.
type Census struct{ Servers, Volumes, Attachments, Ports, Images int }

// Census counts the project's resources.
func (p *Project) Census(ctx context.Context) (Census, error) {
	var (
		faults      []error
		attachments struct{ Attachments []Item }
	)
	count := func(service, plural string) int {
		items, err := p.List(ctx, service+"/"+plural, plural)
		faults = append(faults, err)
		return len(items)
	}
	_, err := p.provider.Request(ctx, http.MethodGet, "http://"+p.ip+Cinder+"/attachments", &gophercloud.RequestOpts{ //nolint:bodyclose // gophercloud closes it.
		JSONResponse: &attachments, MoreHeaders: map[string]string{"OpenStack-API-Version": "volume 3.27"},
	})
	census := Census{count(Nova, "servers"), count(Cinder, "volumes"), len(attachments.Attachments), count(Neutron, "ports"), count(Glance, "images")}
	return census, errors.Join(append(faults, err)...)
}

// BlockDevices reads a server's devices from Nova's database, since no API shows them: "index type bus volume".
func (c *Cloud) BlockDevices(ctx context.Context, serverID string) ([]string, error) {
	rows, err := command.Output(ctx, "docker", "exec", Container, "mariadb", "--skip-column-names", "nova", "--execute", fmt.Sprintf(
		"SELECT CONCAT_WS(' ', boot_index, device_type, disk_bus, volume_id) FROM block_device_mapping WHERE instance_uuid = %q AND NOT delete_on_termination ORDER BY boot_index", serverID))
	return strings.Split(rows, "\n"), err
}
