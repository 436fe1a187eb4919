package slurm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"quintet.dev/shared/outside"
)

// apiVersions are tried in this order. Each Slurm release from 24.11 on has one of them.
var apiVersions = []string{"v0.0.45", "v0.0.44", "v0.0.43", "v0.0.42"}

const (
	// callTimeout bounds a call until its reply starts, and listTimeout a whole one.
	callTimeout   = 10 * time.Second
	listTimeout   = time.Minute
	tokenLifetime = 15 * time.Minute
)

// errNoSuchPath is what a slurmrestd answers to an API version that it lacks.
var errNoSuchPath = errors.New("no such path")

// RefusedError is slurmctld's no to a request, as opposed to its absence.
type RefusedError struct{ error }

// Client calls one slurmrestd as the user slurm.
type Client struct {
	url  string
	key  []byte
	http *http.Client

	mu      sync.Mutex
	version string
	token   string
	renewAt time.Time
}

// NewClient returns a client for the slurmrestd at a URL, which signs its own tokens with key.
func NewClient(baseURL string, key []byte) *Client {
	return &Client{url: strings.TrimRight(baseURL, "/"), key: key, http: &http.Client{
		Timeout: listTimeout,
		// No proxy and no redirect: the token is as good as root in that cluster.
		Transport:     &http.Transport{ResponseHeaderTimeout: callTimeout, IdleConnTimeout: 30 * time.Second},
		CheckRedirect: outside.NoRedirect,
	}}
}

func (c *Client) authorization() (token string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now := time.Now(); now.After(c.renewAt) {
		if c.token, err = SignToken(c.key, "slurm", now, tokenLifetime); err != nil {
			return "", err
		}
		c.renewAt = now.Add(tokenLifetime * 4 / 5)
	}
	return c.token, nil
}

func (c *Client) apiVersion(ctx context.Context) (string, error) {
	c.mu.Lock()
	known := c.version
	c.mu.Unlock()
	if known != "" {
		return known, nil
	}
	for _, version := range apiVersions {
		_, err := c.send(ctx, http.MethodGet, version+"/ping/", nil, list{})
		if errors.Is(err, errNoSuchPath) {
			continue
		}
		if err == nil {
			c.setVersion(version)
		}
		return version, err
	}
	return "", fmt.Errorf("%s serves none of the API versions %s: Slurm 24.11 or later is needed", c.url, strings.Join(apiVersions, ", "))
}

func (c *Client) setVersion(version string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version = version
}

func (c *Client) call(ctx context.Context, method, path string, body []byte, items list) (envelope, error) {
	version, err := c.apiVersion(ctx)
	if err != nil {
		return envelope{}, err
	}
	reply, err := c.send(ctx, method, version+"/"+path, body, items)
	if err != nil && method == http.MethodGet {
		// An outage may be an upgrade, after which other versions are served.
		c.setVersion("")
	}
	return reply, err
}

func (c *Client) send(ctx context.Context, method, path string, body []byte, items list) (envelope, error) {
	token, err := c.authorization()
	if err != nil {
		return envelope{}, err
	}
	timeout := callTimeout
	if items.consume != nil {
		timeout = listTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.url+"/slurm/"+path, bytes.NewReader(body))
	if err != nil {
		return envelope{}, err
	}
	request.Header.Set("X-SLURM-USER-TOKEN", token)
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return envelope{}, fmt.Errorf("slurmrestd at %s: %s", c.url, outside.Cause(err))
	}
	defer response.Body.Close()

	reply, err := decodeReply(response.Body, items)
	_, _ = io.CopyN(io.Discard, response.Body, 4096) // Lets the connection be used again.
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusNetworkAuthenticationRequired:
		err = fmt.Errorf("status %d: the JWT key is not slurmctld's", status)
	case reply.err() != nil && status != http.StatusBadGateway && status != http.StatusGatewayTimeout:
		err = RefusedError{reply.err()}
	case status == http.StatusNotFound:
		err = errNoSuchPath
	case status != http.StatusOK:
		err = fmt.Errorf("status %d", status)
		if reply.err() != nil {
			err = reply.err()
		}
	case err == nil && items.consume != nil && !reply.sawList:
		err = fmt.Errorf("the reply has no %s", items.key)
	}
	if err != nil {
		return reply, fmt.Errorf("slurmrestd at %s: %w", c.url, err)
	}
	return reply, nil
}

