package nodeset_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/apptest"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/nodeset"
	"quintet.dev/slurm-operator/internal/slurm/slurmtest"
)

const scalingIn = "slurm-operator: NodeSet is scaling in"

func TestAScaleInTakesIdleWorkersFirstAndWaitsForJobs(t *testing.T) {
	f := running(t, 4)
	f.annotate(f.pod("cpu-1"), v1beta1.AnnotationPodDeletionCost, "10")
	job := f.job("cpu-2", "cpu-3")
	f.edit(replicas(2))
	f.says(nodeset.ReasonDraining, fmt.Sprintf("Scale-in waits for cpu-3 (job %d), until ", job), " at the latest")
	f.recordsAre("cpu-1", "cpu-2", "cpu-3")
	f.drainedFor("cpu-3", scalingIn)
	f.settled()

	f.edit(replicas(3))
	f.drainedFor("cpu-3", "")
	assert.NotContains(t, f.pod("cpu-3").Annotations, v1beta1.AnnotationPodCordon)
	f.edit(replicas(0))
	f.recordsAre("cpu-2", "cpu-3")
	f.complete(job)
	f.recordsAre()
	f.ready()
	f.settled()
}

func TestNothingIsDeletedWhileSlurmsStateIsUnknown(t *testing.T) {
	for name, outage := range map[string]slurmtest.Outage{"status 502": slurmtest.BadGateway, "errors with status 200": slurmtest.ErrorsWith200} {
		t.Run(name, func(t *testing.T) {
			f := running(t, 2)
			job := f.job("cpu-0")
			f.Slurm.Fail(outage)
			f.Start()
			f.edit(replicas(0))
			f.says(member.ReasonUnreachable, "Scale-in waits for", "unable to contact slurm controller")
			f.settled()
			assert.Equal(t, []string{"cpu-0", "cpu-1"}, f.podNames())
			f.protected(f.pod("cpu-1"), true)

			f.Slurm.Fail(slurmtest.None)
			f.recordsAre("cpu-0")
			f.complete(job)
			f.recordsAre()
		})
	}
}

func TestAPodThatMayRunJobsUnderAnotherNameIsNotTakenForDrained(t *testing.T) {
	f := newFixture(t)
	f.Config.Graces = nodeset.Graces{}
	f.Slurm.Register(slurmtest.Node{Name: "unexpected", Features: []string{"cpu"}})
	job := f.job("unexpected")
	f.set = f.Start().NodeSet("cpu", 1, image(apptest.SilentImage))
	f.says(nodeset.ReasonRegistering)
	f.edit(replicas(0))
	f.says(nodeset.ReasonDraining)
	f.settled()
	f.complete(job)
	f.ready()
	assert.Equal(t, 1, f.Kubelet.Started())
}

func TestPodsAreCreatedWhileSlurmrestdNeverAnswers(t *testing.T) {
	f := newFixture(t)
	f.Slurm.Fail(slurmtest.Hang)
	f.set = f.Start().NodeSet("cpu", 2)
	f.NodeSet("gpu", 1)
	f.recordsAre("cpu-0", "cpu-1", "gpu-0")
	f.says(member.ReasonUnreachable)
	f.Slurm.Fail(slurmtest.None)
	f.ready()
	f.settled()
}

func TestOtherPeoplesCordonsAndDrainsStay(t *testing.T) {
	f := running(t, 2)
	job := f.job("cpu-0", "cpu-1")
	f.annotate(f.pod("cpu-0"), v1beta1.AnnotationPodCordon, "true")
	f.drainedFor("cpu-0", "slurm-operator: Pod is cordoned")
	f.Slurm.Edit("cpu-1", func(node *slurmtest.Node) { node.Drain, node.Reason = true, "bad DIMM" })

	f.edit(replicas(0))
	f.drainedFor("cpu-0", scalingIn)
	f.edit(replicas(2))
	f.drainedFor("cpu-0", "slurm-operator: Pod is cordoned")
	f.ready()
	f.settled()
	f.drainedFor("cpu-1", "bad DIMM")

	f.annotate(f.pod("cpu-0"), v1beta1.AnnotationPodCordon, "")
	f.drainedFor("cpu-0", "")
	f.complete(job)
	f.edit(replicas(0))
	f.recordsAre("cpu-1")
	f.ready()
	f.settled()
	f.drainedFor("cpu-1", "bad DIMM")
}

