package slurm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"quintet.dev/shared/outside"
)

// Limits on a reply. Lists are decoded item by item, so memory grows with what is kept of them.
const (
	maxItemBytes  = 4 << 20
	maxJobs       = 1_000_000
	maxPartitions = 1000
	// Two views are held at once, and the chart allows the process 1 GiB.
	maxKeptBytes = 128 << 20
)

// kept sums the texts that stay in memory from one list. The number of items is no bound on that,
// since a host list of a few bytes can stand for thousands of names.
type kept int

func (k *kept) add(lists ...[]string) error {
	const headerBytes = 16
	for _, texts := range lists {
		for _, text := range texts {
			*k += kept(headerBytes + len(text))
		}
	}
	if *k > maxKeptBytes {
		return fmt.Errorf("the list's names and texts come to more than %d MiB", maxKeptBytes>>20)
	}
	return nil
}

// number is Slurm's {set, infinite, number}. Some fields are bare numbers in some versions.
type number struct {
	Set      bool  `json:"set"`
	Infinite bool  `json:"infinite"`
	Number   int64 `json:"number"`
}

func (n *number) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		n.Set = string(data) != "null"
		return json.Unmarshal(data, &n.Number)
	}
	type plain number
	return json.Unmarshal(data, (*plain)(n))
}

type wireNode struct {
	Name              string   `json:"name"`
	State             []string `json:"state"`
	Reason            string   `json:"reason"`
	ReasonChangedAt   number   `json:"reason_changed_at"`
	Comment           string   `json:"comment"`
	Topology          string   `json:"topology"`
	Features          []string `json:"features"`
	Partitions        []string `json:"partitions"`
	EffectiveCPUs     int64    `json:"effective_cpus"`
	AllocCPUs         int64    `json:"alloc_cpus"`
	RealMemory        int64    `json:"real_memory"`
	SpecializedMemory int64    `json:"specialized_memory"`
	AllocMemory       int64    `json:"alloc_memory"`
	GRES              string   `json:"gres"`
	GRESUsed          string   `json:"gres_used"`
	LastBusy          number   `json:"last_busy"`
}

func (w wireNode) node() (*Node, error) {
	if w.Name == "" || len(w.State) == 0 {
		return nil, errors.New("a node has no name or no state")
	}
	return &Node{
		Name: w.Name, State: ParseState(w.State...), Reason: w.Reason, ReasonAt: time.Unix(w.ReasonChangedAt.Number, 0), Features: w.Features,
		Placement: parsePlacement(w.Comment), Topology: w.Topology, Partitions: w.Partitions,
		CPUs: w.EffectiveCPUs, UsedCPUs: w.AllocCPUs, MemoryMiB: w.RealMemory - w.SpecializedMemory, UsedMemoryMiB: w.AllocMemory,
		GRES: ParseGRES(w.GRES), UsedGRES: ParseGRES(w.GRESUsed), LastBusy: time.Unix(w.LastBusy.Number, 0),
	}, nil
}

type wireJob struct {
	ID        uint32   `json:"job_id"`
	State     []string `json:"job_state"`
	Partition string   `json:"partition"`
	Nodes     string   `json:"nodes"`
	StartTime number   `json:"start_time"`
	TimeLimit number   `json:"time_limit"`
	ArrayID   number   `json:"array_job_id"`
	wireDemand
}

func (w wireJob) job() (job Job, err error) {
	job = Job{ID: w.ID, Phase: Finished, ArrayID: uint32(w.ArrayID.Number), Partitions: strings.Split(w.Partition, ",")}
	switch {
	case slices.Contains(w.State, "PENDING"):
		job.Phase, job.Demand = Pending, w.demand()
	case slices.Contains(w.State, "COMPLETING"):
		// Each node reports on its own whether it is done with the job.
		job.Phase = Holding
	case slices.Contains(w.State, "RUNNING") || slices.Contains(w.State, "SUSPENDED"):
		job.Phase, job.Deadline = Holding, Forever
		if w.TimeLimit.Set && !w.TimeLimit.Infinite && w.TimeLimit.Number < 100*365*24*60 && slices.Contains(w.State, "RUNNING") {
			job.Deadline = time.Unix(w.StartTime.Number+60*w.TimeLimit.Number, 0).UTC()
		}
		job.Nodes, err = ExpandHostlist(w.Nodes)
	}
	return job, err
}

type wirePartition struct {
	Name  string `json:"name"`
	Nodes struct {
		Configured string `json:"configured"`
	} `json:"nodes"`
}

// envelope is what every reply has beside its list.
type envelope struct {
	Meta struct {
		Slurm struct {
			Release string `json:"release"`
		} `json:"slurm"`
	}
	Errors []struct {
		Description string `json:"description"`
		Error       string `json:"error"`
	}
	sawList bool
}

// err matters because slurmrestd reports some failures with status 200.
func (e envelope) err() error {
	if len(e.Errors) == 0 {
		return nil
	}
	first := e.Errors[0]
	return fmt.Errorf("%.200s (%.200s)", cmp.Or(first.Error, "error"), first.Description)
}

// list says how to consume the list in a reply.
type list struct {
	key     string
	limit   int
	consume func(*json.Decoder) error
}

func decodeReply(body io.Reader, items list) (reply envelope, err error) {
	decoder := outside.NewDecoder(body, maxItemBytes)
	if token, err := decoder.Token(); err != nil || token != json.Delim('{') {
		return reply, errors.Join(errors.New("the reply is no JSON object"), err)
	}
	for err == nil && decoder.More() {
		var key json.Token
		if key, err = decoder.Token(); err != nil {
			break
		}
		switch {
		case key == "meta":
			err = decoder.Decode(&reply.Meta)
		case key == "errors":
			err = decoder.Decode(&reply.Errors)
		case key == items.key && items.consume != nil && !reply.sawList:
			reply.sawList, err = true, decoder.List(items.key, items.limit, items.consume)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
	}
	if err == nil {
		_, err = decoder.Token()
	}
	return reply, err
}
