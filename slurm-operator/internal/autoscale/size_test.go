package autoscale

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quintet.dev/slurm-operator/internal/slurm"
)

var (
	now     = time.Unix(1_800_000_000, 0)
	longAgo = now.Add(-time.Hour)
)

func newPool(most int) Pool {
	return Pool{Max: most, IdleTimeout: time.Minute, Offer: Offer{
		Resources: Resources{CPUs: 8, MemoryMiB: 1000, GRES: slurm.GRES{"gpu": 2}}, Features: []string{"a", "b"}, Partitions: []string{"all"},
	}}
}

// job fills in what Slurm would for a demand that leaves it out.
func job(id uint32, demand slurm.Demand) slurm.Job {
	demand.Copies, demand.MinNodes, demand.CPUsPerTask = max(1, demand.Copies), max(1, demand.MinNodes), max(1, demand.CPUsPerTask)
	demand.CPUsPerNode = max(demand.CPUsPerNode, demand.CPUsPerTask)
	demand.CPUs = max(demand.CPUs, demand.MinNodes*demand.CPUsPerNode)
	return slurm.Job{ID: id, ArrayID: id, Partitions: []string{"all"}, Demand: &demand}
}

// addWorker gives a pool a registered worker that has been as it is for long.
func addWorker(pool *Pool, view *slurm.View, usedCPUs int64) *slurm.Node {
	node := &slurm.Node{
		Name: fmt.Sprint("n", len(view.Nodes)), State: slurm.Idle, LastBusy: longAgo, UsedCPUs: usedCPUs,
		CPUs: pool.Offer.CPUs, MemoryMiB: pool.Offer.MemoryMiB, GRES: pool.Offer.GRES, Features: pool.Offer.Features, Partitions: pool.Offer.Partitions,
	}
	if usedCPUs > 0 {
		node.State = slurm.Mixed
	}
	view.Nodes[node.Name] = node
	pool.Workers, pool.Size = append(pool.Workers, Worker{Name: node.Name, Since: longAgo, Started: true}), pool.Size+1
	return node
}

func TestScaleOutFromZero(t *testing.T) {
	for name, test := range map[string]struct {
		demand slurm.Demand
		want   int
	}{
		"nodes":                       {slurm.Demand{MinNodes: 3}, 3},
		"CPUs":                        {slurm.Demand{CPUs: 17, MemoryPerNode: 1}, 3},
		"tasks that are not split":    {slurm.Demand{CPUs: 15, CPUsPerTask: 5, MemoryPerNode: 1}, 3},
		"memory per CPU":              {slurm.Demand{CPUs: 8, MemoryPerCPU: 500}, 4},
		"GPUs per job":                {slurm.Demand{GRES: slurm.GRES{"gpu": 5}, MemoryPerNode: 1}, 3},
		"an array that packs":         {slurm.Demand{Copies: 20, MemoryPerNode: 1}, 3},
		"an array bound by memory":    {slurm.Demand{Copies: 6, MemoryPerNode: 400}, 3},
		"an array bound by GPUs":      {slurm.Demand{Copies: 6, MemoryPerNode: 1, GRESPerNode: slurm.GRES{"gpu": 1}}, 3},
		"an array that takes it all":  {slurm.Demand{Copies: 4}, 4},
		"an exclusive array":          {slurm.Demand{Copies: 4, MemoryPerNode: 1, Exclusive: true}, 4},
		"a throttled array":           {slurm.Demand{Copies: 100, MaxRunning: 2}, 2},
		"an array beyond the maximum": {slurm.Demand{Copies: 1_000_000}, 10},
		"features that it has":        {slurm.Demand{Features: "(c|a)&b"}, 1},
		"a feature that it lacks":     {slurm.Demand{Features: "a&c"}, 0},
		"too many nodes":              {slurm.Demand{MinNodes: 11}, 0},
		"too many CPUs on one node":   {slurm.Demand{CPUs: 9, MaxNodes: 1}, 0},
		"too much memory":             {slurm.Demand{MemoryPerNode: 1001}, 0},
		"another kind of GPU":         {slurm.Demand{GRESPerNode: slurm.GRES{"gpu": 1, "gpu:h100": 1}}, 0},
		"a start time to come":        {slurm.Demand{Eligible: now.Add(time.Hour)}, 0},
	} {
		decision := Size(now, []Pool{newPool(10)}, &slurm.View{Jobs: []slurm.Job{job(7, test.demand)}})[0]
		assert.Equal(t, test.want, decision.Size, name)
		assert.Equal(t, test.want > 0, slices.Equal([]uint32{7}, decision.For), name)
	}
}

