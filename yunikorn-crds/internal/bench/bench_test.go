// Package bench holds the operator's benchmarks, which `make bench` runs.
package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/shared/bench"
	"quintet.dev/shared/testenv"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/app"
	"quintet.dev/yunikorn-crds/internal/gang"
	"quintet.dev/yunikorn-crds/internal/yunikorn/yunikorntest"
)

const (
	operator = "yunikorn-crds"
	gangSize = 10
	group    = "worker"
)

var requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("1Gi")}

// world is a namespace with a scheduler and a webhook configuration.
type world struct {
	b              *testing.B
	rig            *bench.Rig
	namespace      string
	scheduler      *yunikorntest.Server
	schedulerURL   string
	webhookAddress string
}

func newWorld(b *testing.B) *world {
	rig := bench.Start(b, testenv.Config{Definition: app.DefaultConfig().Definition(), Chart: "../../../deploy/charts/" + operator})
	w := &world{b: b, rig: rig, namespace: rig.Namespace(b), scheduler: yunikorntest.New()}
	server := httptest.NewServer(w.scheduler)
	b.Cleanup(server.Close)
	w.schedulerURL, w.webhookAddress = server.URL, rig.FreeAddress()
	require.NoError(b, rig.Client.Create(b.Context(), w.webhookConfiguration()))
	return w
}

func (w *world) run() *bench.Process {
	return w.rig.Run(operator, "--yunikorn-url="+w.schedulerURL, "--webhook-bind-address="+w.webhookAddress)
}

func BenchmarkIdle(b *testing.B) {
	w := newWorld(b)
	w.rig.ReportIdle(w.run)
}

func BenchmarkGangs(b *testing.B) { bench.Tenfold(b, 1000, benchmarkGangs) }

func benchmarkGangs(b *testing.B, size int) bench.Cost {
	w, gangs := newWorld(b), size/gangSize
	rig, process := w.rig, w.run()
	caller := w.newCaller()
	observed := bench.Count(rig, &v1alpha1.Application{}, w.namespace, func(app *v1alpha1.Application) bool { return app.Status.ObservedGeneration > 0 })
	running := bench.Count(rig, &v1alpha1.Application{}, w.namespace, func(app *v1alpha1.Application) bool {
		return app.Status.AppStatus == v1alpha1.StateRunning && len(app.Status.TaskGroups) == 1 && app.Status.TaskGroups[0].Running == gangSize
	})
	var busy []time.Duration
	cost := process.Measure(func() {
		rig.InParallel(gangs, func(ctx context.Context, i int) error { return rig.Client.Create(ctx, w.application(i)) })
		observed(gangs)
		stop := caller.callMeanwhile(gangs)
		rig.InParallel(gangs, w.runGang)
		busy = stop()
		running(gangs)
	})
	process.ReportRest(5*time.Second, nil)

	var alone []time.Duration
	calls := process.Measure(func() {
		for i := range size {
			took, err := caller.call(i % gangs)
			require.NoError(b, err)
			alone = append(alone, took)
		}
	})
	rig.Report(cost, size)
	b.ReportMetric(percentile99(alone), "p99-ms")
	b.ReportMetric(percentile99(busy), "busy-p99-ms")
	// The certificate is read every 30 seconds, whether or not pods come.
	for _, resource := range []string{"secrets", "mutatingwebhookconfigurations"} {
		read := bench.Request{Verb: "get", Resource: resource, Status: 200}
		calls.Requests[read] = max(0, calls.Requests[read]-1-int(calls.Took/(30*time.Second)))
	}
	b.ReportMetric(float64(calls.Requests.Reads()+calls.Requests.Writes()+calls.Requests.Events()), "webhook-API-calls")
	return cost
}

func percentile99(times []time.Duration) (milliseconds float64) {
	slices.Sort(times)
	return times[len(times)*99/100].Seconds() * 1000
}

func gangName(i int) string { return fmt.Sprintf("gang-%d", i) }

func (w *world) application(i int) *v1alpha1.Application {
	return &v1alpha1.Application{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: gangName(i)}, Spec: v1alpha1.ApplicationSpec{
		Queue: "root.batch", SchedulingPolicy: v1alpha1.SchedulingPolicy{Type: v1alpha1.TryOnce},
		TaskGroups: []v1alpha1.TaskGroup{{Name: group, MinMember: gangSize, MinResource: requests}},
	}}
}

func (w *world) member(i int) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, GenerateName: gangName(i) + "-", Labels: map[string]string{v1alpha1.ApplicationLabel: gangName(i)}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "work", Resources: corev1.ResourceRequirements{Requests: requests}}}},
	}
}

// runGang plays a workload's controller, the scheduler and the kubelets in turn.
func (w *world) runGang(ctx context.Context, i int) error {
	var pods []*corev1.Pod
	for range gangSize {
		pod := w.member(i)
		if err := errors.Join(w.rig.Client.Create(ctx, pod), await.Equal(gang.SchedulerName, pod.Spec.SchedulerName)); err != nil {
			return err
		}
		pods = append(pods, pod)
	}
	now := time.Now().UnixNano()
	w.scheduler.Put(yunikorntest.Application{
		ID: gang.ID(w.namespace, gangName(i)), Queue: "root.batch", SubmissionTime: now, State: string(v1alpha1.StateRunning),
		StateLog:        []yunikorntest.StateChange{{Time: now, State: string(v1alpha1.StateAccepted)}, {Time: now, State: string(v1alpha1.StateRunning)}},
		PlaceholderData: []yunikorntest.PlaceholderData{{Group: group, Count: gangSize, Replaced: gangSize}},
		Allocations:     slices.Repeat([]yunikorntest.Allocation{{Group: group}}, gangSize),
	})
	for _, pod := range pods {
		if err := w.rig.Client.Status().Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Running"}}`))); err != nil {
			return err
		}
	}
	return nil
}
