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

func BenchmarkNodeSet(b *testing.B) { bench.Tenfold(b, 500, benchmarkNodeSet) }

func benchmarkNodeSet(b *testing.B, size int) bench.Cost {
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
	process.AwaitCalm()

	up := process.Measure(func() { scale(size) })
	process.ReportRest(20*time.Second, func() int { return len(w.Slurm.Calls()) })
	before := len(w.Slurm.Calls())
	down := process.Measure(func() { scale(0) })
	calls := func(method string) float64 {
		return float64(len(slices.DeleteFunc(w.Slurm.Calls()[before:], func(call string) bool { return !strings.HasPrefix(call, method) })))
	}
	b.ReportMetric(down.Took.Seconds(), "to-zero-s")
	b.ReportMetric(down.PeakMiB, "to-zero-peak-MiB")
	b.ReportMetric(float64(down.Requests.Writes())/float64(size), "to-zero-writes/object")
	b.ReportMetric(calls("POST"), "to-zero-drain-calls")
	b.ReportMetric(calls("DELETE"), "to-zero-delete-calls")
	process.Stop()
	rig.Report(up, size)
	other, pods := apptest.New(b, rig.Env), min(size, 1500)
	rig.ReportLimit(up, size, pods, func() { limit(rig, other, sample, pods) })
	return up
}

// limit makes the two writes that each worker needs, its creation and its Slurm condition, beside the same kubelets.
func limit(rig *bench.Rig, w *apptest.World, sample *corev1.Pod, size int) {
	name := func(i int) string { return "cpu-" + strconv.Itoa(i) }
	rig.InParallel(size, func(ctx context.Context, i int) error {
		pod := &corev1.Pod{ObjectMeta: w.Meta(name(i)), Spec: *sample.Spec.DeepCopy()}
		pod.Labels, pod.Annotations, pod.OwnerReferences = sample.Labels, sample.Annotations, sample.OwnerReferences
		pod.Spec.Hostname, pod.Spec.NodeName = pod.Name, ""
		return rig.Measured.Create(ctx, pod.DeepCopy())
	})
	rig.Until("the pods to run", func() error { return await.Equal(size, w.Kubelet.Started()) })
	idle := client.RawPatch(types.StrategicMergePatchType, []byte(`{"status":{"conditions":[{"type":"`+v1beta1.PodConditionPrefix+`Idle","status":"True"}]}}`))
	rig.InParallel(size, func(ctx context.Context, i int) error {
		return rig.Measured.Status().Patch(ctx, &corev1.Pod{ObjectMeta: w.Meta(name(i))}, idle)
	})
}
