package app_test

import (
	"crypto/rsa"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/apptest"
	"quintet.dev/slurm-operator/internal/workload"
)

func newLoginSet(w *apptest.World) (*v1beta1.LoginSet, *appsv1.Deployment) {
	set := &v1beta1.LoginSet{ObjectMeta: w.Meta("login"), Spec: v1beta1.LoginSetSpec{
		ControllerRef: v1beta1.ObjectReference{Name: "slurm"}, SssdConfRef: secretWith(w, "sssd", "marker-sssd-conf"),
	}}
	w.Create(set)
	return set, &appsv1.Deployment{ObjectMeta: w.Meta("login")}
}

func hostKeysOf(w *apptest.World) *corev1.Secret {
	keys := &corev1.Secret{ObjectMeta: w.Meta("login-ssh-host-keys")}
	await.Object(w.T, w.Client, keys, nil)
	return keys
}

func TestALoginSetRollsForEachInputAndKeepsItsHostKeys(t *testing.T) {
	w := start(t)
	w.Controller(func(spec *v1beta1.ControllerSpec) { spec.Service.Port = 7817 })
	set, deployment := newLoginSet(w)
	w.RollOut(deployment)
	await.Ready(t, w.Client, set)
	assert.Equal(t, []corev1.EnvVar{{Name: "SACKD_OPTIONS", Value: "--conf-server slurm-controller." + w.Namespace + ":7817"}}, deployment.Spec.Template.Spec.Containers[0].Env)
	keys := hostKeysOf(w)
	assert.True(t, *keys.Immutable)
	for _, kind := range []string{"rsa", "ecdsa", "ed25519"} {
		signer, err := ssh.ParsePrivateKey(keys.Data["ssh_host_"+kind+"_key"])
		require.NoError(t, err)
		assert.Equal(t, ssh.MarshalAuthorizedKey(signer.PublicKey()), keys.Data["ssh_host_"+kind+"_key.pub"])
		if public, ok := signer.PublicKey().(ssh.CryptoPublicKey).CryptoPublicKey().(*rsa.PublicKey); ok {
			assert.Equal(t, 3072, public.N.BitLen())
		}
	}

	w.Start()
	slurmKeys := &corev1.Secret{ObjectMeta: w.Meta("keys")}
	for i, change := range []func(){
		func() {
			await.Edit(t, w.Client, set, func() { set.Spec.RootSshAuthorizedKeys = "ssh-ed25519 AAAA\r\n" })
		},
		func() { await.Edit(t, w.Client, set, func() { set.Spec.ExtraSshdConfig = "X11Forwarding no" }) },
		func() { setSecret(w, "sssd", "marker-other") },
		func() {
			await.Edit(t, w.Client, slurmKeys, func() { slurmKeys.Data["slurm.key"] = []byte("marker-new") })
		},
	} {
		change()
		awaitGeneration(w, deployment, int64(i+2))
	}
	config := &corev1.ConfigMap{ObjectMeta: w.Meta("login-ssh-config")}
	await.Object(t, w.Client, config, nil)
	assert.Equal(t, "ssh-ed25519 AAAA\n", config.Data["authorized_keys"])
	assert.Equal(t, keys.Data, hostKeysOf(w).Data)
	w.Operator.RequireSettled(t, set)
	w.Operator.RequireSecretsKept(t, w.Namespace, []string{"marker-", "PRIVATE KEY"}, set, deployment)
}

func TestALoginSetScalesAndTakesAStrategyAndAServiceTemplate(t *testing.T) {
	w := start(t)
	w.Controller()
	set, deployment := newLoginSet(w)
	w.RollOut(deployment)
	scale := &autoscalingv1.Scale{}
	require.NoError(t, w.Client.SubResource("scale").Patch(t.Context(), set, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":3}}`)), client.WithSubResourceBody(scale)))
	awaitGeneration(w, deployment, 2)
	w.RollOut(deployment)
	await.Object(t, w.Client, set, func() error { return await.Equal(3, set.Status.Replicas) })
	require.NoError(t, w.Client.SubResource("scale").Get(t.Context(), set, scale))
	assert.Equal(t, "app.kubernetes.io/instance=login,app.kubernetes.io/name=login", scale.Status.Selector)

	patchSpec(w, set, `"strategy":{"type":"Recreate"},"service":{"port":2222,"nodePort":30022,"spec":{"type":"NodePort"},"metadata":{"annotations":{"a":"b"}}}`)
	await.Object(t, w.Client, deployment, func() error { return await.Equal(appsv1.RecreateDeploymentStrategyType, deployment.Spec.Strategy.Type) })
	service := &corev1.Service{ObjectMeta: w.Meta("login")}
	await.Object(t, w.Client, service, func() error { return await.Equal(30022, service.Spec.Ports[0].NodePort) })
	assert.EqualValues(t, 2222, service.Spec.Ports[0].Port)
	assert.Equal(t, "b", service.Annotations["a"])

	patchSpec(w, set, `"replicas":1,"service":{"spec":{"externalIPs":["192.0.2.1"]}}`)
	assert.Contains(t, await.Reason(t, w.Client, set, workload.ReasonNotAllowed), "--allow-external-ips")
	await.Object(t, w.Client, deployment, func() error { return await.Equal(1, *deployment.Spec.Replicas) })
	w.Operator.RequireSettled(t, set)
}

func TestHostKeysThatExistAreNeverReplaced(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, env)
	w.Controller()
	set, deployment := newLoginSet(w)
	theirs := &corev1.Secret{ObjectMeta: w.Meta("login-ssh-host-keys"), Data: map[string][]byte{"other": []byte("x")}}
	w.Create(theirs)
	w.Start()
	assert.Contains(t, await.Reason(t, w.Client, set, conditions.ReasonConflict), "ssh_host_ecdsa_key")

	await.Edit(t, w.Client, theirs, func() {
		for _, kind := range []string{"rsa", "ecdsa", "ed25519"} {
			theirs.Data["ssh_host_"+kind+"_key"], theirs.Data["ssh_host_"+kind+"_key.pub"] = []byte("private"), []byte("public")
		}
	})
	w.RollOut(deployment)
	await.Ready(t, w.Client, set)
	assert.Equal(t, theirs.ResourceVersion, hostKeysOf(w).ResourceVersion, "a user's own keys are used as they are")

	await.Edit(t, w.Client, theirs, func() {
		theirs.Immutable, theirs.OwnerReferences = new(true), []metav1.OwnerReference{*metav1.NewControllerRef(set, v1beta1.SchemeGroupVersion.WithKind("LoginSet"))}
	})
	w.Operator.RequireSettled(t, set)
	assert.Equal(t, theirs.Data, hostKeysOf(w).Data, "so are those that another operator made")
}
