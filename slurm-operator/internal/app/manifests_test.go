package app_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/shared/manifest"
	"quintet.dev/shared/testenv"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/apptest"
)

const root = "../../.."

func helmTemplate(t *testing.T, chart, namespace, values string) (string, error) {
	helm, err := exec.LookPath(root + "/.cache/bin/helm")
	if err != nil {
		t.Skip("Helm is missing: run `make tools`")
	}
	cmd := exec.CommandContext(t.Context(), helm, "template", "slurm", root+"/deploy/charts/"+chart, "--namespace", namespace, "--values", "-")
	cmd.Stdin = strings.NewReader(values)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, &stderr)
	}
	return string(text), nil
}

func render(t *testing.T, chart, namespace, values string) []*unstructured.Unstructured {
	text, err := helmTemplate(t, chart, namespace, values)
	require.NoError(t, err)
	objects, err := manifest.Parse([]byte(text))
	require.NoError(t, err)
	return objects
}

// requireReconciled creates objects with strict validation, plays Kubernetes' controllers, and waits until all of Slurm's kinds are Ready.
func requireReconciled(w *apptest.World, objects []*unstructured.Unstructured) {
	require.NoError(w.T, manifest.Create(w.T.Context(), w.Client, w.Namespace, objects...))
	var custom []client.Object
	for _, obj := range objects {
		if obj.GroupVersionKind().Group == v1beta1.SchemeGroupVersion.Group {
			custom = append(custom, obj)
		}
		switch kind, name := obj.GetKind(), obj.GetName(); kind {
		case "Controller", "Accounting":
			w.RollOut(&appsv1.StatefulSet{ObjectMeta: w.Meta(name + "-" + strings.ToLower(kind))})
		case "RestApi":
			w.RollOut(&appsv1.Deployment{ObjectMeta: w.Meta(name + "-restapi")})
		case "LoginSet":
			w.RollOut(&appsv1.Deployment{ObjectMeta: w.Meta(name)})
		}
	}
	for _, obj := range custom {
		ready := typed(w, obj.GetObjectKind().GroupVersionKind().Kind, obj.GetName())
		await.Ready(w.T, w.Client, ready)
		w.Operator.RequireSettled(w.T, ready)
	}
}

// typed returns a handle on an object of the Slurm API.
func typed(w *apptest.World, kind, name string) client.Object {
	empty, err := w.Client.Scheme().New(v1beta1.SchemeGroupVersion.WithKind(kind))
	require.NoError(w.T, err)
	obj := empty.(client.Object)
	obj.SetNamespace(w.Namespace)
	obj.SetName(name)
	return obj
}

// The e2e suites run these; this keeps them valid where there is no lab.
func TestExamplesAreAccepted(t *testing.T) {
	t.Parallel()
	env.RequireAccepted(t, "../../examples")
}

func TestTheManualsClusterReconciles(t *testing.T) {
	w := start(t)
	w.Create(&corev1.Secret{ObjectMeta: w.Meta("mariadb"), StringData: map[string]string{"password": "secret"}},
		&corev1.Secret{ObjectMeta: w.Meta("ldap"), StringData: map[string]string{"sssd.conf": "[sssd]"}})
	requireReconciled(w, render(t, "slurm-cluster", w.Namespace, "keys: {jwt: {existingSecret: keys}}\n"+testenv.ManualYAML(t, "slurm-cluster.md")))
}