func TestIdleAndStartingWorkersCountButDrainedOnesDoNot(t *testing.T) {
	pool, view := newPool(10), &slurm.View{Nodes: map[string]*slurm.Node{}, Jobs: []slurm.Job{job(1, slurm.Demand{MinNodes: 4, Exclusive: true})}}
	addWorker(&pool, view, 0)
	addWorker(&pool, view, 1)
	drained := addWorker(&pool, view, 0)
	drained.State, drained.Reason = slurm.Idle|slurm.Drain, "fan"
	pool.Size++
	assert.Equal(t, 6, Size(now, []Pool{pool}, view)[0].Size)
}

func TestAJobThatMustWaitGetsEnoughWorkersToRunLater(t *testing.T) {
	pool, view := newPool(4), &slurm.View{Nodes: map[string]*slurm.Node{}, Jobs: []slurm.Job{job(1, slurm.Demand{MinNodes: 3, Exclusive: true})}}
	addWorker(&pool, view, 8)
	addWorker(&pool, view, 8)
	assert.Equal(t, Decision{Size: 3, For: []uint32{1}, Capped: []uint32{1}}, Size(now, []Pool{pool}, view)[0])
	addWorker(&pool, view, 0)
	assert.Equal(t, Decision{Size: 3, Capped: []uint32{1}}, Size(now, []Pool{pool}, view)[0])
}

func TestOnlyWorkersIdleForTheTimeoutGo(t *testing.T) {
	pool, view := newPool(10), &slurm.View{Nodes: map[string]*slurm.Node{}}
	addWorker(&pool, view, 0)
	addWorker(&pool, view, 0)
	addWorker(&pool, view, 1)
	addWorker(&pool, view, 0).LastBusy = now.Add(-time.Second)
	addWorker(&pool, view, 0).Jobs = []uint32{9}
	recheck := now.Add(59 * time.Second)
	assert.Equal(t, Decision{Size: 3, Idle: []string{"n1", "n0"}, Recheck: recheck}, Size(now, []Pool{pool}, view)[0])
	assert.Equal(t, Decision{Size: 5}, Size(now, []Pool{pool}, &slurm.View{Err: errors.New("away")})[0])
	pool.Min = 4
	assert.Equal(t, Decision{Size: 4, Idle: []string{"n1"}, Recheck: recheck}, Size(now, []Pool{pool}, view)[0])
}

func TestWorkersThatCannotRunAJobAreMadeUpFor(t *testing.T) {
	for name, spoil := range map[string]func(*Pool, *slurm.Node, *slurm.Demand){
		"dead": func(_ *Pool, node *slurm.Node, _ *slurm.Demand) { node.State = slurm.Down | slurm.NotResponding },
		"leaving": func(pool *Pool, node *slurm.Node, demand *slurm.Demand) {
			pool.Workers, pool.Size, pool.Leaving, demand.MinNodes = nil, 0, []string{node.Name}, 2
		},
		"excluded": func(_ *Pool, node *slurm.Node, demand *slurm.Demand) { demand.Excluded = []string{node.Name} },
		"stuck": func(pool *Pool, node *slurm.Node, _ *slurm.Demand) {
			pool.Workers, pool.Stuck, node.State = nil, 1, slurm.Down
		},
	} {
		pool, view := newPool(10), &slurm.View{Nodes: map[string]*slurm.Node{}, Jobs: []slurm.Job{job(1, slurm.Demand{})}}
		spoil(&pool, addWorker(&pool, view, 0), view.Jobs[0].Demand)
		assert.Equal(t, 2, Size(now, []Pool{pool}, view)[0].Size, name)
	}
}

func TestAPoolWhoseWorkersFailAsTheyStartStopsGrowing(t *testing.T) {
	pool, view := newPool(100), &slurm.View{Nodes: map[string]*slurm.Node{}, Jobs: []slurm.Job{job(1, slurm.Demand{})}}
	for pool.Size < Size(now, []Pool{pool}, view)[0].Size {
		node := addWorker(&pool, view, 0)
		node.State, node.Reason, node.ReasonAt = slurm.Idle|slurm.Drain, "health check failed", longAgo
	}
	assert.Equal(t, Decision{Size: 3, Capped: []uint32{1}, Failing: []string{"n0", "n1", "n2"}}, Size(now, []Pool{pool}, view)[0])
}

