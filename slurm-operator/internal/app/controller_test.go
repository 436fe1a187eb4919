package app_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/apptest"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/slurm/slurmtest"
	"quintet.dev/slurm-operator/internal/store"
)

func TestAControllerRunsSlurmctldWithItsStateOnAClaim(t *testing.T) {
	w := start(t)
	controller, set := w.Controller(), slurmctldOf(w)
	assert.Contains(t, await.Reason(t, w.Client, controller, store.ReasonStarting), "slurm-controller")
	w.RollOut(set)
	await.Ready(t, w.Client, controller)

	assert.Equal(t, "24.11.5", controller.Status.Version)
	assert.Equal(t, "statesave", set.Spec.VolumeClaimTemplates[0].Name)
	main := set.Spec.Template.Spec.Containers[0]
	assert.Equal(t, "registry.quintet.dev/slurmctld:24.11", main.Image)
	assert.Empty(t, main.Command)
	assert.Nil(t, main.LivenessProbe)
	awaitConfig(w, "SlurmctldHost=slurm-controller-0(slurm-controller."+w.Namespace+")", true)
	await.Object(t, w.Client, &corev1.Service{ObjectMeta: w.Meta("slurm-controller")}, nil)
	w.Operator.RequireSettled(t, controller)
	w.Operator.RequireSecretsKept(t, w.Namespace, []string{apptest.SlurmKey, apptest.JWTKey}, controller, set)
}

func TestConfigurationChangesInOneWriteAndRestartsNothing(t *testing.T) {
	w := start(t)
	controller, set := w.Controller(), slurmctldOf(w)
	w.RollOut(set)
	w.Create(&corev1.ConfigMap{ObjectMeta: w.Meta("files"), Data: map[string]string{"gres.conf": "Name=gpu File=/dev/gpu0\r\n"}})
	await.Edit(t, w.Client, controller, func() {
		controller.Spec.ExtraConf = "SlurmctldParameters=idle_on_node_suspend"
		controller.Spec.ConfigFileRefs = []v1beta1.ObjectReference{{Name: "files"}}
	})
	config := awaitConfig(w, "SlurmctldParameters=enable_configless,enable_stepmgr,idle_on_node_suspend", true)
	assert.Equal(t, "Name=gpu File=/dev/gpu0\n", config.Data["gres.conf"])
	await.Ready(t, w.Client, controller)
	await.Object(t, w.Client, set, nil)
	assert.EqualValues(t, 1, set.Generation)
	w.Operator.RequireSettled(t, controller)
}

func TestAMissingKeyIsReportedAndANewOneRestartsSlurmctld(t *testing.T) {
	w := start(t)
	controller := w.Controller(func(spec *v1beta1.ControllerSpec) { spec.SlurmKeyRef.Name = "later" })
	assert.Contains(t, await.Reason(t, w.Client, controller, store.ReasonMissing), "/later does not exist")
	secret := &corev1.Secret{ObjectMeta: w.Meta("later"), StringData: map[string]string{"slurm.key": "one"}}
	require.NoError(t, await.Absent(t.Context(), w.Client, secret.DeepCopy()))
	w.Operator.RequireSettled(t, controller)

	w.Create(secret)
	set := slurmctldOf(w)
	w.RollOut(set)
	await.Edit(t, w.Client, secret, func() { secret.Data["slurm.key"] = []byte("two") })
	await.Object(t, w.Client, set, func() error { return await.Equal(2, set.Generation) })
	w.Operator.RequireSettled(t, controller)
}

func TestTheOperatorsOwnSlurmrestdGivesWayToARestApi(t *testing.T) {
	w := start(t)
	controller, own := w.Controller(), &appsv1.Deployment{ObjectMeta: w.Meta("slurm-operator-restapi")}
	await.Object(t, w.Client, own, nil)

	require.NoError(t, w.Apply("RestApi", "rest", "{controllerRef: {name: slurm}, service: {port: 80}, slurmrestd: {args: [-v]}}"))
	await.Gone(t, w.Client, own)
	restAPI, deployment := &v1beta1.RestApi{ObjectMeta: w.Meta("rest")}, &appsv1.Deployment{ObjectMeta: w.Meta("rest-restapi")}
	w.RollOut(deployment)
	assert.Contains(t, await.Reason(t, w.Client, restAPI, store.ReasonRunning), ":80")
	assert.Equal(t, []string{"-s", "openapi/slurmctld", "-v", "0.0.0.0:6820"}, deployment.Spec.Template.Spec.Containers[0].Args)
	w.Operator.RequireSettled(t, controller, restAPI)
}

