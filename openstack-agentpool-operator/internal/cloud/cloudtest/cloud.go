// Package cloudtest is a stand-in for OpenStack, for faults that a real one does not show on demand.
// TestContract in package cloud holds both to the same behaviour.
package cloudtest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/uuid"
)

// Secret is that of the application credentials, whose IDs are those of their projects.
const Secret = "marker-credential-secret"

// Item is a port, volume, server or image, or something that they refer to.
type Item struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Status string `json:"status"`

	Description    string    `json:"description,omitempty"`
	MAC            string    `json:"mac_address,omitempty"`
	DeviceID       string    `json:"device_id"`
	Tags           []string  `json:"tags,omitempty"`
	SecurityGroups *[]string `json:"security_groups,omitempty"`
	NetworkID      string    `json:"network_id,omitempty"`
	FixedIPs       []struct {
		Address string `json:"ip_address"`
	} `json:"fixed_ips,omitempty"`

	Metadata    map[string]string `json:"metadata,omitempty"`
	Size        int64             `json:"size,omitempty"`
	ImageRef    string            `json:"imageRef,omitempty"`
	Bootable    string            `json:"bootable,omitempty"`
	Attachments []link            `json:"attachments,omitempty"`
	VolumeID    string            `json:"volume_id,omitempty"`
	Instance    string            `json:"instance,omitempty"`

	Networks  []link            `json:"networks,omitempty"`
	Devices   []Device          `json:"block_device_mapping_v2,omitempty"`
	Volumes   []link            `json:"os-extended-volumes:volumes_attached,omitempty"`
	Addresses map[string][]link `json:"addresses,omitempty"`
	Fault     message           `json:"fault,omitzero"`

	ImageOwner    string `json:"agent_forge_owner,omitempty"`
	HashAlgorithm string `json:"os_hash_algo,omitempty"`
	Hash          string `json:"os_hash_value,omitempty"`

	// Next is the states that it passes through, one for each read.
	Next []string `json:"-"`
	// Hidden is how many more lists leave it out.
	Hidden int `json:"-"`
}

// Device is a server's block device.
type Device struct {
	UUID      string `json:"uuid"`
	Type      string `json:"device_type"`
	Bus       string `json:"disk_bus"`
	BootIndex int    `json:"boot_index"`
	Ephemeral bool   `json:"delete_on_termination"`
}

type link struct {
	ID       string `json:"id,omitempty"`
	ServerID string `json:"server_id,omitempty"`
	Port     string `json:"port,omitempty"`
}

type message struct {
	Type    string `json:"type,omitempty"`
	Message string `json:"message"`
}

// State is all that a test may change.
type State struct {
	// Items are by plural, then ID.
	Items map[string]map[string]*Item
	// Quota limits a plural.
	Quota map[string]int
	// Secret is the one that logs in. Changing it revokes the tokens.
	Secret string
	// PageSize caps lists.
	PageSize int
	// NoValidHost fails new servers, and SoftDelete keeps deleted ones.
	NoValidHost, SoftDelete bool
	// Hide leaves new items out of so many lists, and Detaching keeps a volume in that state for so many reads.
	Hide, Detaching int
	// Intercept, if set, sees each request first, and reports whether it has answered. serve is the usual answer.
	Intercept func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) bool
	// Calls lists the requests as "METHOD path".
	Calls []string

	usedImageIDs []string
}

// Cloud serves one project's resources, under /identity, /compute, /network, /volume and /image.
type Cloud struct {
	mu    sync.Mutex
	state State
}

// New returns a cloud with the flavor "worker", and the network "workers" with the subnet "subnet".
func New() *Cloud {
	c := &Cloud{state: State{Secret: Secret, PageSize: 1000, Quota: map[string]int{}, Items: map[string]map[string]*Item{}}}
	c.state.Add("flavors", Item{Name: "worker"})
	c.state.Add("subnets", Item{ID: "subnet", NetworkID: c.state.Add("networks", Item{Name: "workers"}).ID})
	return c
}

// With reads or changes the state.
func (c *Cloud) With(do func(*State)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do(&c.state)
}

// Add stores an item.
func (s *State) Add(plural string, item Item) *Item {
	if item.ID == "" {
		item.ID = string(uuid.NewUUID())
	}
	if s.Items[plural] == nil {
		s.Items[plural] = map[string]*Item{}
	}
	s.Items[plural][item.ID] = &item
	return &item
}

// Census counts what exists.
type Census struct{ Ports, Volumes, Servers, Images int }

