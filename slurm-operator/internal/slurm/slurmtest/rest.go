package slurmtest

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"quintet.dev/slurm-operator/internal/slurm"
)

// RefusedTopology is a topology that the stand-in does not have.
const RefusedTopology = "nowhere:s1"

// The resources of every node.
const (
	CPUs      = 4
	MemoryMiB = 8192
)

type number struct {
	Set      bool  `json:"set"`
	Infinite bool  `json:"infinite"`
	Number   int64 `json:"number"`
}

type wireNode struct {
	Name       string   `json:"name"`
	State      []string `json:"state"`
	Reason     string   `json:"reason"`
	Comment    string   `json:"comment"`
	Topology   string   `json:"topology"`
	Features   []string `json:"features"`
	GRES       string   `json:"gres"`
	CPUs       int      `json:"effective_cpus"`
	AllocCPUs  int      `json:"alloc_cpus"`
	RealMemory int      `json:"real_memory"`
	Partitions []string `json:"partitions,omitempty"`
	LastBusy   number   `json:"last_busy"`
}

type wireJob struct {
	ID        uint32   `json:"job_id"`
	State     []string `json:"job_state"`
	Partition string   `json:"partition"`
	Nodes     string   `json:"nodes"`
	StartTime number   `json:"start_time"`
	TimeLimit number   `json:"time_limit"`
	NodeCount number   `json:"node_count"`
	Eligible  number   `json:"eligible_time"`
	Hold      bool     `json:"hold"`
	Reason    string   `json:"state_reason"`
	Shared    []string `json:"shared"`
}

type wirePartition struct {
	Name  string `json:"name"`
	Nodes struct {
		Configured string `json:"configured"`
	} `json:"nodes"`
}

type wireError struct {
	Error string `json:"error"`
}

type reply struct {
	Nodes      []wireNode      `json:"nodes"`
	Jobs       []wireJob       `json:"jobs"`
	Partitions []wirePartition `json:"partitions"`
	Meta       struct {
		Slurm struct {
			Release string `json:"release"`
		} `json:"slurm"`
	} `json:"meta"`
	Errors []wireError `json:"errors"`
}

func (c *Cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path, served := strings.CutPrefix(r.URL.Path, "/slurm/"+c.Version+"/")
	c.mu.Lock()
	outage := c.outage
	c.calls = append(c.calls, r.Method+" "+path)
	c.mu.Unlock()
	answer := reply{Nodes: []wireNode{}, Jobs: []wireJob{}, Partitions: []wirePartition{}}
	answer.Meta.Slurm.Release = c.Release

	claims, err := slurm.ParseToken(c.Key, r.Header.Get("X-SLURM-USER-TOKEN"))
	switch {
	case outage == Hang:
		<-r.Context().Done()
		return
	case !served:
		http.Error(w, "Unable to find requested URL endpoint", http.StatusNotFound)
		return
	case err != nil || claims.Username != "slurm":
		http.Error(w, "Authentication failure", http.StatusUnauthorized)
		return
	case outage == BadGateway:
		w.WriteHeader(http.StatusBadGateway)
		fallthrough
	case outage == ErrorsWith200:
		err = errors.New("unable to contact slurm controller")
	default:
		err = c.answer(r, path, &answer)
	}
	if err != nil {
		answer.Errors = []wireError{{err.Error()}}
	}
	_ = json.NewEncoder(w).Encode(answer) // The client may have gone.
}

func (c *Cluster) answer(r *http.Request, path string, answer *reply) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch call := r.Method + " " + path; {
	case call == "GET ping/":
	case call == "GET nodes/":
		answer.Nodes = c.listNodes()
	case call == "GET jobs/":
		for _, job := range c.jobs {
			answer.Jobs = append(answer.Jobs, wireJob{
				ID: job.ID, State: []string{job.State}, Partition: job.Partition, Nodes: strings.Join(job.Nodes, ","),
				NodeCount: number{Set: true, Number: int64(job.NodeCount)}, Eligible: number{Set: true, Number: 1}, Hold: job.Held, Reason: "Resources", Shared: []string{"none"},
				StartTime: number{Set: true, Number: job.Start.Unix()},
				TimeLimit: number{Set: job.Limit > 0, Infinite: job.Limit == 0, Number: int64(job.Limit.Minutes())},
			})
		}
	case call == "GET partitions/":
		for name, nodes := range c.Partitions {
			partition := wirePartition{Name: name}
			partition.Nodes.Configured = nodes
			answer.Partitions = append(answer.Partitions, partition)
		}
	case call == "POST nodes/":
		return c.update(r)
	case strings.HasPrefix(call, "DELETE node/"):
		return c.delete(strings.TrimPrefix(path, "node/"))
	default:
		return errors.New("the stand-in lacks " + call)
	}
	return nil
}

func (c *Cluster) listNodes() []wireNode {
	nodes, running := []wireNode{}, c.nodesWith("RUNNING")
	for _, name := range slices.Sorted(maps.Keys(c.nodes)) {
		node := c.nodes[name]
		wire := wireNode{
			Name: name, State: []string{"IDLE", "DYNAMIC_NORM"}, Reason: node.Reason, Comment: node.Comment, Topology: node.Topology,
			Features: node.Features, GRES: node.GRES, CPUs: CPUs, RealMemory: MemoryMiB,
			Partitions: slices.Sorted(maps.Keys(c.Partitions)), LastBusy: number{Set: true, Number: max(0, node.LastBusy.Unix())},
		}
		if node.Down {
			wire.State[0] = "DOWN"
		} else if running[name] {
			wire.State[0], wire.AllocCPUs = "ALLOCATED", CPUs
		}
		if node.Drain {
			wire.State = append(wire.State, "DRAIN")
		}
		if node.NotResponding {
			wire.State = append(wire.State, "NOT_RESPONDING")
		}
		nodes = append(nodes, wire)
	}
	return nodes
}

// update stops at the first unknown node, as slurmctld does.
func (c *Cluster) update(r *http.Request) error {
	var update struct {
		Names    []string `json:"name"`
		State    []string `json:"state"`
		Reason   *string  `json:"reason"`
		Comment  *string  `json:"comment"`
		Topology *string  `json:"topology_str"`
	}
	if err := json.NewDecoder(r.Body).Decode(&update); err != nil {
		return err
	}
	if update.Topology != nil && *update.Topology == RefusedTopology {
		return errors.New("requested topology configuration is not available")
	}
	for _, name := range update.Names {
		node := c.nodes[name]
		if node == nil {
			return errors.New("invalid node name specified")
		}
		for field, value := range map[*string]*string{&node.Reason: update.Reason, &node.Comment: update.Comment, &node.Topology: update.Topology} {
			if value != nil {
				*field = *value
			}
		}
		switch strings.Join(update.State, "+") {
		case "DRAIN":
			node.Drain = true
		case "UNDRAIN":
			node.Drain = false
		case "RESUME":
			node.Drain, node.Down = false, false
		default:
			continue
		}
		if !node.Drain && !node.Down {
			node.Reason = ""
		}
	}
	return nil
}

// delete takes one name: slurmrestd fails a list in the path.
func (c *Cluster) delete(name string) error {
	if c.nodes[name] == nil || c.nodesWith("RUNNING")[name] {
		return errors.New("node " + name + " is unknown or busy")
	}
	delete(c.nodes, name)
	return nil
}