func (c *Client) readNodes(ctx context.Context, view *View) error {
	view.Nodes, view.ByPod = map[string]*Node{}, map[types.NamespacedName]string{}
	var size kept
	reply, err := c.call(ctx, http.MethodGet, "nodes/", nil, list{"nodes", MaxNodes, func(decoder *json.Decoder) error {
		var wire wireNode
		if err := decoder.Decode(&wire); err != nil {
			return err
		}
		node, err := wire.node()
		if err != nil {
			return err
		}
		view.Nodes[node.Name] = node
		if placement := node.Placement; placement.PodName != "" && placement.NodeSet == "" {
			view.ByPod[types.NamespacedName{Namespace: placement.Namespace, Name: placement.PodName}] = node.Name
		}
		return size.add(wire.Features, wire.Partitions, []string{wire.Name, wire.Reason, wire.Comment, wire.Topology, wire.GRES, wire.GRESUsed})
	}})
	if err != nil {
		return err
	}
	version, err := c.apiVersion(ctx)
	view.Release, view.SetsTopology = reply.Meta.Slurm.Release, version >= "v0.0.43"
	return err
}

func (c *Client) readJobs(ctx context.Context) (jobs []Job, err error) {
	var size kept
	_, err = c.call(ctx, http.MethodGet, "jobs/", nil, list{"jobs", maxJobs, func(decoder *json.Decoder) error {
		var wire wireJob
		if err := decoder.Decode(&wire); err != nil {
			return err
		}
		job, err := wire.job()
		jobs = append(jobs, job)
		if job.Demand != nil {
			err = size.add(job.Demand.Excluded, []string{wire.Features, wire.PerJob, wire.PerNode, wire.PerSocket, wire.PerTask})
		}
		return cmp.Or(err, size.add(job.Partitions, job.Nodes))
	}})
	return jobs, err
}

func (c *Client) readPartitions(ctx context.Context) (map[string][]string, error) {
	partitions := map[string][]string{}
	var size kept
	_, err := c.call(ctx, http.MethodGet, "partitions/", nil, list{"partitions", maxPartitions, func(decoder *json.Decoder) error {
		var wire wirePartition
		err := decoder.Decode(&wire)
		if err == nil {
			partitions[wire.Name], err = ExpandHostlist(wire.Nodes.Configured)
		}
		return cmp.Or(err, size.add(partitions[wire.Name], []string{wire.Name}))
	}})
	return partitions, err
}

// nodeUpdate is the body of POST nodes/, which applies to all that it names.
type nodeUpdate struct {
	Names    []string `json:"name"`
	State    []string `json:"state,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	Comment  string   `json:"comment,omitempty"`
	Topology *string  `json:"topology_str,omitempty"`
}

func (c *Client) update(ctx context.Context, update nodeUpdate) error {
	if len(update.Names) == 0 {
		return nil
	}
	body, err := json.Marshal(update)
	if err == nil {
		_, err = c.call(ctx, http.MethodPost, "nodes/", body, list{})
	}
	return err
}

// Drain stops Slurm from starting jobs on nodes. An empty reason leaves each node's as it is.
func (c *Client) Drain(ctx context.Context, names []string, reason string) error {
	return c.update(ctx, nodeUpdate{Names: names, State: []string{"DRAIN"}, Reason: reason})
}

// Undrain takes the DRAIN flag off nodes.
func (c *Client) Undrain(ctx context.Context, names []string) error {
	return c.update(ctx, nodeUpdate{Names: names, State: []string{"UNDRAIN"}})
}

// Resume returns nodes that are DOWN to service.
func (c *Client) Resume(ctx context.Context, names []string) error {
	return c.update(ctx, nodeUpdate{Names: names, State: []string{"RESUME"}})
}

// SetPlacement records on a node which pod it is.
func (c *Client) SetPlacement(ctx context.Context, name string, placement Placement) error {
	comment, err := json.Marshal(placement)
	if err != nil {
		return err
	}
	return c.update(ctx, nodeUpdate{Names: []string{name}, Comment: string(comment)})
}

// SetTopology places nodes in Slurm's topology; the empty one takes them out.
func (c *Client) SetTopology(ctx context.Context, names []string, topology string) error {
	return c.update(ctx, nodeUpdate{Names: names, Topology: &topology})
}

// DeleteNodes removes records, one per call: slurmrestd takes no list in a path. Slurm refuses
// for a node with a job or a reservation, which does not keep the others.
func (c *Client) DeleteNodes(ctx context.Context, names []string) (refusal error) {
	for _, name := range names {
		_, err := c.call(ctx, http.MethodDelete, "node/"+url.PathEscape(name), nil, list{})
		if errors.As(err, &RefusedError{}) {
			refusal = err
		} else if err != nil {
			return err
		}
	}
	return refusal
}
