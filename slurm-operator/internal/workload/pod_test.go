package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"quintet.dev/slurm-operator/api/v1beta1"
)

func build(t *testing.T, container, template string) corev1.PodTemplateSpec {
	main := Slurmd.Container("ours")
	main.Args, main.SecurityContext = []string{"-Z"}, &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(7))}
	pod := Pod{
		Daemon: Slurmd, Spec: corev1.PodSpec{Containers: []corev1.Container{main}, Volumes: []corev1.Volume{MemoryVolume("run")}},
		Owner: &metav1.ObjectMeta{Name: "cpu", Labels: map[string]string{"team": "owner", "site": "owner"}, Annotations: map[string]string{"meta.helm.sh/release-name": "x"}},
	}
	var wrapper v1beta1.ContainerWrapper
	require.NoError(t, yaml.Unmarshal([]byte(container), &wrapper))
	require.NoError(t, yaml.Unmarshal([]byte(template), &pod.Template))
	pod.Containers = map[string]v1beta1.ContainerWrapper{Slurmd.Name: wrapper}
	built, err := pod.Build()
	require.NoError(t, err)
	return built
}

func TestAnExplicitFalseOrZeroSurvivesTheMerge(t *testing.T) {
	built := build(t, "{securityContext: {privileged: false, runAsUser: 0}, args: [-v], env: null}", "spec: {automountServiceAccountToken: true}")
	main := built.Spec.Containers[0]
	assert.Equal(t, &corev1.SecurityContext{Privileged: new(false), RunAsUser: new(int64(0))}, main.SecurityContext)
	assert.Equal(t, []string{"-Z", "-v"}, main.Args)
	assert.True(t, *built.Spec.AutomountServiceAccountToken)
}

func TestProbesHaveExactlyOneHandler(t *testing.T) {
	main := build(t, "{readinessProbe: {exec: {command: [check]}}, livenessProbe: {periodSeconds: 30}}", "{}").Spec.Containers[0]
	want := corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"check"}}}
	assert.Equal(t, want, main.ReadinessProbe.ProbeHandler)
	assert.Equal(t, want, main.LivenessProbe.ProbeHandler)
}

func TestTheTemplateAddsContainersAndReplacesVolumes(t *testing.T) {
	built := build(t, "{}", `
metadata: {labels: {team: template, app.kubernetes.io/name: other}}
spec: {containers: [{name: extra, image: x}], volumes: [{name: run, hostPath: {path: /run}}]}`)
	assert.Equal(t, "extra", built.Spec.Containers[1].Name)
	assert.Equal(t, []corev1.Volume{{Name: "run", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/run"}}}}, built.Spec.Volumes)
	assert.Subset(t, built.Labels, map[string]string{"site": "owner", "team": "template", LabelName: "slurmd"})
	assert.NotContains(t, built.Annotations, "meta.helm.sh/release-name")
}

func TestSiblingImages(t *testing.T) {
	assert.Equal(t, "host:5000/a/slurmd:25.11", Sibling("host:5000/a/slurmctld:25.11@sha256:00", Slurmd))
	assert.Empty(t, Sibling("example.com/everything:1", Slurmd))
}
