package plan

import (
	"testing"

	"github.com/stretchr/testify/require"

	"quintet.dev/shared/fault"
	"quintet.dev/slurm-operator/internal/slurm"
)

// The model checks the safety rules at every step; this adds that the set converges once it is left alone.
func TestChaosRandomHistoriesLoseNoJobAndConverge(t *testing.T) {
	seeds := uint64(400)
	if fault.Thorough() {
		seeds = 50_000
	}
	var seed uint64
	t.Cleanup(func() { t.Logf("%d of %d seeds passed", seed, seeds) })
	for ; seed < seeds; seed++ {
		runHistory(newModel(t, seed))
	}
}

func runHistory(m *model) {
	for range 150 {
		for range m.random.IntN(3) {
			m.disturb()
		}
		m.advance(false)
		m.pass(true)
	}
	m.calmDown()
	for range 150 {
		m.advance(true)
		m.poll()
		m.pass(false)
	}
	require.False(m.t, m.pass(false), "the operator still writes")

	plan, _ := m.decide(true)
	require.Len(m.t, m.workers, plan.Desired)
	for _, w := range m.workers {
		record := m.records[w.SlurmName]
		require.True(m.t, w.Ready && w.Current && w.DaemonSet == m.set.DaemonSet && w.Marks.Cause == "", "%+v", w)
		require.Equal(m.t, w.Marks.UserCordon, record.State.Any(slurm.Drain), "%+v has %+v", w, record)
		require.Equal(m.t, w.Name, record.Placement.PodName)
		require.Equal(m.t, m.set.Shape, record.Placement.Shape)
	}
	for name, record := range m.records {
		require.True(m.t, m.running(name) != nil || !m.set.Owns(record), "the record %+v is left behind", record)
	}
}

// calmDown ends every fault, but leaves the users' cordons.
func (m *model) calmDown() {
	m.away, m.set.Hold = false, false
	if m.broken {
		m.revision, m.broken = m.revision+1, false
	}
	for name, host := range m.hosts {
		host.Cordon = ""
		m.hosts[name] = host
	}
	for name, record := range m.records {
		if endJobs(record); m.adminDrains[name] {
			m.resume(record)
		}
	}
}

func TestATopologyIsNotForgottenOnAnOldView(t *testing.T) {
	snapshot := Snapshot{
		Set:   Set{Replicas: 1},
		Pods:  []*Pod{{Name: "a", SlurmName: "a", Scheduled: true, Current: true, Marks: Marks{Topology: "switches:s2"}}},
		Slurm: &slurm.View{SetsTopology: true, Nodes: map[string]*slurm.Node{"a": {Name: "a"}}},
	}
	plan := Decide(snapshot)
	require.True(t, plan.NeedsFresh)
	require.Empty(t, plan.Mark)

	snapshot.Fresh, snapshot.Slurm.Nodes["a"].Topology = true, "switches:s2"
	require.Equal(t, map[string][]string{"": {"a"}}, Decide(snapshot).Topology)
}
