// Package autoscale sizes NodeSets by Slurm's queue. Size is a pure function: it packs the
// pending jobs onto the nodes that exist or are starting, and adds workers for those left over.
package autoscale

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"quintet.dev/slurm-operator/internal/slurm"
)

// maxPlacements bounds the work of one decision. Jobs beyond it count once those before them have started.
const maxPlacements = 10_000

// A pool stops growing when maxFailing of its workers were taken out of service within failingWithin of their start.
const (
	maxFailing    = 3
	failingWithin = 2 * time.Minute
)

// Pool is an autoscaled NodeSet.
type Pool struct {
	Min, Max    int
	IdleTimeout time.Duration
	// Size is the number of workers decided on last.
	Size int
	// Frozen says that it can make no workers now.
	Frozen bool
	// Offer is what a new worker brings.
	Offer   Offer
	Workers []Worker
	// Leaving names the workers that are on their way out, which the view may not show yet.
	Leaving []string
	// Stuck counts the pods that should have ended long ago, and hold their replacements up.
	Stuck int
	// ShortSince is since when it has had fewer Workers than its Size, or zero.
	ShortSince time.Time
}

// Worker is a pod that the pool means to keep.
type Worker struct {
	// Name is its name in Slurm.
	Name string
	// Since is when it was made, or became ready.
	Since time.Time
	// Cordoned says that a user, or its Node, keeps it out of service.
	Cordoned bool
	// Started says that its record is about this pod, not an earlier one.
	Started bool
}

// Decision is the size of one pool.
type Decision struct {
	Size int
	// For holds the jobs for which it grows.
	For []uint32
	// Idle names the workers by which it shrinks.
	Idle []string
	// Capped holds the jobs that wait because the pool is at its maximum, and Unfit those of
	// its partitions that no pool can ever run.
	Capped, Unfit []uint32
	// Failing names the workers that Slurm took out of service as they started, if so many that the pool stops growing.
	Failing []string
	// Recheck is when the decision changes with time alone, or zero.
	Recheck time.Time
}

// SameInput reports whether two views lead to the same decisions.
func SameInput(a, b *slurm.View) bool {
	return slurm.SameLoad(a, b) && reflect.DeepEqual(a.Partitions, b.Partitions) &&
		slices.EqualFunc(a.Jobs, b.Jobs, func(x, y slurm.Job) bool {
			return x.ID == y.ID && x.Phase == y.Phase && reflect.DeepEqual(x.Demand, y.Demand)
		})
}

type sizing struct {
	now       time.Time
	view      *slurm.View
	pools     []Pool
	decisions []Decision
	// bins are the nodes with room left, those of new workers last.
	bins []*bin
	// wanted names the nodes that a pending job is counting on.
	wanted map[string]bool
	// unusable counts each pool's workers that someone has taken out of service.
	unusable []int
}

// Size decides for all of a cluster's pools at once, so that only the first that fits grows for a job.
func Size(now time.Time, pools []Pool, view *slurm.View) []Decision {
	s := &sizing{
		now: now, view: view, pools: pools, decisions: make([]Decision, len(pools)),
		wanted: map[string]bool{}, unusable: make([]int, len(pools)),
	}
	for i, pool := range pools {
		s.decisions[i].Size = min(max(pool.Size, pool.Min), pool.Max)
	}
	if !view.Known() {
		return s.decisions
	}
	s.gatherBins()
	placements := 0
	for _, job := range s.queue() {
		for left := s.copies(job); left > 0 && placements < maxPlacements; left-- {
			if placements++; !s.place(job) {
				break
			}
		}
	}
	for i := range pools {
		s.shrink(i)
	}
	return s.decisions
}

func usable(node *slurm.Node) bool {
	return !node.State.Any(slurm.Down | slurm.Drain | slurm.Fail | slurm.Future | slurm.InvalidReg | slurm.Maintenance | slurm.Reserved)
}

