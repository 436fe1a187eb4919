package nodeset_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/apptest"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/nodeset"
	"quintet.dev/slurm-operator/internal/store"
)

func (f *fixture) revisionsAre(count int) {
	f.T.Helper()
	await.Until(f.T, "the revisions", func() error {
		var list appsv1.ControllerRevisionList
		require.NoError(f.T, f.Client.List(f.T.Context(), &list, client.InNamespace(f.Namespace)))
		return await.Equal(count, len(list.Items))
	})
}

func TestARollingUpdateTakesBusyWorkersLast(t *testing.T) {
	f := running(t, 3, image("one"), func(spec *v1beta1.NodeSetSpec) { spec.RevisionHistoryLimit = 1 })
	first, job := f.set.Status.NodeSetHash, f.job("cpu-2")
	f.edit(image("two"))
	f.says(nodeset.ReasonDraining, fmt.Sprintf("Update waits for cpu-2 (job %d)", job))
	assert.EqualValues(t, 2, f.set.Status.UpdatedReplicas)
	f.complete(job)
	f.ready()
	f.revisionsAre(2)

	f.edit(image("one"))
	f.ready()
	assert.Equal(t, first, f.set.Status.NodeSetHash)
	f.edit(image("three"))
	f.ready()
	f.revisionsAre(2)
	f.settled()
	assert.Equal(t, 12, f.Kubelet.Started())
}

func TestABadImageCostsAtMostMaxUnavailable(t *testing.T) {
	for bad, reason := range map[string]string{apptest.BrokenImage: store.ReasonStarting, apptest.SilentImage: nodeset.ReasonRegistering} {
		t.Run(bad, func(t *testing.T) {
			f := running(t, 4)
			f.edit(image(bad), func(spec *v1beta1.NodeSetSpec) { spec.ExtraConf = "Weight=1" })
			f.says(reason, "pod cpu-3")
			f.settled()
			assert.EqualValues(t, 1, f.set.Status.UpdatedReplicas)
			f.job("cpu-0", "cpu-1", "cpu-2")

			f.edit(image(""), func(spec *v1beta1.NodeSetSpec) { spec.ExtraConf = "" })
			f.ready()
			f.settled()
		})
	}
}

func TestOnDeleteReplacesOnlyWhatSomeoneDeletes(t *testing.T) {
	f := running(t, 2, func(spec *v1beta1.NodeSetSpec) { spec.UpdateStrategy.Type = v1beta1.OnDeleteNodeSetStrategyType })
	f.edit(image("two"))
	f.says(store.ReasonRunning, "2 are updated when you delete")
	require.NoError(t, f.Client.Delete(t.Context(), f.pod("cpu-0")))
	f.says(store.ReasonRunning, "1 are updated when you delete")
	f.drainedFor("cpu-0", "")
	f.settled()
	assert.Equal(t, "two", f.pod("cpu-0").Spec.Containers[0].Image)
}

func TestARecordIsMadeAnewOnlyWhenTheResourcesChange(t *testing.T) {
	memory := func(size string) change {
		return func(spec *v1beta1.NodeSetSpec) {
			spec.Slurmd.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(size)}
		}
	}
	f := running(t, 1, memory("1Gi"))
	f.settled()
	await.Until(t, "the record to name its pod", func() error {
		record, _ := f.Slurm.Node("cpu-0")
		return await.Equal(true, record.Comment != "")
	})
	f.edit(image("two"))
	f.ready()
	assert.NotContains(t, f.Slurm.Calls(), "DELETE node/cpu-0")

	f.edit(memory("2Gi"))
	f.ready()
	record, _ := f.Slurm.Node("cpu-0")
	assert.Equal(t, "2Gi", record.Registration)
	assert.Equal(t, 3, f.Kubelet.Started())
	f.settled()
}

func TestAChangeToAMountedInputRollsTheWorkers(t *testing.T) {
	f := newFixture(t)
	sssd := &corev1.Secret{ObjectMeta: f.Meta("sssd"), StringData: map[string]string{"conf": "one"}}
	f.Create(sssd)
	pod := f.run(1, func(spec *v1beta1.NodeSetSpec) {
		spec.Ssh = v1beta1.NodeSetSsh{Enabled: true, ExtraSshdConfig: "LogLevel VERBOSE"}
		spec.Ssh.SssdConfRef.Name, spec.Ssh.SssdConfRef.Key = "sssd", "conf"
	}).pod("cpu-0")
	config, keys := &corev1.ConfigMap{ObjectMeta: f.Meta("cpu-ssh-config")}, &corev1.Secret{ObjectMeta: f.Meta("keys")}
	await.Object(t, f.Client, config, nil)
	assert.Contains(t, config.Data["sshd_config"], "LogLevel VERBOSE")

	await.Edit(t, f.Client, sssd, func() { sssd.Data["conf"] = []byte("two") })
	f.replaced(pod)
	await.Edit(t, f.Client, keys, func() { keys.Data["slurm.key"] = []byte("two") })
	f.replaced(pod)
	f.edit(func(spec *v1beta1.NodeSetSpec) { spec.Ssh.Enabled = false })
	await.Gone(t, f.Client, config)
	f.ready()
	f.settled()
}

func TestWorkersFollowSlurmctldsImageButNotTheOperatorsDefault(t *testing.T) {
	f := running(t, 1)
	slurmctld := &appsv1.StatefulSet{ObjectMeta: f.Meta("slurm-controller")}
	f.RollOut(slurmctld)
	f.Config.DefaultImage = "other/{name}:26.05"
	f.Start()
	f.edit(replicas(2))
	f.ready()
	assert.Equal(t, 2, f.Kubelet.Started())
	assert.Equal(t, "registry.quintet.dev/slurmd:24.11", f.pod("cpu-1").Spec.Containers[0].Image)

	controller := &v1beta1.Controller{ObjectMeta: f.Meta("slurm")}
	await.Edit(t, f.Client, controller, func() { controller.Spec.Slurmctld.Image = "mine/slurmctld:25.11" })
	f.says(member.ReasonUpgradeOrder, "mine/slurmd:25.11")
	await.Object(t, f.Client, slurmctld, func() error { return await.Equal(2, slurmctld.Generation) })
	f.settled()
	assert.Equal(t, 2, f.Kubelet.Started())
	f.RollOut(slurmctld)
	f.ready()
	assert.Equal(t, "mine/slurmd:25.11", f.pod("cpu-0").Spec.Containers[0].Image)
}
