package app_test

import (
	"strings"
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/apptest"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/slurmctld"
	"quintet.dev/slurm-operator/internal/store"
)

func refs(name string) []v1beta1.ObjectReference { return []v1beta1.ObjectReference{{Name: name}} }

func TestFilesAreOnlyEverPublishedAsAWholeSet(t *testing.T) {
	w := start(t)
	controller, set := w.Controller(), slurmctldOf(w)
	w.RollOut(set)
	before := awaitConfig(w, "GresTypes=gpu", true)
	var configMaps int
	for _, source := range set.Spec.Template.Spec.Volumes[0].Projected.Sources {
		if source.ConfigMap != nil {
			configMaps++
		}
	}
	assert.Equal(t, 1, configMaps, "the kubelet reads each ConfigMap at a moment of its own")

	await.Edit(t, w.Client, controller, func() {
		controller.Spec.ExtraConf, controller.Spec.ConfigFileRefs, controller.Spec.PrologScriptRefs = "GresTypes=nic", refs("gres"), refs("scripts")
		controller.Spec.EpilogScriptRefs, controller.Spec.PrologSlurmctldScriptRefs, controller.Spec.EpilogSlurmctldScriptRefs = refs("scripts"), refs("scripts"), refs("scripts")
	})
	gres := &corev1.ConfigMap{ObjectMeta: w.Meta("gres"), Data: map[string]string{"gres.conf": "Name=nic Count=2"}}
	w.Create(gres)
	await.Until(t, "the missing scripts to be named", func() error {
		return await.Equal(true, strings.Contains(await.Reason(t, w.Client, controller, store.ReasonMissing), "/scripts"))
	})
	assert.Equal(t, before.Data, awaitConfig(w, "GresTypes=gpu", true).Data)

	w.Create(&corev1.ConfigMap{ObjectMeta: w.Meta("scripts"), Data: map[string]string{"b.sh": "#!/bin/sh", "a.sh": "#!/bin/sh"}})
	after := awaitConfig(w, "GresTypes=gpu,nic", true)
	assert.Equal(t, "Name=nic Count=2", after.Data["gres.conf"])
	assert.Contains(t, after.Data["slurm.conf"], "PrologSlurmctld=/etc/slurm/b.sh\nEpilogSlurmctld=/etc/slurm/a.sh\nEpilogSlurmctld=/etc/slurm/b.sh\nProlog=a.sh\nProlog=b.sh\nEpilog=a.sh\n")

	for file, says := range map[string]string{"slurm.conf": "use extraConf", "a.sh": "both supply"} {
		await.Edit(t, w.Client, gres, func() { gres.Data = map[string]string{file: "x"} })
		await.Until(t, says, func() error {
			return await.Equal(true, strings.Contains(await.Reason(t, w.Client, controller, conditions.ReasonInvalidSpec), says))
		})
	}
	w.Operator.RequireSettled(t, controller)
	assert.Equal(t, after.Data, awaitConfig(w, "GresTypes=gpu,nic", true).Data)
}

func TestFilesPastTheLimitLeaveTheLastSetInPlace(t *testing.T) {
	w := start(t)
	controller := w.Controller()
	before := awaitConfig(w, "MaxNodeCount=16384", true)
	for _, name := range []string{"a", "b"} {
		w.Create(&corev1.ConfigMap{ObjectMeta: w.Meta(name), Data: map[string]string{name + ".sh": strings.Repeat("#", 1<<19)}})
	}
	await.Edit(t, w.Client, controller, func() { controller.Spec.PrologScriptRefs, controller.Spec.EpilogScriptRefs = refs("a"), refs("b") })
	assert.Contains(t, await.Reason(t, w.Client, controller, conditions.ReasonInvalidSpec), "1048576 fit")
	assert.Equal(t, before.Data, awaitConfig(w, "MaxNodeCount=16384", true).Data)
	w.Operator.RequireSettled(t, controller)
}

func TestMetricsBlockNothingElse(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, env)
	w.Slurm.Release = "25.11.1"
	controller := w.Start().Controller()
	w.RollOut(slurmctldOf(w))
	reason := func(want string) {
		t.Helper()
		await.Object(t, w.Client, controller, func() error {
			return await.Equal(true, meta.FindStatusCondition(controller.Status.Conditions, slurmctld.ConditionMetrics) != nil &&
				meta.FindStatusCondition(controller.Status.Conditions, slurmctld.ConditionMetrics).Reason == want)
		})
	}
	patchSpec(w, controller, `"extraConf":"MinJobAge=10","metrics":{"enabled":true,"serviceMonitor":{"enabled":true,"interval":"30s","labels":{"release":"p"}}}`)
	awaitConfig(w, "MinJobAge=10", true)
	awaitConfig(w, "MetricsType=metrics/openmetrics", true)
	await.Ready(t, w.Client, controller)
	reason(slurmctld.ReasonMonitorFailed)
	w.Operator.RequireSettled(t, controller)

	_, err := envtest.InstallCRDs(env.Config, envtest.CRDInstallOptions{Paths: []string{"testdata/servicemonitor-crd.yaml"}, MaxTime: await.Patience})
	require.NoError(t, err)
	w.Operator.RequireSettled(t, controller)
	reason(slurmctld.ReasonMetricsServed)
	monitor := &monitoringv1.ServiceMonitor{ObjectMeta: w.Meta("slurm-controller")}
	await.Object(t, w.Client, monitor, func() error { return await.Equal(4, len(monitor.Spec.Endpoints)) })
	assert.Equal(t, "p", monitor.Labels["release"])

	patchSpec(w, controller, `"metrics":{"serviceMonitor":{"endpoints":[{"path":"/metrics/jobs","interval":"5m"},{"path":"/metrics/nodes"}]}}`)
	await.Object(t, w.Client, monitor, func() error {
		return await.Equal([]monitoringv1.Endpoint{{Port: "slurmctld", Path: "/metrics/jobs", Interval: "5m"}, {Port: "slurmctld", Path: "/metrics/nodes", Interval: "30s"}}, monitor.Spec.Endpoints)
	})
	patchSpec(w, controller, `"extraConf":"PrivateData=jobs","metrics":{"serviceMonitor":{"enabled":false}}`)
	await.Gone(t, w.Client, monitor)
	reason(slurmctld.ReasonPrivateData)
	w.Operator.RequireSettled(t, controller)
}