// Census counts what exists.
func (c *Cloud) Census() (census Census) {
	c.With(func(s *State) {
		census = Census{len(s.Items["ports"]), len(s.Items["volumes"]), len(s.Items["servers"]), len(s.Items["images"])}
	})
	return census
}

// Count returns how many calls have matched a regular expression.
func (c *Cloud) Count(pattern string) (count int) {
	matcher := regexp.MustCompile(pattern)
	c.With(func(s *State) {
		count = len(slices.DeleteFunc(slices.Clone(s.Calls), func(call string) bool { return !matcher.MatchString(call) }))
	})
	return count
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.With(func(s *State) {
		s.Calls = append(s.Calls, r.Method+" "+r.URL.Path)
		if s.Intercept == nil || !s.Intercept(w, r, s.serve) {
			s.serve(w, r)
		}
	})
}

func reply[T any](w http.ResponseWriter, status int, member string, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if member == "image" {
		_ = json.NewEncoder(w).Encode(value)
		return
	}
	_ = json.NewEncoder(w).Encode(map[string]T{member: value})
}

var route = regexp.MustCompile(`^/\w+/v[\d.]+(?:/project\w*)?/(\w+)(?:/detail|/([^/]+)(?:/(\w+))?)?$`)

func (s *State) serve(w http.ResponseWriter, r *http.Request) {
	parts := route.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		http.NotFound(w, r)
		return
	}
	plural, id, action := parts[1], parts[2], parts[3]
	singular, item := strings.TrimSuffix(plural, "s"), s.Items[plural][id]
	switch {
	case plural == "auth":
		s.logIn(w, r)
	case r.Header.Get("X-Auth-Token") != "marker-token-"+s.Secret:
		reply(w, http.StatusUnauthorized, "error", message{})
	case id == "" && r.Method == http.MethodGet:
		s.list(w, r, plural)
	case id == "":
		s.create(w, r, plural)
	case item == nil && plural == "images":
		http.NotFound(w, r)
	case item == nil && strings.HasPrefix(r.URL.Path, "/network"):
		reply(w, http.StatusNotFound, "NeutronError", message{Type: "PortNotFound", Message: "No such " + singular})
	case item == nil:
		reply(w, http.StatusNotFound, "itemNotFound", message{Message: "No such " + singular})
	case action != "":
		s.act(w, r, plural, item)
	case r.Method == http.MethodDelete:
		s.delete(w, plural, item)
	default:
		reply(w, http.StatusOK, singular, item.read())
	}
}

func (i *Item) read() Item {
	seen := *i
	if len(i.Next) > 0 {
		i.Status, i.Next = i.Next[0], i.Next[1:]
	}
	return seen
}

func (s *State) logIn(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Auth struct {
			Identity struct {
				Credential struct{ ID, Secret string } `json:"application_credential"`
			}
		}
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.Auth.Identity.Credential.Secret != s.Secret {
		reply(w, http.StatusNotFound, "error", message{Message: "No such application credential"})
		return
	}
	var catalog []string
	for kind, path := range map[string]string{"compute": "compute/v2.1", "network": "network", "volumev3": "volume/v3/project", "image": "image"} {
		catalog = append(catalog, fmt.Sprintf(`{"type": %q, "endpoints": [{"interface": "public", "region_id": "RegionOne", "url": "http://%s/%s"}]}`, kind, r.Host, path))
	}
	w.Header().Set("X-Subject-Token", "marker-token-"+s.Secret)
	reply(w, http.StatusCreated, "token", json.RawMessage(fmt.Sprintf(`{"project": {"id": %q}, "catalog": [%s]}`, request.Auth.Identity.Credential.ID, strings.Join(catalog, ","))))
}

// list matches names more loosely than any real service, and knows no other filter but the ID.
func (s *State) list(w http.ResponseWriter, r *http.Request, plural string) {
	query, page, links := r.URL.Query(), []Item{}, ""
	for _, id := range slices.Sorted(maps.Keys(s.Items[plural])) {
		item := s.Items[plural][id]
		if id <= query.Get("marker") || !strings.Contains(item.Name, strings.Trim(query.Get("name"), "^$")) ||
			(query.Has("id") && query.Get("id") != id) || item.Status == "SOFT_DELETED" {
			continue
		}
		if item.Hidden > 0 {
			item.Hidden--
			continue
		}
		if page = append(page, item.read()); len(page) == s.PageSize {
			links = fmt.Sprintf(`{"rel": "next", "href": "http://%s%s?marker=%s"}`, r.Host, r.URL.Path, id)
			break
		}
	}
	text, _ := json.Marshal(page)
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{%q: %s, "%[1]s_links": [%[3]s]}`, plural, text, links)
}