func (s *sizing) gatherBins() {
	nodes := maps.Clone(s.view.Nodes)
	for _, pool := range s.pools {
		for _, name := range pool.Leaving {
			delete(nodes, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		if node := nodes[name]; usable(node) {
			s.bins = append(s.bins, binOf(node))
		}
	}
	// Busy nodes fill up first, so that idle ones can reach their timeout.
	slices.SortStableFunc(s.bins, func(a, b *bin) int { return cmp.Compare(b.CPUs-b.free.CPUs, a.CPUs-a.free.CPUs) })
	for i := range s.pools {
		s.gatherStarting(i)
	}
}

// gatherStarting adds a bin for each of a pool's places whose worker will take jobs without anyone's help.
func (s *sizing) gatherStarting(i int) {
	pool, serving := s.pools[i], 0
	var names, failing []string
	s.unusable[i] = pool.Stuck
	for _, worker := range pool.Workers {
		switch node := s.view.Nodes[worker.Name]; {
		case node != nil && usable(node):
			serving++
		case node != nil && outOfService(node, worker):
			s.unusable[i]++
			if node.ForeignReason() && node.ReasonAt.Sub(worker.Since).Abs() < failingWithin {
				failing = append(failing, worker.Name)
			}
		default:
			names = append(names, worker.Name)
		}
	}
	if len(failing) >= maxFailing {
		s.decisions[i].Failing = failing
	}
	for n := range s.decisions[i].Size - serving - s.unusable[i] {
		next := newBin(pool.Offer)
		if next.name = placeName(i); n < len(names) {
			next.name = names[n]
		}
		s.bins = append(s.bins, next)
	}
}

func outOfService(node *slurm.Node, worker Worker) bool {
	return node.ForeignReason() || node.Busy() || node.State.Any(slurm.Reserved|slurm.Maintenance) || worker.Cordoned || (worker.Started && node.Dead())
}

// placeName stands for all of a pool's places that have no pod. No node can have such a name.
func placeName(pool int) string { return " " + strconv.Itoa(pool) }

// queue returns the jobs that could start now, in the order in which Slurm tries them.
func (s *sizing) queue() (jobs []slurm.Job) {
	for _, job := range s.view.Jobs {
		switch {
		case job.Demand == nil:
		case job.Demand.Eligible.After(s.now):
			for i := range s.decisions {
				s.recheck(i, job.Demand.Eligible)
			}
		default:
			jobs = append(jobs, job)
		}
	}
	slices.SortFunc(jobs, func(a, b slurm.Job) int {
		return cmp.Or(cmp.Compare(b.Demand.Priority, a.Demand.Priority), cmp.Compare(a.ID, b.ID))
	})
	return jobs
}

func (s *sizing) copies(job slurm.Job) int64 {
	allowed := job.Demand.MaxRunning
	if allowed == 0 {
		return job.Demand.Copies
	}
	for _, other := range s.view.Jobs {
		if other.ArrayID == job.ArrayID && other.Phase == slurm.Holding {
			allowed--
		}
	}
	return min(job.Demand.Copies, allowed)
}

// place finds room for one copy of a job, and reports whether there was any.
func (s *sizing) place(job slurm.Job) bool {
	for _, partition := range job.Partitions {
		if shares := spread(job.Demand, partition, s.bins, nil, 0); shares != nil {
			s.commit(shares)
			return true
		}
	}
	for i, pool := range s.pools {
		for _, partition := range job.Partitions {
			if shares := spread(job.Demand, partition, s.bins, &pool.Offer, s.room(i)); shares != nil {
				s.grow(i, job.ID, s.commit(shares))
				return true
			}
		}
	}
	s.leaveWaiting(job)
	return false
}

func (s *sizing) room(pool int) int {
	if s.pools[pool].Frozen || s.decisions[pool].Failing != nil {
		return 0
	}
	return s.pools[pool].Max - s.decisions[pool].Size
}

func (s *sizing) grow(pool int, job uint32, by int) {
	if decision := &s.decisions[pool]; by > 0 {
		decision.Size += by
		decision.For = appendOnce(decision.For, job)
	}
}

func appendOnce(jobs []uint32, job uint32) []uint32 {
	if len(jobs) > 0 && jobs[len(jobs)-1] == job {
		return jobs
	}
	return append(jobs, job)
}

// commit takes the shares out of their bins, and returns how many of those are new.
func (s *sizing) commit(shares []share) (added int) {
	for _, share := range shares {
		if share.isNew {
			s.bins = append(s.bins, share.bin)
			added++
		}
		share.take()
		s.wanted[share.bin.name] = true
	}
	s.bins = slices.DeleteFunc(s.bins, (*bin).full)
	return added
}

// leaveWaiting deals with a job that must wait for running ones. The first pool that could run it
// gets as many workers as it takes, or Slurm would pass it over for smaller jobs for ever.
func (s *sizing) leaveWaiting(job slurm.Job) {
	for i, pool := range s.pools {
		for _, partition := range job.Partitions {
			shares := spread(job.Demand, partition, nil, &pool.Offer, pool.Max)
			if shares == nil {
				continue
			}
			lacking := min(len(shares)+s.unusable[i]-s.decisions[i].Size, s.room(i))
			for range lacking {
				s.bins = append(s.bins, newBin(pool.Offer))
			}
			s.grow(i, job.ID, lacking)
			s.decisions[i].Capped = appendOnce(s.decisions[i].Capped, job.ID)
			return
		}
	}
	for i, pool := range s.pools {
		if slices.ContainsFunc(job.Partitions, func(partition string) bool { return slices.Contains(pool.Offer.Partitions, partition) }) {
			s.decisions[i].Unfit = appendOnce(s.decisions[i].Unfit, job.ID)
		}
	}
}

func (s *sizing) shrink(i int) {
	pool, decision := s.pools[i], &s.decisions[i]
	// A pool that jobs wait for would only grow again.
	if len(decision.For)+len(decision.Capped) > 0 {
		return
	}
	if timeout := pool.ShortSince.Add(pool.IdleTimeout); !pool.ShortSince.IsZero() && !s.wanted[placeName(i)] {
		if s.now.Before(timeout) {
			s.recheck(i, timeout)
		} else {
			decision.Size = max(pool.Min, min(decision.Size, len(pool.Workers)+pool.Stuck))
		}
	}
	// Workers above a lowered maximum go anyway, and idle ones are the first of those.
	excess := max(0, pool.Size-pool.Max)
	for _, worker := range slices.Backward(pool.Workers) {
		idleSince := worker.Since
		if node := s.view.Nodes[worker.Name]; node != nil {
			if node.Busy() || node.State.Any(slurm.Reserved) {
				continue
			}
			idleSince = slices.MaxFunc([]time.Time{idleSince, node.LastBusy}, time.Time.Compare)
		}
		switch timeout := idleSince.Add(pool.IdleTimeout); {
		case s.wanted[worker.Name]:
		case s.now.Before(timeout):
			s.recheck(i, timeout)
		case excess > 0:
			excess--
			decision.Idle = append(decision.Idle, worker.Name)
		case decision.Size > pool.Min:
			decision.Size--
			decision.Idle = append(decision.Idle, worker.Name)
		}
	}
}

func (s *sizing) recheck(pool int, when time.Time) {
	if decision := &s.decisions[pool]; decision.Recheck.IsZero() || when.Before(decision.Recheck) {
		decision.Recheck = when
	}
}