func TestSlinkysManifestsReconcile(t *testing.T) {
	files, err := filepath.Glob(testenv.CompatDir(t, "slurm") + "/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	w := start(t)
	var objects []*unstructured.Unstructured
	for _, file := range files {
		read, err := manifest.Read(file)
		require.NoError(t, err)
		objects = append(objects, read...)
	}
	for _, obj := range objects {
		if _, found, _ := unstructured.NestedString(obj.Object, "spec", "controllerRef", "namespace"); found {
			require.NoError(t, unstructured.SetNestedField(obj.Object, w.Namespace, "spec", "controllerRef", "namespace"))
		}
	}
	for name, key := range map[string]string{
		"test-release-slurm-auth-slurm": "slurm.key", "test-release-slurm-auth-jwt": "jwt.key", "slurm-auth-jwt": "jwt.key",
		"test-release-slurm-sssd-conf": "sssd.conf", "mariadb-password": "password",
	} {
		w.Create(&corev1.Secret{ObjectMeta: w.Meta(name), StringData: map[string]string{key: apptest.JWTKey}})
	}
	for _, script := range []string{"prolog", "epilog"} {
		w.Create(&corev1.ConfigMap{ObjectMeta: w.Meta("test-release-slurm-" + script + "-dcgm"), Data: map[string]string{script + ".sh": "#!/bin/sh"}})
	}
	requireReconciled(w, objects)
}

func TestTheClusterChartReconcilesWithEverythingOn(t *testing.T) {
	w := start(t)
	requireReconciled(w, render(t, "slurm-cluster", w.Namespace, `
keys: {jwt: {existingSecret: keys}}
image: {registry: example.invalid/slurm, tag: "25.05"}
imagePullSecrets: [name: pull]
scripts: {prologSlurmctld: {start.sh: "#!/bin/sh"}}
nodeSets:
  cpu: {ssh: {enabled: true}, workloadDisruptionProtection: false}
  gpu: {gpus: 2, slurmd: {resources: {limits: {memory: 1Gi}}}}
  unused: {enabled: false}
partitions: {long: {nodeSets: [cpu, gpu], config: MaxTime=60}}
accounting: {enabled: true, storageConfig: {host: db, passwordKeyRef: {name: keys, key: slurm.key}}}
login: {enabled: true}
directory: {sssdConf: "[sssd]", caConfigMap: ca}
home: {enabled: true}
tokens: {portal: {username: portal}}`))

	config := awaitConfig(w, "NodeSet=long_gpu Feature=gpu\nPartitionName=long Nodes=long_cpu,long_gpu MaxTime=60", true)
	assert.Contains(t, config.Data["slurm.conf"], "PrologSlurmctld=/etc/slurm/start.sh")
	pod := &corev1.Pod{ObjectMeta: w.Meta("slurm-worker-gpu-0")}
	await.Object(t, w.Client, pod, nil)
	main := pod.Spec.Containers[0]
	assert.Equal(t, "example.invalid/slurm/slurmd:25.05", main.Image)
	assert.Contains(t, main.Args, "'Features=gpu Gres=gpu:2'")
	assert.Equal(t, "1Gi", main.Resources.Limits.Memory().String())
	assert.Contains(t, main.VolumeMounts, corev1.VolumeMount{Name: "home", MountPath: "/home"})
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "pull"}}, pod.Spec.ImagePullSecrets)
	set := &v1beta1.NodeSet{ObjectMeta: w.Meta("slurm-worker-cpu")}
	await.Object(t, w.Client, set, nil)
	assert.False(t, *set.Spec.WorkloadDisruptionProtection)
}

func TestTheClusterChartLeavesReplicasToTheAutoscaler(t *testing.T) {
	t.Parallel()
	text, err := helmTemplate(t, "slurm-cluster", "n", "nodeSets: {cpu: {autoscaling: {minReplicas: 0, maxReplicas: 4, idleTimeout: 5m}}}")
	require.NoError(t, err)
	assert.Contains(t, text, "minReplicas: 0")
	assert.NotContains(t, text, " replicas:")
}

func TestTheClusterChartNamesBadValues(t *testing.T) {
	t.Parallel()
	for values, says := range map[string]string{
		"nodeSet: {}":                              "nodeSet",
		"partitions: {p: {nodeSets: [gone]}}":      "partitions.p.nodeSets",
		`partitions: {p: {config: "a=b\nc=d"}}`:    "config",
		"scripts: {prolog: {a.sh: echo}}":          "a.sh",
		"accounting: {enabled: true}":              "storageConfig",
		"controller: {external: true}":             "existingSecret",
		"controller: {slurmKeyRef: {name: other}}": "slurmKeyRef",
	} {
		_, err := helmTemplate(t, "slurm-cluster", "n", values)
		assert.ErrorContains(t, err, says, values)
	}
}

func TestTheOperatorIsRestrictedAndInterceptsNothing(t *testing.T) {
	t.Parallel()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "restricted-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}}
	require.NoError(t, env.Client.Create(t.Context(), namespace))
	var deployment appsv1.Deployment
	for _, obj := range render(t, "slurm-operator", namespace.Name, "{}") {
		// Without a webhook, no other workload notices that the operator is down.
		assert.NotEqual(t, "admissionregistration.k8s.io", obj.GroupVersionKind().Group)
		_, converts, _ := unstructured.NestedMap(obj.Object, "spec", "conversion", "webhook")
		assert.False(t, converts, obj.GetName())
		if obj.GetKind() == "Deployment" {
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &deployment))
		}
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "operator"}, Spec: deployment.Spec.Template.Spec}
	require.NoError(t, env.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll))
	pod.Spec.SecurityContext = nil
	assert.ErrorContains(t, env.Client.Create(t.Context(), pod, client.DryRunAll), "restricted", "this API server must enforce the level")
}
