package nodeset_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/shared/fault"
	"quintet.dev/slurm-operator/internal/nodeset"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/slurm/slurmtest"
)

func TestChaosAnOldViewOfSlurmDeletesNothing(t *testing.T) {
	f := newFixture(t)
	f.run(1)
	f.Slurm.Edit("cpu-0", func(node *slurmtest.Node) { node.Drain, node.Reason = true, "fan" })
	f.Config.Pace = slurm.Pace{AtRest: time.Hour, Urgent: time.Hour}
	f.Start()
	await.Object(t, f.Client, f.set, func() error { return await.Equal(1, f.set.Status.SlurmDrain) })
	f.settled()

	f.Slurm.Edit("cpu-0", func(node *slurmtest.Node) { node.Drain, node.Reason = false, "" })
	f.job("cpu-0")
	f.edit(replicas(0))
	f.says(nodeset.ReasonDraining)
	f.settled()
}

func (f *fixture) startBehind(watches *fault.Watches) {
	run := f.Run()
	guard := run.Transport
	run.Transport = func(next http.RoundTripper) http.RoundTripper { return watches.Transport(guard(next)) }
	f.Operator = env.Start(f.T, run)
}

func TestChaosAStalePodCacheDoublesNothing(t *testing.T) {
	f, watches := newFixture(t), &fault.Watches{Resources: []string{"pods"}}
	f.startBehind(watches)
	f.set = f.NodeSet("cpu", 0, f.daemonSet)
	f.ready()
	watches.Hold()
	f.host("a")
	f.host("b")
	await.Until(t, "two workers", func() error { return await.Equal(true, f.Kubelet.Started() >= 2) })
	f.annotate(f.set, "example.com/wake", "true")
	await.Object(t, f.Client, f.set, func() error {
		require.Len(t, f.pods(), 2, "a worker was doubled")
		return await.Equal(2, f.set.Status.ReadyReplicas)
	})
	watches.Release()
	f.ready()
	f.settled()
	assert.Equal(t, 2, f.Kubelet.Started())
}

func TestChaosAStaleSpecDeletesNothing(t *testing.T) {
	takeBackAScaleIn(t, func(f *fixture) { f.edit(replicas(1)) })
}

func TestChaosANodeSetRecreatedUnderItsNameKeepsItsWorker(t *testing.T) {
	takeBackAScaleIn(t, func(f *fixture) {
		f.destroy()
		// The edit gives it the old one's generation, so that only the UID tells them apart.
		f.set = f.NodeSet("cpu", 2)
		f.edit(replicas(1))
	})
}

// takeBackAScaleIn lets the last job end while the operator has not seen that the worker is wanted again.
func takeBackAScaleIn(t *testing.T, takeBack func(*fixture)) {
	f, watches := newFixture(t), &fault.Watches{Resources: []string{"nodesets"}}
	f.startBehind(watches)
	f.set = f.NodeSet("cpu", 1)
	job := f.job("cpu-0")
	f.edit(replicas(0))
	f.says(nodeset.ReasonDraining)
	f.settled()

	watches.Hold()
	takeBack(f)
	f.complete(job)
	pod := f.pod("cpu-0")
	await.Object(t, f.Client, pod, func() error {
		return await.Equal("SlurmNodeStateIdle:"+scalingIn, slices.Max(append(slurmConditions(pod), "")))
	})
	watches.Release()
	f.ready()
	f.settled()
	assert.Equal(t, 1, f.Kubelet.Started())
}

// destroy removes the NodeSet behind the operator's back.
func (f *fixture) destroy() {
	require.NoError(f.T, f.Client.Patch(f.T.Context(), f.set, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
	require.NoError(f.T, f.Client.Delete(f.T.Context(), f.set))
}

func TestChaosARestoredBackupKeepsItsWorkers(t *testing.T) {
	f := running(t, 2)
	job := f.job("cpu-0")
	f.Operator.Stop()
	f.destroy()
	f.run(2).settled()
	f.complete(job)
	assert.Equal(t, 2, f.Kubelet.Started())
	assert.Equal(t, f.set.UID, f.pod("cpu-0").OwnerReferences[0].UID)
}

func TestChaosSpecWalk(t *testing.T) {
	f, random, steps := running(t, 2), fault.Random(t), 10
	f.host("a")
	if fault.Thorough() {
		steps = 60
	}
	// Each field has values that work and values that do not; the first works.
	fields := [][]string{
		{`"replicas":2`, `"replicas":0`, `"replicas":3`},
		{`"slurmd":null`, `"slurmd":{"image":"broken"}`, `"slurmd":{"image":"silent"}`, `"slurmd":{"env":7}`, `"slurmd":{"env":[{"name":"="}]}`},
		{`"extraConf":null`, `"extraConf":"Weight=2"`, `"extraConf":"Features=a;b"`},
		{`"ordinalPadding":0`, `"ordinalPadding":3`},
		{`"partition":null`, `"partition":{"enabled":true}`, `"partition":{"enabled":true,"config":"PartitionName=x"}`},
		{`"ssh":null`, `"ssh":{"enabled":true,"sssdConfRef":{"name":"missing","key":"k"}}`},
		{`"scalingMode":"StatefulSet","template":null`, `"scalingMode":"DaemonSet","template":{"spec":{"nodeSelector":{"test":"` + f.Namespace + `"}}}`},
	}
	set := func(field string) {
		require.NoError(t, f.Client.Patch(t.Context(), f.set, client.RawPatch(types.MergePatchType, []byte(`{"spec":{`+field+`}}`))))
	}
	for range steps {
		values := fields[random.IntN(len(fields))]
		set(values[random.IntN(len(values))])
		f.settled()
	}
	for _, values := range fields {
		set(values[0])
	}
	f.ready()
	f.recordsAre("cpu-0", "cpu-1")
	f.settled()
}

func TestChaosSafeguards(t *testing.T) {
	t.Parallel()
	fault.RequireNeeded(t, fault.Safeguard{
		Name: "the fresh read of Slurm before a delete", File: "reconciler.go",
		Code: "return p.cluster.Refresh(ctx)", Without: "return p.view()",
		Test: "TestChaosAnOldViewOfSlurmDeletesNothing", Says: "which was not drained",
	}, fault.Safeguard{
		Name: "the look for unseen pods before a create", File: "observe.go",
		Code: "case caughtUp && !p.memory.uncertain:", Without: "case true:",
		Test: "TestChaosAStalePodCacheDoublesNothing", Says: "a worker was doubled",
	})
}
