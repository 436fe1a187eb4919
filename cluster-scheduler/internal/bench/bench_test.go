// Package bench holds the scheduler's benchmarks, which `make bench` runs.
package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/internal/app"
	"quintet.dev/cluster-scheduler/internal/placement"
	"quintet.dev/cluster-scheduler/internal/scheduler"
	"quintet.dev/shared/bench"
	"quintet.dev/shared/testenv"
)

const (
	perCluster = 10
	config     = "scheduler: {purposeMappings: {workload: {tenancyCount: %d, template: {spec: {profile: example, tenancy: Shared}}}}}"
)

func start(b *testing.B) (rig *bench.Rig, run func() *bench.Process) {
	rig = bench.Start(b, testenv.Config{Definition: app.Definition(scheduler.ConfigOrigin{}), Chart: "../../../deploy/charts/cluster-scheduler"})
	file := filepath.Join(b.TempDir(), "config.yaml")
	require.NoError(b, os.WriteFile(file, fmt.Appendf(nil, config, perCluster), 0o600))
	return rig, func() *bench.Process { return rig.Run("cluster-scheduler", "--config="+file) }
}

func BenchmarkIdle(b *testing.B) {
	rig, run := start(b)
	rig.ReportIdle(run)
}

// BenchmarkBacklog starts the scheduler while the requests wait, so the time is its own, start-up included.
func BenchmarkBacklog(b *testing.B) {
	bench.Tenfold(b, 1000, func(b *testing.B, size int) bench.Cost {
		rig, run := start(b)
		work, fewest := newBatch(b, rig, size), newBatch(b, rig, min(size, 2000))
		work.submit()
		process := run()
		cost := process.Measure(work.awaitGrants)
		process.ReportRest(5*time.Second, nil)
		process.Stop()
		fewest.submit()
		rig.Report(cost, size)
		rig.ReportLimit(cost, size, len(fewest.requests), fewest.granter(work))
		b.ReportMetric(float64(size)/cost.Took.Seconds(), "grants/s")
		return cost
	})
}

// BenchmarkBurst makes the requests while the scheduler runs. Their creation counts in its time and in the limit's.
func BenchmarkBurst(b *testing.B) {
	const size = 1000
	rig, run := start(b)
	work, fewest, process := newBatch(b, rig, size), newBatch(b, rig, size), run()
	process.AwaitCalm()
	cost := process.Measure(func() {
		work.submit()
		work.awaitGrants()
	})
	process.Stop()
	grant := fewest.granter(work)
	rig.Report(cost, size)
	rig.ReportLimit(cost, size, size, func() {
		fewest.submit()
		grant()
	})
}

// batch is a namespace of requests.
type batch struct {
	b         *testing.B
	rig       *bench.Rig
	namespace string
	requests  []*v1alpha1.ClusterRequest
	granted   func(int)
}

func newBatch(b *testing.B, rig *bench.Rig, size int) *batch {
	namespace := rig.Namespace(b)
	return &batch{b, rig, namespace, make([]*v1alpha1.ClusterRequest, size), bench.Count(rig, &v1alpha1.ClusterRequest{}, namespace,
		func(request *v1alpha1.ClusterRequest) bool {
			return request.Status.Phase == v1alpha1.RequestPhaseGranted
		})}
}

func (w *batch) meta(i int) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.namespace, Name: "n" + strconv.Itoa(i)}
}

func (w *batch) submit() {
	w.rig.InParallel(len(w.requests), func(ctx context.Context, i int) error {
		w.requests[i] = &v1alpha1.ClusterRequest{ObjectMeta: w.meta(i), Spec: v1alpha1.ClusterRequestSpec{Purpose: "workload"}}
		return w.rig.Client.Create(ctx, w.requests[i])
	})
}

func (w *batch) awaitGrants() { w.granted(len(w.requests)) }

// granter checks a batch that the scheduler has served. It returns a function that reaches the same end for
// this one with the fewest writes: for each request its finalizer and its status, and each Cluster made with its bindings.
func (w *batch) granter(served *batch) func() {
	var clusters v1alpha1.ClusterList
	require.NoError(w.b, w.rig.Client.List(w.b.Context(), &clusters, client.InNamespace(served.namespace)))
	require.Len(w.b, clusters.Items, len(served.requests)/perCluster)
	for i := range clusters.Items {
		require.Len(w.b, placement.Bindings(&clusters.Items[i]), perCluster)
	}
	sample, api := served.requests[0], w.rig.Measured
	require.NoError(w.b, w.rig.Client.Get(w.b.Context(), client.ObjectKeyFromObject(sample), sample))
	finalizer := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"finalizers":[%q]}}`, v1alpha1.RequestFinalizer))
	return func() {
		w.rig.InParallel(len(w.requests), func(ctx context.Context, i int) error { return api.Patch(ctx, w.requests[i], finalizer) })
		w.rig.InParallel(len(w.requests)/perCluster, func(ctx context.Context, i int) error {
			cluster := &v1alpha1.Cluster{ObjectMeta: w.meta(i), Spec: clusters.Items[i].Spec}
			for _, request := range w.requests[i*perCluster:][:perCluster] {
				cluster.Finalizers = append(cluster.Finalizers, v1alpha1.BindingFinalizerPrefix+string(request.UID))
			}
			return api.Create(ctx, cluster)
		})
		w.rig.InParallel(len(w.requests), func(ctx context.Context, i int) error {
			request := w.requests[i]
			request.ManagedFields, request.Status = nil, *sample.Status.DeepCopy()
			return api.Status().Update(ctx, request)
		})
		w.awaitGrants()
	}
}
