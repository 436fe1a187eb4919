// Package bench holds the operator's benchmarks, which `make bench` runs.
package bench

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/shared/bench"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/apptest"
)

const operator = "slurm-operator"

func BenchmarkIdle(b *testing.B) {
	rig := bench.Start(b, apptest.EnvConfig())
	rig.ReportIdle(func() *bench.Process { return rig.Run(operator) })
}

func BenchmarkNodeSet(b *testing.B) {
	for _, size := range []int{500, 5000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) { benchmarkNodeSet(b, size) })
	}
}

func benchmarkNodeSet(b *testing.B, size int) {
	rig := bench.Start(b, apptest.EnvConfig())
	w := apptest.New(b, rig.Env)
	process := rig.Run(operator, "--slurmrestd-url="+w.Config.RestURL)
	w.Controller()
	require.NoError(b, w.Apply("RestApi", "slurm", "{controllerRef: {name: slurm}}"))
	set := w.NodeSet("cpu", 0)
	scale := func(replicas int) {
		require.NoError(b, w.Client.Patch(b.Context(), set, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))))
		rig.Until("the workers", func() error {
			if err := await.Reread(b.Context(), w.Client, set); err != nil {
				return err
			}
			status := set.Status
			return await.Equal([]int{replicas, replicas, replicas, replicas},
				[]int{int(status.Replicas), int(status.ReadyReplicas), int(status.SlurmIdle), w.Kubelet.ShownIdle()})
		})
	}
	scale(1)
	sample := &corev1.Pod{ObjectMeta: w.Meta("cpu-0")}
	await.Object(b, w.Client, sample, nil)
	scale(0)

	up := process.Measure(func() { scale(size) })
	process.ReportRest(func() int { return len(w.Slurm.Calls()) })
	before := len(w.Slurm.Calls())
	down := process.Measure(func() { scale(0) })
	changes := slices.DeleteFunc(w.Slurm.Calls()[before:], func(call string) bool { return !strings.HasPrefix(call, "POST") })
	b.ReportMetric(down.Took.Seconds(), "to-zero-s")
	b.ReportMetric(float64(len(changes)), "to-zero-drain-calls")
	process.Stop()
	process.Report(up, size, limit(b, rig, sample, size))
}

// limit times the two writes that each worker needs, its creation and its Slurm condition, beside the same kubelets.
func limit(b *testing.B, rig *bench.Rig, sample *corev1.Pod, size int) time.Duration {
	w := apptest.New(b, rig.Env)
	name := func(i int) string { return "cpu-" + strconv.Itoa(i) }
	start := time.Now()
	rig.InParallel(size, func(ctx context.Context, i int) error {
		pod := &corev1.Pod{ObjectMeta: w.Meta(name(i)), Spec: *sample.Spec.DeepCopy()}
		pod.Labels, pod.Annotations, pod.Spec.Hostname, pod.Spec.NodeName = sample.Labels, sample.Annotations, pod.Name, ""
		return rig.Measured.Create(ctx, pod.DeepCopy())
	})
	rig.Until("the pods to run", func() error { return await.Equal(size, w.Kubelet.Started()) })
	idle := client.RawPatch(types.StrategicMergePatchType, []byte(`{"status":{"conditions":[{"type":"`+v1beta1.PodConditionPrefix+`Idle","status":"True"}]}}`))
	rig.InParallel(size, func(ctx context.Context, i int) error {
		return rig.Measured.Status().Patch(ctx, &corev1.Pod{ObjectMeta: w.Meta(name(i))}, idle)
	})
	return time.Since(start)
}
