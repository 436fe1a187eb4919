package slurm

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Demand is what a pending job asks for.
type Demand struct {
	Priority int64
	// Eligible is when it may start at the earliest.
	Eligible time.Time
	// Copies is the number of an array's tasks that are pending, and 1 for another job.
	// MaxRunning limits how many of the array's run at once, unless it is zero.
	Copies, MaxRunning int64

	// MaxNodes is zero for no limit.
	MinNodes, MaxNodes int64
	// CPUs and GRES are totals, and the others hold on each node.
	CPUs, CPUsPerNode, CPUsPerTask int64
	// With both zero, the job takes all of a node's memory.
	MemoryPerNode, MemoryPerCPU int64
	GRES, GRESPerNode           GRES
	Exclusive                   bool
	// Features is the expression given to --constraint.
	Features string
	// Excluded are the nodes given to --exclude.
	Excluded []string
}

// wantsNodes lists the reasons for waiting that more nodes can end.
var wantsNodes = []string{"None", "Resources", "Priority", "ReqNodeNotAvail", "NodeDown", "SchedDefer"}

type wireDemand struct {
	Reason        string   `json:"state_reason"`
	Hold          bool     `json:"hold"`
	Priority      number   `json:"priority"`
	Dependency    string   `json:"dependency"`
	Eligible      number   `json:"eligible_time"`
	Reservation   string   `json:"resv_name"`
	RequiredNodes string   `json:"required_nodes"`
	ExcludedNodes string   `json:"excluded_nodes"`
	ArrayTasks    string   `json:"array_task_string"`
	MaxRunning    number   `json:"array_max_tasks"`
	NodeCount     number   `json:"node_count"`
	MaxNodes      number   `json:"max_nodes"`
	CPUs          number   `json:"cpus"`
	Tasks         number   `json:"tasks"`
	CPUsPerNode   number   `json:"minimum_cpus_per_node"`
	CPUsPerTask   number   `json:"cpus_per_task"`
	MemoryPerNode number   `json:"memory_per_node"`
	MemoryPerCPU  number   `json:"memory_per_cpu"`
	PerJob        string   `json:"tres_per_job"`
	PerNode       string   `json:"tres_per_node"`
	PerSocket     string   `json:"tres_per_socket"`
	PerTask       string   `json:"tres_per_task"`
	Shared        []string `json:"shared"`
	Features      string   `json:"features"`
}

// demand is nil for a job that no new node would start. A reservation or --nodelist names nodes that exist.
func (w wireDemand) demand() *Demand {
	if w.Hold || w.Dependency != "" || w.Eligible.Number == 0 || w.Reservation != "" || w.RequiredNodes != "" || !slices.Contains(wantsNodes, w.Reason) {
		return nil
	}
	demand := &Demand{
		Priority: w.Priority.Number, Eligible: time.Unix(w.Eligible.Number, 0), Copies: countTasks(w.ArrayTasks), MaxRunning: w.MaxRunning.Number,
		MinNodes: max(1, w.NodeCount.Number), MaxNodes: w.MaxNodes.Number,
		CPUs: w.CPUs.Number, CPUsPerNode: max(1, w.CPUsPerNode.Number), CPUsPerTask: max(1, w.CPUsPerTask.Number),
		MemoryPerNode: w.MemoryPerNode.Number, MemoryPerCPU: w.MemoryPerCPU.Number,
		GRES: GRES{}, GRESPerNode: GRES{}, Exclusive: slices.Contains(w.Shared, "none"), Features: w.Features,
	}
	demand.Excluded, _ = ExpandHostlist(w.ExcludedNodes) // A list beyond all limits excludes nothing here, and Slurm has the last word.
	maps.Copy(demand.GRES, jobGRES(w.PerJob))
	maps.Copy(demand.GRESPerNode, jobGRES(w.PerNode+","+w.PerSocket))
	for name, count := range jobGRES(w.PerTask) {
		demand.GRES[name] = max(demand.GRES[name], count*max(1, w.Tasks.Number))
		demand.GRESPerNode[name] = max(demand.GRESPerNode[name], count)
	}
	return demand
}

// jobGRES leaves out the CPUs and licences, which share those fields.
func jobGRES(tres string) GRES {
	return ParseGRES(strings.Join(slices.DeleteFunc(strings.Split(tres, ","), func(item string) bool { return !strings.HasPrefix(item, "gres") }), ","))
}

// countTasks counts the indexes in "1-9:2,20%4". Slurm may cut a long list short, which only delays the rest.
func countTasks(indexes string) (count int64) {
	indexes, _, _ = strings.Cut(indexes, "%")
	for item := range strings.SplitSeq(indexes, ",") {
		item, stride, _ := strings.Cut(item, ":")
		from, to, _ := strings.Cut(item, "-")
		// What does not parse is 0, and then counts as one index.
		first, _ := strconv.ParseUint(from, 10, 31)
		last, _ := strconv.ParseUint(to, 10, 31)
		step, _ := strconv.ParseUint(stride, 10, 31)
		count += int64((max(first, last)-first)/max(1, step)) + 1
	}
	return count
}