func TestAnOlderSlurmRunsWithoutMetrics(t *testing.T) {
	w := start(t)
	controller := w.Controller(func(spec *v1beta1.ControllerSpec) { spec.Metrics.Enabled = true })
	w.RollOut(slurmctldOf(w))
	await.Ready(t, w.Client, controller)
	w.Operator.RequireSettled(t, controller)
	assert.Equal(t, slurmctld.ReasonSlurmTooOld, meta.FindStatusCondition(controller.Status.Conditions, slurmctld.ConditionMetrics).Reason)
	assert.NotContains(t, awaitConfig(w, "SlurmUser=slurm", true).Data["slurm.conf"], "MetricsType")
}

func TestAnExternalControllerRunsNoSlurmctld(t *testing.T) {
	w := start(t)
	controller := w.Controller(func(spec *v1beta1.ControllerSpec) {
		spec.External, spec.ExternalConfig = true, v1beta1.ExternalConfig{Host: "ctld.invalid", Port: 7817}
	})
	set := w.NodeSet("cpu", 1)
	await.Ready(t, w.Client, controller)
	await.Ready(t, w.Client, set)
	awaitConfig(w, "SlurmctldHost=ctld.invalid\nSlurmctldPort=7817", true)
	pod := &corev1.Pod{ObjectMeta: w.Meta("cpu-0")}
	await.Object(t, w.Client, pod, nil)
	assert.Contains(t, pod.Spec.Containers[0].Args, "ctld.invalid:7817")
	assert.NoError(t, await.Absent(t.Context(), w.Client, slurmctldOf(w)))
	assert.NoError(t, await.Absent(t.Context(), w.Client, &corev1.Service{ObjectMeta: w.Meta("slurm-controller")}))
	w.Operator.RequireSettled(t, controller, set)
}

func TestADirectoryAddsASidecarThatFollowsItsSecret(t *testing.T) {
	w := start(t)
	sssdConf := secretWith(w, "sssd", "one")
	db, slurmdbd := newAccounting(w, func(spec *v1beta1.AccountingSpec) { spec.SssdConfRef = &sssdConf })
	controller := w.Controller(func(spec *v1beta1.ControllerSpec) { spec.SssdConfRef = &sssdConf })
	sets := []*appsv1.StatefulSet{slurmdbd, slurmctldOf(w)}
	for _, set := range sets {
		awaitGeneration(w, set, 1)
		sidecars := set.Spec.Template.Spec.InitContainers
		assert.Equal(t, "registry.quintet.dev/login:24.11", sidecars[len(sidecars)-1].Image)
	}
	setSecret(w, "sssd", "two")
	for _, set := range sets {
		awaitGeneration(w, set, 2)
	}
	w.Operator.RequireSettled(t, db, controller)
}

func TestASharedKeyStaysUntilTheLastClusterHasDrained(t *testing.T) {
	w := start(t)
	keys := &corev1.Secret{ObjectMeta: w.Meta("keys")}
	await.Edit(t, w.Client, keys, func() { keys.Labels = map[string]string{v1beta1.LabelHoldWhileInUse: "true"} })
	busy, set := w.Controller(), w.NodeSet("cpu", 0)
	idle := &v1beta1.Controller{ObjectMeta: w.Meta("idle"), Spec: busy.Spec}
	w.Create(idle)
	await.Ready(t, w.Client, set)
	await.Reason(t, w.Client, busy, store.ReasonStarting)
	await.Reason(t, w.Client, idle, store.ReasonStarting)

	require.NoError(t, w.Client.Delete(t.Context(), keys))
	require.NoError(t, w.Client.Delete(t.Context(), busy))
	await.Reason(t, w.Client, busy, member.ReasonInUse)
	require.NoError(t, w.Client.Delete(t.Context(), idle))
	await.Gone(t, w.Client, idle)
	require.NoError(t, await.Reread(t.Context(), w.Client, keys))
	require.NoError(t, w.Client.Delete(t.Context(), set))
	await.Gone(t, w.Client, keys)
}
