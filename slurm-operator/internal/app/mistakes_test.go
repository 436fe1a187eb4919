package app_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/reference"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/accounting"
	"quintet.dev/slurm-operator/internal/apptest"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/store"
)

func TestAnObjectWithoutASpecIsRefusedOrStalls(t *testing.T) {
	w := start(t)
	for _, kind := range []string{"Controller", "Accounting", "NodeSet", "RestApi", "LoginSet", "Token"} {
		if err := w.Apply(kind, "empty", "null"); err != nil {
			assert.ErrorContains(t, err, "spec", kind)
			continue
		}
		obj := typed(w, kind, "empty")
		await.Reason(t, w.Client, obj, conditions.ReasonInvalidSpec)
		w.Operator.RequireSettled(t, obj)
	}
}

func TestAMistakeKeepsAnAutoscaledSetsFutureNodes(t *testing.T) {
	w := start(t)
	controller := w.Controller()
	require.NoError(t, w.Apply("NodeSet", "burst", "{controllerRef: {name: slurm}, replicas: 0, partition: {enabled: true}, extraConf: Gres=gpu:2, autoscaling: {maxReplicas: 3}}"))
	const line = "NodeName=burst_future[1-3] State=FUTURE CPUs=512 RealMemory=16777216 Features=burst Gres=gpu:2"
	awaitConfig(w, line, true)

	set := typed(w, "NodeSet", "burst")
	for i, mistake := range []string{`"extraConf":"NodeName=x"`, `"extraConf":"","partition":{"config":"no pair"}`} {
		patchSpec(w, set, mistake)
		await.Reason(t, w.Client, set, conditions.ReasonInvalidSpec)
		comment := fmt.Sprint("# after mistake ", i)
		await.Edit(t, w.Client, controller, func() { controller.Spec.ExtraConf = comment })
		assert.Contains(t, awaitConfig(w, comment, true).Data["slurm.conf"], line+"\n")
	}
	w.Operator.RequireSettled(t, controller, set)
}

func TestFieldsThatCannotApplyAreNamed(t *testing.T) {
	w := start(t)
	controller := w.Controller(func(spec *v1beta1.ControllerSpec) {
		spec.External, spec.ExternalConfig.Host, spec.ExternalConfig.Port, spec.ExtraConf = true, "ctld.invalid", 6817, "MinJobAge=60"
	})
	set := w.NodeSet("cpu", 0, func(spec *v1beta1.NodeSetSpec) {
		spec.Partition.Enabled, spec.Template.PodSpecWrapper.NodeName = true, "one"
	})
	require.NoError(t, w.Apply("Accounting", "db", "{external: true, externalConfig: {host: dbd.invalid, port: 6819}, extraConf: PurgeJobAfter=1}"))
	db := typed(w, "Accounting", "db")

	assert.Contains(t, await.Reason(t, w.Client, controller, store.ReasonRunning), "not applied to an external slurmctld: extraConf")
	assert.Regexp(t, "partition .*, template.spec.nodeName", await.Reason(t, w.Client, set, store.ReasonRunning))
	assert.Contains(t, await.Reason(t, w.Client, db, accounting.ReasonExternal), "not applied to an external slurmdbd: extraConf")
	w.Operator.RequireSettled(t, controller, set, db)
}

func TestAnAccountingWaitsForAControllerOfAnotherNamespace(t *testing.T) {
	t.Parallel()
	w, guest := apptest.New(t, env), apptest.New(t, env)
	db, _ := newAccounting(w)
	await.Edit(t, w.Client, db, func() { db.Annotations = map[string]string{reference.AllowedNamespacesAnnotation: guest.Namespace} })
	controller := guest.Controller(func(spec *v1beta1.ControllerSpec) {
		spec.AccountingRef = &v1beta1.ObjectReference{Namespace: w.Namespace, Name: db.Name}
	})
	run := w.Run()
	run.Namespaces = append(run.Namespaces, guest.Namespace)
	env.Start(t, run)
	await.Reason(t, w.Client, db, store.ReasonStarting)

	require.NoError(t, w.Client.Delete(t.Context(), db))
	assert.Contains(t, await.Reason(t, w.Client, db, member.ReasonInUse), guest.Namespace+"/slurm")
	require.NoError(t, w.Client.Delete(t.Context(), controller))
	await.Gone(t, w.Client, db)
}
