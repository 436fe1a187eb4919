package nodeset_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"quintet.dev/shared/await"
	"quintet.dev/shared/fault"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/apptest"
	"quintet.dev/slurm-operator/internal/nodeset"
	"quintet.dev/slurm-operator/internal/slurm/slurmtest"
)

// sweep runs a story that ends without workers. The World fails the test whenever a pod is deleted that is not drained.
func sweep(t *testing.T, story func(*fixture)) {
	type end struct {
		Started       int
		Pods, Records []string
	}
	t.Parallel()
	fault.Sweep(t, func(t *testing.T, injector *fault.Injector) end {
		f := &fixture{World: apptest.New(t, env, injector.Handler)}
		injector.Start(t, env, f.Run)
		story(f)
		injector.Operator().RequireSecretsKept(t, f.Namespace, []string{apptest.SlurmKey, apptest.JWTKey})
		return end{f.Kubelet.Started(), f.podNames(), f.Slurm.Names()}
	})
}

func TestChaosCrashPointsFromCreationToDeletion(t *testing.T) {
	sweep(t, func(f *fixture) {
		controller := f.Controller()
		f.set = f.NodeSet("cpu", 2, func(spec *v1beta1.NodeSetSpec) { spec.Partition.Enabled = true })
		for _, step := range []func(){
			func() { f.edit(image("two")) },
			func() { f.edit(replicas(1)) },
			func() { require.NoError(f.T, f.Client.Delete(f.T.Context(), f.set)) },
		} {
			f.ready()
			job := f.job(f.podNames()...)
			step()
			f.says(nodeset.ReasonDraining)
			f.complete(job)
			f.Slurm.Forget(job)
		}
		await.Gone(f.T, f.Client, f.set)
		require.NoError(f.T, f.Client.Delete(f.T.Context(), controller))
		await.Gone(f.T, f.Client, controller)
	})
}

func TestChaosCrashPointsInDaemonSetMode(t *testing.T) {
	sweep(t, func(f *fixture) {
		f.Controller()
		node := f.host("a")
		f.set = f.NodeSet("cpu", 0, f.daemonSet)
		f.ready()
		f.recordsAre(node.Name)
		job := f.job(node.Name)
		await.Edit(f.T, f.Client, node, func() { node.Spec.Unschedulable = true })
		f.drainedFor(node.Name, "slurm-operator: Kubernetes Node is cordoned")
		await.Edit(f.T, f.Client, node, func() { node.Spec.Unschedulable = false })
		f.drainedFor(node.Name, "")
		await.Edit(f.T, f.Client, node, func() { node.Labels = nil })
		f.says(nodeset.ReasonDraining)
		f.complete(job)
		f.emptied()
		require.NoError(f.T, f.Client.Delete(f.T.Context(), node))
	})
}

func TestChaosCrashPointsWhileAutoscaling(t *testing.T) {
	sweep(t, func(f *fixture) {
		f.Slurm.Partitions = map[string]string{"all": "cpu_future[1-3]"}
		f.Controller()
		waiting := f.Slurm.Submit(slurmtest.Job{Partition: "all", NodeCount: 2})
		f.set = f.NodeSet("cpu", 0, autoscaling(0, 3, time.Hour))
		f.recordsAre("cpu-0", "cpu-1")
		f.Slurm.Forget(waiting)
		running := f.job("cpu-1")
		f.edit(autoscaling(0, 3, time.Second))
		f.recordsAre("cpu-1")
		f.complete(running)
		f.emptied()
	})
}

func (f *fixture) emptied() {
	f.T.Helper()
	f.recordsAre()
	await.Until(f.T, "the pods to go", func() error { return await.Equal(0, len(f.pods())) })
	f.ready()
}
