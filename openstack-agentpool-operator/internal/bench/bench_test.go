// Package bench holds the operator's benchmarks, which `make bench` runs.
package bench

import (
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/app"
	"quintet.dev/openstack-agentpool-operator/internal/cloud/cloudtest"
	"quintet.dev/shared/bench"
	"quintet.dev/shared/hypershifttest"
	"quintet.dev/shared/manifest"
	"quintet.dev/shared/testenv"
)

const (
	operator = "openstack-agentpool-operator"
	mib      = 1 << 20
)

func start(b *testing.B) *bench.Rig {
	return bench.Start(b, testenv.Config{
		Definition: app.DefaultConfig().Definition(), Chart: "../../../deploy/charts/" + operator, CRDs: hypershifttest.CRDs("../../.."),
	})
}

func BenchmarkIdle(b *testing.B) {
	rig := start(b)
	rig.ReportIdle(func() *bench.Process { return rig.Run(operator) })
}

func BenchmarkHosts(b *testing.B) {
	bench.Tenfold(b, 20, func(b *testing.B, size int) bench.Cost {
		w := newWorld(b, mib)
		cost := w.scaleTo(size)
		w.rig.Report(cost, size)
		b.ReportMetric(float64(w.downloads.Load()), "downloads")
		b.ReportMetric(float64(w.cloud.Count(""))/float64(size), "cloud-calls/host")
		// Servers are checked once a minute, so a shorter rest could miss the check.
		if size > 20 {
			w.process.ReportRest(time.Minute, func() int { return w.cloud.Count("") })
		}
		return cost
	})
}

// BenchmarkISO reports what a large ISO adds to the memory that the first host leaves behind.
func BenchmarkISO(b *testing.B) {
	peaks := map[int64]float64{}
	for _, size := range []int64{1, 1024} {
		b.Run(strconv.Itoa(int(size))+"MiB", func(b *testing.B) {
			w := newWorld(b, size*mib)
			cost := w.scaleTo(1)
			w.rig.Report(cost, 1)
			if peaks[size] = cost.PeakMiB; len(peaks) > 1 {
				b.ReportMetric(peaks[size]-peaks[1], "added-MiB")
			}
		})
	}
}

// world is a pool with its cloud, its image service and a running operator.
type world struct {
	hypershifttest.Cluster
	b         *testing.B
	rig       *bench.Rig
	cloud     *cloudtest.Cloud
	process   *bench.Process
	downloads atomic.Int32
}

func newWorld(b *testing.B, isoBytes int64) *world {
	rig, ctx := start(b), b.Context()
	w := &world{Cluster: hypershifttest.Cluster{Client: rig.Client, Namespace: rig.Namespace(b), ControlPlane: rig.Namespace(b)}, b: b, rig: rig, cloud: cloudtest.New()}
	openstack := httptest.NewServer(w.cloud)
	b.Cleanup(openstack.Close)
	imageService := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
		w.downloads.Add(1)
		_, _ = io.CopyN(rw, rand.NewChaCha8([32]byte{}), isoBytes) // A short ISO shows as a second download.
	}))
	b.Cleanup(imageService.Close)
	require.NoError(b, w.Create(ctx, imageService.URL+"/full.iso"))
	require.NoError(b, rig.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: "openstack"}, StringData: map[string]string{
		"auth-url": openstack.URL + "/identity/v3", "allow-insecure-http": "true", "project-id": "project",
		"application-credential-id": "project", "application-credential-secret": cloudtest.Secret,
	}}))
	pool, err := manifest.Read("../../examples/pool.yaml")
	require.NoError(b, err)
	require.NoError(b, unstructured.SetNestedField(pool[0].Object, w.ControlPlane, "spec", "controlPlaneNamespace"))
	require.NoError(b, manifest.Create(ctx, rig.Client, w.Namespace, pool...))
	w.process = rig.Run(operator, "--iso-dir="+b.TempDir())
	w.process.AwaitCalm()
	return w
}

// scaleTo adds Machines, boots each server that the operator makes, and has the provider take each Agent that it approves.
func (w *world) scaleTo(size int) bench.Cost {
	ctx := w.b.Context()
	type step struct{ host, phase string }
	taken := map[step]bool{}
	ready := bench.Count(w.rig, &v1alpha1.OpenStackAgent{}, w.Namespace, func(host *v1alpha1.OpenStackAgent) bool {
		status := host.Status
		if next := (step{host.Name, status.Phase}); !taken[next] {
			taken[next] = true
			switch status.Phase {
			case v1alpha1.PhaseWaitingForDiscovery:
				w.rig.Go(func() error { return w.Boot(ctx, status.ServerID, status.MACAddress, status.OSVolumeID[:20]) })
			case v1alpha1.PhaseWaitingForAgent:
				w.rig.Go(func() error { return w.Take(ctx, host.Spec.AgentMachineRef.Name, status.ServerID) })
			}
		}
		return status.Phase == v1alpha1.PhaseReady
	})
	cost := w.process.Measure(func() {
		w.rig.InParallel(size, func(ctx context.Context, i int) error { return w.AddMachine(ctx, "machine-"+strconv.Itoa(i)) })
		ready(size)
	})
	require.Equal(w.b, cloudtest.Census{Ports: size, Volumes: 2 * size, Servers: size, Images: 1}, w.cloud.Census())
	return cost
}