func TestACordonedNodesWorkerIsProtectedUntilItIsDrained(t *testing.T) {
	f := running(t, 1)
	node, pod, job := f.host("cpu-0"), f.pod("cpu-0"), f.job("cpu-0")
	await.Edit(t, f.Client, node, func() {
		node.Spec.Unschedulable, node.Annotations = true, map[string]string{v1beta1.AnnotationNodeCordonReason: "new\ndisk $(soon)"}
	})
	f.drainedFor("cpu-0", "slurm-operator: new disk soon")
	f.says("Running", fmt.Sprintf("eviction waits for cpu-0 (job %d)", job))
	f.protected(pod, true)
	f.complete(job)
	f.protected(pod, false)

	await.Edit(t, f.Client, node, func() { node.Spec.Unschedulable, node.Annotations = false, nil })
	f.drainedFor("cpu-0", "")
	assert.Equal(t, "true", f.pod("cpu-0").Labels[v1beta1.LabelPodProtect], "protection returns before jobs can")

	await.Edit(t, f.Client, node, func() {
		node.Spec.Taints = []corev1.Taint{{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}}
	})
	f.protected(pod, false)
	f.drainedFor("cpu-0", "slurm-operator: Kubernetes Node is being removed by an autoscaler")
	f.settled()
	assert.Equal(t, 1, f.Kubelet.Started())
}

func TestProtectionCanBeTurnedOff(t *testing.T) {
	f := running(t, 1)
	f.edit(func(spec *v1beta1.NodeSetSpec) { spec.WorkloadDisruptionProtection = new(false) })
	f.protected(f.pod("cpu-0"), false)
	f.settled()
}

func TestADeletedNodeSetDrainsAndOutlastsItsJobRecords(t *testing.T) {
	f := running(t, 2, func(spec *v1beta1.NodeSetSpec) { spec.Partition.Enabled = true })
	job := f.job("cpu-0")
	require.NoError(t, f.Client.Delete(t.Context(), f.set))
	f.says(nodeset.ReasonDraining, "Deletion waits for cpu-0")
	f.complete(job)
	f.says(nodeset.ReasonJobRecords, "MinJobAge")
	f.recordsAre()
	f.settled()
	config := &corev1.ConfigMap{ObjectMeta: f.Meta("slurm-config")}
	await.Object(t, f.Client, config, nil)
	assert.Contains(t, config.Data["slurm.conf"], "PartitionName=cpu Nodes=cpu")

	f.Slurm.Forget(job)
	await.Gone(t, f.Client, f.set)
}

func TestANodeSetDeletedWithoutItsPodsDrainsNothing(t *testing.T) {
	f := running(t, 1)
	require.NoError(t, f.Client.Delete(t.Context(), f.set, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	await.Object(t, f.Client, f.set, func() error { return await.Equal([]string{metav1.FinalizerOrphanDependents}, f.set.Finalizers) })
	f.Operator.RequireQuiet(t, f.set)
	f.drainedFor("cpu-0", "")
}

func TestTheWaysOutOfADrain(t *testing.T) {
	t.Run("a deadline", func(t *testing.T) {
		f := running(t, 1, func(spec *v1beta1.NodeSetSpec) { spec.DrainDeadlineSeconds = new(int32(2)) })
		f.job("cpu-0")
		f.Kubelet.AllowKilling()
		f.edit(replicas(0))
		await.Gone(t, f.Client, &corev1.Pod{ObjectMeta: f.Meta("cpu-0")})
		f.settled()
	})
	t.Run("force on a pod of a dead Node", func(t *testing.T) {
		f := running(t, 2)
		f.job("cpu-0", "cpu-1")
		f.Kubelet.AllowKilling()
		f.Kubelet.Freeze()
		f.edit(replicas(0))
		f.annotate(f.pod("cpu-1"), v1beta1.AnnotationForceDelete, "true")
		await.Gone(t, f.Client, &corev1.Pod{ObjectMeta: f.Meta("cpu-1")})
		f.settled()
		assert.Nil(t, f.pod("cpu-0").DeletionTimestamp)
	})
	t.Run("force leaves a stopping pod time for its hook", func(t *testing.T) {
		f := newFixture(t)
		f.Config.Graces.Stopping = time.Hour
		f.run(1).Kubelet.AllowKilling()
		f.Kubelet.Freeze()
		f.annotate(f.set, v1beta1.AnnotationForceDelete, "true")
		f.edit(replicas(0))
		pod := f.pod("cpu-0")
		await.Object(t, f.Client, pod, func() error { return await.Equal(true, pod.DeletionTimestamp != nil) })
		f.settled()
		assert.Positive(t, *f.pod("cpu-0").DeletionGracePeriodSeconds)
	})
	t.Run("force on a NodeSet of a dead Slurm", func(t *testing.T) {
		f := running(t, 1, func(spec *v1beta1.NodeSetSpec) { spec.Partition.Enabled = true })
		f.Slurm.Fail(slurmtest.BadGateway)
		require.NoError(t, f.Client.Delete(t.Context(), f.set))
		f.says(member.ReasonUnreachable, v1beta1.AnnotationForceDelete)
		f.Kubelet.AllowKilling()
		f.annotate(f.set, v1beta1.AnnotationForceDelete, "true")
		await.Gone(t, f.Client, f.set)
		assert.Empty(t, f.pods())
	})
}
