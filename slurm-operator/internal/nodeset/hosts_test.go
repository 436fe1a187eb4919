package nodeset_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/nodeset"
	"quintet.dev/slurm-operator/internal/slurm/slurmtest"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

func (f *fixture) taint(node *corev1.Node, key string, effect corev1.TaintEffect) {
	f.T.Helper()
	await.Edit(f.T, f.Client, node, func() { node.Spec.Taints = []corev1.Taint{{Key: key, Effect: effect}} })
}

func TestDaemonSetModeFollowsNodesAndTheirTaints(t *testing.T) {
	f := newFixture(t)
	a, b := f.host("a.rack1"), f.host("b")
	f.taint(b, "reserved", corev1.TaintEffectNoSchedule)
	f.run(0, f.daemonSet).recordsAre(f.HostOf("a"))

	f.taint(a, "reserved", corev1.TaintEffectNoSchedule)
	f.taint(b, "soft", corev1.TaintEffectPreferNoSchedule)
	f.recordsAre(f.HostOf("a"), f.HostOf("b"))
	job := f.job(f.HostOf("b"))
	f.taint(a, "evict", corev1.TaintEffectNoExecute)
	await.Edit(t, f.Client, b, func() { b.Labels = nil })
	f.recordsAre(f.HostOf("b"))
	f.says(nodeset.ReasonDraining)
	f.complete(job)
	f.recordsAre()

	f.host("c.rack1")
	f.recordsAre(f.HostOf("c"))
	f.host("c.rack2")
	f.says(conditions.ReasonConflict, f.HostOf("c.rack2")+" would be "+f.HostOf("c")+" in Slurm")
	f.settled()
	assert.Len(t, f.pods(), 1)
}

func TestAChangeOfModeDrainsTheOldPods(t *testing.T) {
	f := running(t, 1)
	f.host("a")
	job := f.job("cpu-0")
	f.edit(f.daemonSet)
	f.recordsAre("cpu-0", f.HostOf("a"))
	f.says(nodeset.ReasonDraining, "Change of mode waits for cpu-0")
	f.complete(job)
	f.recordsAre(f.HostOf("a"))
	f.edit(func(spec *v1beta1.NodeSetSpec) { spec.ScalingMode = v1beta1.ScalingModeStatefulSet })
	f.recordsAre("cpu-0")
	f.ready()
	f.settled()
}

func TestAReplacementIsMadeWhateverItsRecordSays(t *testing.T) {
	f := newFixture(t)
	name := f.host("a").Name
	old := f.run(0, f.daemonSet).pods()[0]
	f.Operator.Stop()
	f.Slurm.Edit(name, func(node *slurmtest.Node) {
		node.Down, node.Drain, node.NotResponding, node.Reason = true, true, true, "slurm-operator: Pod is terminating"
	})
	require.NoError(t, f.Client.Delete(t.Context(), &old))
	f.edit(image("two"))
	f.Start()
	f.ready()
	f.drainedFor(name, "")
	f.settled()
}

func TestAWorkerReturnsToACordonedNodeAndStaysDrained(t *testing.T) {
	f := newFixture(t)
	cordoned := f.host("b")
	f.host("a")
	f.run(0, f.daemonSet)
	await.Edit(t, f.Client, cordoned, func() { cordoned.Spec.Unschedulable = true })
	f.taint(cordoned, corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule)
	f.edit(image("two"))
	f.ready()
	f.settled()
	assert.Equal(t, []int32{2, 2}, []int32{f.set.Status.Desired, f.set.Status.UpdatedReplicas})
	f.drainedFor(cordoned.Name, "slurm-operator: Kubernetes Node is cordoned")
}

func TestTheRecordOfAVanishedNodeGoesOnceSlurmGivesUpOnIt(t *testing.T) {
	f := newFixture(t)
	node := f.host("a")
	pod := f.run(0, f.daemonSet).pods()[0]
	await.Until(t, "the record to name its pod", func() error {
		record, _ := f.Slurm.Node(node.Name)
		return await.Equal(true, record.Comment != "")
	})
	f.Slurm.Register(slurmtest.Node{Name: "theirs", Features: []string{"cpu"}, Down: true, NotResponding: true, Reason: "Not responding"})
	f.Operator.Stop()
	require.NoError(t, f.Client.Delete(t.Context(), node))
	require.NoError(t, f.Client.Delete(t.Context(), &pod, client.GracePeriodSeconds(0)))
	f.Start()
	f.drainedFor(node.Name, "slurm-operator: Pod is gone")
	f.settled()
	f.Slurm.Edit(node.Name, func(node *slurmtest.Node) { node.Down, node.NotResponding = true, true })
	f.recordsAre("theirs")
	f.settled()
}

func TestAHostNetworkWorkerHasItsNodesName(t *testing.T) {
	f := running(t, 1, func(spec *v1beta1.NodeSetSpec) { spec.Template.PodSpecWrapper.HostNetwork = true })
	pod, job := f.pod("cpu-0"), f.job(f.HostOf("cpu-0"))
	await.Object(t, f.Client, pod, func() error { return await.Equal(f.HostOf("cpu-0"), pod.Labels[v1beta1.LabelPodHostname]) })
	f.edit(replicas(0))
	f.drainedFor(f.HostOf("cpu-0"), scalingIn)
	f.complete(job)
	f.recordsAre()
	f.settled()
}

func TestTopologyFollowsTheNodeAndARefusalBlocksNothing(t *testing.T) {
	f := newFixture(t)
	f.Slurm.Version = "v0.0.44"
	node, pod := f.host("cpu-0"), f.run(1).pod("cpu-0")
	for _, topology := range []string{"switches:s2", ""} {
		f.annotate(node, v1beta1.AnnotationTopology, topology)
		await.Object(t, f.Client, pod, func() error {
			record, _ := f.Slurm.Node("cpu-0")
			return await.Equal([]string{topology, topology}, []string{pod.Annotations[v1beta1.AnnotationTopology], record.Topology})
		})
	}
	f.annotate(node, v1beta1.AnnotationTopology, slurmtest.RefusedTopology)
	f.edit(replicas(2))
	f.says(store.ReasonRunning, "2 of 2", "Slurm refuses the topology")
	f.settled()
}

func TestTaintKubeNodesNeedsTheFlagAndFollowsThePods(t *testing.T) {
	f := newFixture(t)
	node := f.host("cpu-0")
	f.set = f.Start().NodeSet("cpu", 1, func(spec *v1beta1.NodeSetSpec) { spec.TaintKubeNodes = true })
	f.says(workload.ReasonNotAllowed, "--allow-taint-kube-nodes")

	env.Grant(t, "nodes", "patch")
	f.Config.AllowTaintKubeNodes = true
	f.Start()
	await.Object(t, f.Client, node, func() error {
		return await.Equal([]corev1.Taint{{Key: v1beta1.TaintWorker, Effect: corev1.TaintEffectNoExecute}}, node.Spec.Taints)
	})
	f.ready()
	f.edit(replicas(0))
	await.Object(t, f.Client, node, func() error { return await.Equal(0, len(node.Spec.Taints)) })
	f.settled()
	f.Operator.RequireQuiet(t, node)
}