func TestPlacesThatNeverGotAPodGoOnceNoJobWantsThem(t *testing.T) {
	pool := newPool(10)
	pool.Size, pool.ShortSince = 4, longAgo
	assert.Equal(t, 4, Size(now, []Pool{pool}, &slurm.View{Jobs: []slurm.Job{job(1, slurm.Demand{})}})[0].Size)
	assert.Equal(t, 4, Size(longAgo, []Pool{pool}, &slurm.View{})[0].Size)
	assert.Equal(t, 0, Size(now, []Pool{pool}, &slurm.View{})[0].Size)
}

func TestTheFirstPoolThatFitsGrows(t *testing.T) {
	pools := []Pool{newPool(5), newPool(1), newPool(5), newPool(5)}
	pools[0].Frozen = true
	decisions := Size(now, pools, &slurm.View{Jobs: []slurm.Job{job(1, slurm.Demand{}), job(2, slurm.Demand{MinNodes: 2})}})
	assert.Equal(t, []Decision{{}, {Size: 1, For: []uint32{1}}, {Size: 2, For: []uint32{2}}, {}}, decisions)
}

func randomCluster(random *rand.Rand) ([]Pool, *slurm.View) {
	view, pools := &slurm.View{Nodes: map[string]*slurm.Node{}}, []Pool{newPool(1 + random.IntN(8)), newPool(1 + random.IntN(8))}
	pools[1].Offer.CPUs = 8 << random.IntN(2)
	for i := range pools {
		pools[i].Min = random.IntN(2)
		for range random.IntN(pools[i].Max + 1) {
			node := addWorker(&pools[i], view, random.Int64N(3)*4)
			if node.LastBusy = now.Add(-time.Duration(random.IntN(120)) * time.Second); random.IntN(6) == 0 {
				node.State, node.Reason = node.State|slurm.Drain, "fan"
			}
		}
	}
	for id := range random.Uint32N(6) {
		view.Jobs = append(view.Jobs, job(id+1, slurm.Demand{
			Copies: random.Int64N(4), MinNodes: random.Int64N(4), CPUs: random.Int64N(20), MemoryPerNode: random.Int64N(4) * 400,
			GRESPerNode: slurm.GRES{"gpu": random.Int64N(3)}, Exclusive: random.IntN(4) == 0, Priority: random.Int64N(3),
		}))
	}
	return pools, view
}

// follow carries out decisions, with new workers registered at once. It reports which way each pool moved.
func follow(t *testing.T, pools []Pool, view *slurm.View, at time.Time) (grew, shrank bool) {
	for i, decision := range Size(at, pools, view) {
		pool := &pools[i]
		require.True(t, pool.Min <= decision.Size && decision.Size <= pool.Max)
		require.Equal(t, max(0, pool.Size-decision.Size), len(decision.Idle))
		for _, name := range decision.Idle {
			require.False(t, view.Nodes[name].Busy() || at.Sub(view.Nodes[name].LastBusy) < pool.IdleTimeout, "%s is not idle", name)
			view.Nodes[name].State = slurm.Down
			pool.Workers, pool.Size, shrank = slices.DeleteFunc(pool.Workers, func(w Worker) bool { return w.Name == name }), pool.Size-1, true
		}
		for pool.Size < decision.Size {
			addWorker(pool, view, 0).LastBusy, grew = at, true
		}
	}
	return grew, shrank
}

func TestRandomQueuesStayInBoundsAndDoNotFlap(t *testing.T) {
	for seed := range uint64(5000) {
		pools, view := randomCluster(rand.New(rand.NewPCG(seed, 0)))
		at := now
		for range 8 {
			follow(t, pools, view, at)
			at = at.Add(2 * time.Minute)
		}
		grew, shrank := follow(t, pools, view, at)
		require.False(t, grew || shrank, "seed %d: the sizes still change under a queue that does not", seed)

		view.Jobs = nil
		grew, _ = follow(t, pools, view, at)
		require.False(t, grew, "seed %d: a pool grows without a job", seed)
	}
}

func FuzzAnyConstraintHasAnAnswer(f *testing.F) {
	f.Add("[a*1&(b|c)*2]")
	f.Add(")|*")
	f.Fuzz(func(t *testing.T, constraint string) {
		if satisfies(nil, constraint) {
			assert.True(t, satisfies([]string{"a"}, constraint), "one more feature cannot hurt")
		}
	})
}
