//go:build e2e

package slurmcluster

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/slurmlab"
	"quintet.dev/shared/await"
	"quintet.dev/slurm-operator/api/v1beta1"
)

// offerGPUs does for one Node what NVIDIA's device plugin would: a label and an extended resource.
func offerGPUs(t *testing.T, name string) {
	patch := func(ctx context.Context, label, count string) {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		require.NoError(t, suite.Client.Patch(ctx, node, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{"nvidia.com/gpu.present":%s}}}`, label))))
		require.NoError(t, suite.Client.Status().Patch(ctx, node, client.RawPatch(types.MergePatchType,
			fmt.Appendf(nil, `{"status":{"capacity":{"nvidia.com/gpu":%[1]s},"allocatable":{"nvidia.com/gpu":%[1]s}}}`, count))))
	}
	t.Cleanup(func() { patch(context.Background(), "null", "null") })
	patch(t.Context(), `"true"`, `"4"`)
}

func gpuJobRuns(t *testing.T, c slurmlab.Cluster) {
	taken := kubectl(t, c, "get", "pod", cpuWorker, "--output", "jsonpath={.spec.nodeName}")
	offerGPUs(t, lab.Workers[slices.IndexFunc(lab.Workers, func(node string) bool {
		return node != taken && kubectl(t, c, "get", "node", node, "--output", "jsonpath={.spec.unschedulable}") == ""
	})])

	set := &v1beta1.NodeSet{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(example(t, "gpu-daemonset.yaml")), set))
	set.Namespace = c.Namespace
	// Stand-ins for the device files, which the values' gres.conf names.
	for i, device := range []string{"null", "zero", "full", "urandom"} {
		pod := &set.Spec.Template.PodSpecWrapper
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "gpu-" + device, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/dev/" + device}}})
		set.Spec.Slurmd.VolumeMounts = append(set.Spec.Slurmd.VolumeMounts, corev1.VolumeMount{Name: "gpu-" + device, MountPath: fmt.Sprint("/dev/nvidia", i)})
	}
	require.NoError(t, suite.Client.Create(t.Context(), set))
	awaitReady(t, set)

	output := awaitOutput(t, "devices=", func() (string, error) {
		return c.Srun(t.Context(), "--chdir=/tmp", "--partition=gpu", "--gres=gpu:1", "sh", "-c", "echo devices=$CUDA_VISIBLE_DEVICES")
	})
	assert.Equal(t, "devices=0", output)
	assert.Equal(t, "gpu:4", awaitOutput(t, "gpu:", func() (string, error) {
		return c.Run(t.Context(), "sinfo", "--noheader", "--partition=gpu", "--format=%G")
	})[:5])

	require.NoError(t, suite.Client.Delete(t.Context(), set))
	await.Within(t, labtest.Patience, "the NodeSet to go", func() error { return await.Absent(t.Context(), suite.Client, set) })
}
