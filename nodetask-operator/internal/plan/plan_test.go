package plan

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
)

func TestValidateNamesTheFault(t *testing.T) {
	one := Names{"a": "192.0.2.1"}
	login := v1beta1.Login{Machines: []v1beta1.Address{"192.0.2.1"}}
	for want, spec := range map[string]v1beta1.NodeTaskSpec{
		"two names, a and b":  {NodeNamesOverride: Names{"a": "192.0.2.1", "b": "192.0.2.1"}},
		"different addresses": {NodeNamesOverride: one, TargetMachines: []string{"192.0.2.2"}},
		"no IPv4 address":     {NodeNamesOverride: Names{"a": "192.0.2.010"}},
		"no Node name":        {NodeNamesOverride: Names{"a..b": "192.0.2.1"}},
		"no key for a label":  {NodeNamesOverride: one, NodeLabels: map[string]v1beta1.LabelValue{"a b": ""}},
		"holds the run id":    {NodeNamesOverride: one, NodeLabels: map[string]v1beta1.LabelValue{v1beta1.LabelRun: ""}},
		"logins[1]":           {NodeNamesOverride: one, Logins: []v1beta1.Login{login, login}},
	} {
		_, err := Validate(spec, Roster(spec.NodeNamesOverride))
		assert.ErrorContains(t, err, want)
	}
}

func TestChosenNamesAvoidNodesAndEachOther(t *testing.T) {
	suffixes := []string{"taken", "a", "a", "b"}
	names := ChooseNames(v1beta1.NodeTaskSpec{NodeNamePrefix: "n", TargetMachines: []string{"192.0.2.1", "192.0.2.2", "192.0.2.1"}}, func() (next string) {
		next, suffixes = suffixes[0], suffixes[1:]
		return next
	}, func(name string) bool { return name == "n-taken" })
	assert.Equal(t, Names{"n-a": "192.0.2.1", "n-b": "192.0.2.2"}, names)
}

func node(name, address, machineID string, ready bool) corev1.Node {
	made := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}, Status: corev1.NodeStatus{
		Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}}, NodeInfo: corev1.NodeSystemInfo{MachineID: machineID},
	}}
	if ready {
		made.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	}
	return made
}

func TestAReimagedMachineTakesItsNameOnceTheNodeIsNotReady(t *testing.T) {
	decide := func(ready bool) Decision {
		return Decide(Snapshot{
			RunID: "run", Reinstall: true, Parallelism: 1, Machines: []Machine{{"a", "192.0.2.1"}},
			Nodes:   IndexNodes([]corev1.Node{node("a", "192.0.2.1", "old", ready)}),
			Reports: exchange.Reports{"192.0.2.1": {Step: v1beta1.StepQueued, Facts: exchange.Facts{MachineID: "new"}}},
		})[0]
	}
	assert.Equal(t, v1beta1.ReasonNameClash, decide(true).Obstacle.Reason)
	assert.Equal(t, exchange.PermitReset, decide(false).Permit)
	assert.Len(t, decide(false).Drain, 1)
}

func randomSnapshot(random *rand.Rand) Snapshot {
	const size = 4
	chance := func(oneIn int) bool { return random.IntN(oneIn) == 0 }
	some := func(format string) string { return fmt.Sprintf(format, random.IntN(size+1)) }
	s := Snapshot{
		RunID: "run", Reinstall: chance(2), ProxyNode: some("n%d"), Parallelism: 1 + random.IntN(2), Halted: chance(8),
		Progress: Progress{}, Reports: exchange.Reports{}, Locks: map[string]string{some("a%d"): "other"},
	}
	var nodes []corev1.Node
	for i := range size {
		machine := Machine{fmt.Sprint("n", i), fmt.Sprint("a", i)}
		s.Machines = append(s.Machines, machine)
		s.Progress[machine.Address] = []Mark{"", "", "", Held, Reset, Done}[random.IntN(6)]
		s.Reports[machine.Address] = exchange.Report{
			Step: []v1beta1.Step{v1beta1.StepChecking, v1beta1.StepQueued, v1beta1.StepQueued}[random.IntN(3)],
			Facts: exchange.Facts{
				MachineID: some("id%d"), ControlPlane: chance(10), Joined: chance(2), ThisCluster: chance(2), NodeName: some("n%d"), WasReset: chance(6),
			},
		}
		if made := node(machine.Name, some("a%d"), some("id%d"), chance(2)); chance(2) {
			if chance(4) {
				made.Labels["node-role.kubernetes.io/control-plane"] = ""
			}
			nodes = append(nodes, made)
		}
	}
	s.Nodes = IndexNodes(nodes)
	return s
}

func TestNoSnapshotAllowsAnUnsafeStep(t *testing.T) {
	random, resets := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		s := randomSnapshot(random)
		held, started := 0, 0
		for _, d := range Decide(s) {
			was, report := s.Progress[d.Address], s.Reports[d.Address]
			if was.Holds() {
				held++
			} else if d.Mark == Held {
				started++
				require.Empty(t, s.Locks[d.Address])
			}
			require.False(t, was == Done && (d.Visit || d.Mark != Done))
			require.False(t, was == Reset && d.Mark != Reset)
			require.False(t, d.Permit != "" && (s.Halted || !d.Mark.Holds() || report.Facts.ControlPlane))
			require.False(t, slices.ContainsFunc(d.Drain, func(n *corev1.Node) bool { return isControlPlane(n) || n.Name == s.ProxyNode }))
			if d.Permit == exchange.PermitReset {
				resets++
				require.True(t, s.Reinstall && was != Reset && !report.Facts.WasReset && report.PassedChecks())
			}
			require.False(t, d.Permit == exchange.PermitJoin && report.Facts.Joined && !report.Facts.IsMember(d.Name))
		}
		require.False(t, s.Reinstall && started > 0 && held+started > s.Parallelism)
	}
	assert.Greater(t, resets, 1000)
}

func TestMachinesThatSuperEdgeFinishedAreDone(t *testing.T) {
	task := &v1beta1.NodeTask{Spec: v1beta1.NodeTaskSpec{NodeNamesOverride: Names{"finished": "192.0.2.1", "outstanding": "192.0.2.2"}}}
	require.NoError(t, json.Unmarshal([]byte(`{"nodeStatus": {"outstanding": "192.0.2.2"}}`), &task.Status))
	progress, err := ReadProgress(task)
	require.NoError(t, err)
	assert.Equal(t, Progress{"192.0.2.1": Done}, progress)
}