func TestAPartitionStaysWhileJobRecordsNameIt(t *testing.T) {
	w := start(t)
	controller := w.Controller()
	set := w.NodeSet("cpu", 0, func(spec *v1beta1.NodeSetSpec) {
		spec.Partition = v1beta1.NodeSetPartition{Enabled: true, Config: "MaxTime=60"}
	})
	awaitConfig(w, "PartitionName=cpu Nodes=cpu MaxTime=60", true)
	job := w.Slurm.Submit(slurmtest.Job{Partition: "cpu"})

	await.Edit(t, w.Client, set, func() { set.Spec.Partition.Enabled = false })
	awaitConfig(w, "PartitionName=cpu Nodes=cpu MaxTime=60 State=DRAIN", true)
	w.Slurm.Forget(job)
	awaitConfig(w, "State=DRAIN", false)
	w.Operator.RequireSettled(t, controller, set)
}

func TestAControllerAndItsKeysOutliveTheNodeSets(t *testing.T) {
	w := start(t)
	keys := &corev1.Secret{ObjectMeta: w.Meta("keys")}
	await.Edit(t, w.Client, keys, func() { keys.Labels = map[string]string{v1beta1.LabelHoldWhileInUse: "true"} })
	controller, set := w.Controller(), w.NodeSet("cpu", 1)
	await.Ready(t, w.Client, set)
	await.Object(t, w.Client, keys, func() error { return await.Equal([]string{v1beta1.FinalizerInUse}, keys.Finalizers) })

	require.NoError(t, w.Client.Delete(t.Context(), keys))
	require.NoError(t, w.Client.Delete(t.Context(), controller))
	assert.Contains(t, await.Reason(t, w.Client, controller, member.ReasonInUse), "/cpu")
	w.Operator.RequireSettled(t, controller)
	require.NoError(t, w.Client.Delete(t.Context(), set))
	await.Gone(t, w.Client, controller)
	await.Gone(t, w.Client, keys)
}

func TestSomeoneElsesObjectIsAConflict(t *testing.T) {
	w := start(t)
	theirs := &corev1.ConfigMap{ObjectMeta: w.Meta("slurm-config"), Data: map[string]string{"theirs": "kept"}}
	w.Create(theirs)
	controller := w.Controller()
	assert.Contains(t, await.Reason(t, w.Client, controller, conditions.ReasonConflict), "slurm-config")
	w.Operator.RequireSettled(t, controller)
	await.Object(t, w.Client, theirs, nil)
	assert.Equal(t, map[string]string{"theirs": "kept"}, theirs.Data)
}

func TestAdmission(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, env)
	const keys = "slurmKeyRef: {name: k, key: k}, jwtKeyRef: {name: k, key: k}"
	for i, refused := range []struct{ kind, spec, says string }{
		{"Controller", "{jwtKeyRef: {name: k, key: k}}", "slurmKeyRef"},
		{"Controller", "{slurmKeyRef: {name: k, key: k}}", "jwtKeyRef"},
		{"Controller", "{external: true}", "externalConfig"},
		{"Controller", "{" + keys + ", clusterName: " + strings.Repeat("x", 41) + "}", "clusterName"},
		{"NodeSet", "{controllerRef: {name: ''}}", "must not be empty"},
		{"NodeSet", "{controllerRef: {name: c}, extraConf: Weight}", "Key=Value"},
		{"NodeSet", `{controllerRef: {name: c}, partition: {enabled: true, config: "a=b\nc=d"}}`, "partition.config"},
		{"NodeSet", "{controllerRef: {name: c}, updateStrategy: {rollingUpdate: {maxUnavailable: 0%}}}", "above 0"},
		{"NodeSet", "{controllerRef: {name: c}, replicas: 65537}", "65536"},
		{"Token", "{username: u}", "jwtKeyRef"},
	} {
		assert.ErrorContains(t, w.Apply(refused.kind, fmt.Sprint("case", i), refused.spec), refused.says, refused.spec)
	}

	controller := w.Controller(func(spec *v1beta1.ControllerSpec) { spec.JwtHs256KeyRef, spec.JwtKeyRef = spec.JwtKeyRef, nil })
	controller.Spec.JwtHs256KeyRef, controller.Spec.JwtKeyRef = nil, controller.Spec.JwtHs256KeyRef
	require.NoError(t, w.Client.Update(t.Context(), controller), "the key may move to the newer field")
	for field, change := range map[string]func(*v1beta1.ControllerSpec){
		"JWT key":     func(spec *v1beta1.ControllerSpec) { spec.JwtKeyRef.Name = "other" },
		"Slurm key":   func(spec *v1beta1.ControllerSpec) { spec.SlurmKeyRef.Name = "other" },
		"name":        func(spec *v1beta1.ControllerSpec) { spec.ClusterName = "other" },
		"persistence": func(spec *v1beta1.ControllerSpec) { spec.Persistence.Enabled = new(false) },
		"external": func(spec *v1beta1.ControllerSpec) {
			spec.External, spec.ExternalConfig = true, v1beta1.ExternalConfig{Host: "h", Port: 1}
		},
	} {
		changed := controller.DeepCopy()
		change(&changed.Spec)
		assert.ErrorContains(t, w.Client.Update(t.Context(), changed), "cannot", field)
	}
}
