// Package slurmtest is a stand-in for slurmctld behind slurmrestd, for faults and scale.
// The e2e suite runs the same stories against real Slurm.
package slurmtest

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// Node is the record of a node.
type Node struct {
	Name                      string
	Down, Drain               bool
	NotResponding             bool
	Reason, Comment, Topology string
	Features                  []string
	GRES                      string
	// Registration is what slurmd said when the record was made, which later registrations leave alone.
	Registration string
	LastBusy     time.Time
}

// Job is the record of a job.
type Job struct {
	ID        uint32
	State     string
	Partition string
	Nodes     []string
	Start     time.Time
	// Limit is zero for none.
	Limit time.Duration
	// NodeCount and Held describe a pending job, which asks for whole nodes.
	NodeCount int
	Held      bool
}

// Outage is a way for slurmrestd to fail.
type Outage int

// The outages.
const (
	None Outage = iota
	// BadGateway is slurmrestd without its slurmctld.
	BadGateway
	// ErrorsWith200 is an empty list beside an error.
	ErrorsWith200
	// Hang never answers.
	Hang
)

// Cluster is an http.Handler. Set its fields before it serves.
type Cluster struct {
	// Key signs the tokens that it accepts.
	Key []byte
	// Version is the one API version that it serves, and Release is Slurm's.
	Version, Release string
	// Partitions holds host lists by name. Every node that registers is in all of them.
	Partitions map[string]string

	mu     sync.Mutex
	nodes  map[string]*Node
	jobs   []*Job
	lastID uint32
	outage Outage
	calls  []string
}

// New returns a cluster like Slurm 24.11's, without nodes.
func New(key []byte) *Cluster {
	return &Cluster{Key: key, Version: "v0.0.42", Release: "24.11.5", nodes: map[string]*Node{}}
}

// Fail starts or ends an outage.
func (c *Cluster) Fail(outage Outage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outage = outage
}

// Calls lists the requests so far, as "METHOD path".
func (c *Cluster) Calls() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.calls)
}

// Register is slurmd starting. It ends the jobs of an earlier slurmd of that name.
func (c *Cluster) Register(node Node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	existing := c.nodes[node.Name]
	if existing == nil {
		c.nodes[node.Name] = &node
		return
	}
	c.failJobsOn(node.Name)
	if existing.Down && !existing.Drain {
		existing.Reason = ""
	}
	existing.Down, existing.NotResponding = false, false
}

// Node returns a copy of a record.
func (c *Cluster) Node(name string) (node Node, exists bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nodes[name] == nil {
		return node, false
	}
	return *c.nodes[name], true
}

// Names lists the records.
func (c *Cluster) Names() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.nodes))
}

// Edit changes a record that exists, as an administrator or slurmctld might.
func (c *Cluster) Edit(name string, change func(*Node)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if node := c.nodes[name]; node != nil {
		if change(node); node.Down {
			c.failJobsOn(name)
		}
	}
}

// Remove deletes a record.
func (c *Cluster) Remove(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failJobsOn(name)
	delete(c.nodes, name)
}

func (c *Cluster) failJobsOn(name string) {
	for _, job := range c.jobs {
		if job.State == "RUNNING" && slices.Contains(job.Nodes, name) {
			job.State = "NODE_FAIL"
		}
	}
}

// Submit adds a job and returns its id. One with nodes starts on them, and is refused with id 0 if one takes no jobs.
func (c *Cluster) Submit(job Job) uint32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	job.State = "PENDING"
	for _, name := range job.Nodes {
		if node := c.nodes[name]; node == nil || node.Drain || node.Down {
			return 0
		}
		job.State, job.Start = "RUNNING", time.Now()
	}
	c.lastID++
	job.ID = c.lastID
	c.jobs = append(c.jobs, &job)
	return job.ID
}

// SetJobState moves a job on, and returns the state that it had.
func (c *Cluster) SetJobState(id uint32, state string) (before string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, job := range c.jobs {
		if job.ID == id {
			before, job.State = job.State, state
			for _, name := range job.Nodes {
				if node := c.nodes[name]; node != nil {
					node.LastBusy = time.Now()
				}
			}
		}
	}
	return before
}

// Forget drops a job's record, as slurmctld does after MinJobAge.
func (c *Cluster) Forget(id uint32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jobs = slices.DeleteFunc(c.jobs, func(job *Job) bool { return job.ID == id })
}

// MayRunJobs reports whether a node has a job, or could be given one.
func (c *Cluster) MayRunJobs(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	node := c.nodes[name]
	return node != nil && (!node.Drain || c.nodesWith("RUNNING", "SUSPENDED")[name])
}

func (c *Cluster) nodesWith(states ...string) map[string]bool {
	names := map[string]bool{}
	for _, job := range c.jobs {
		for _, name := range job.Nodes {
			names[name] = names[name] || slices.Contains(states, job.State)
		}
	}
	return names
}
