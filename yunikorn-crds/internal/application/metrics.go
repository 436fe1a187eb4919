package application

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/gang"
)

var (
	applications = prometheus.NewDesc("quintet_yunikorn_applications", "Applications by state.", []string{"namespace", "state"}, nil)
	ungrouped    = prometheus.NewDesc("quintet_yunikorn_ungrouped_runs", "Live runs that go on without their gang.", []string{"namespace", "reason"}, nil)
	heldPods     = prometheus.NewDesc("quintet_yunikorn_held_pods", "Members behind the scheduling gate.", []string{"namespace"}, nil)
	reachable    = prometheus.NewDesc("quintet_yunikorn_scheduler_reachable", "1 if YuniKorn's lists could be read, else 0.", nil, nil)
)

// collector counts from the cache when scraped, so that a pass costs nothing and no series outlives its objects.
type collector struct{ *Reconciler }

func (r *Reconciler) serveMetrics(ctx context.Context) error {
	// Only tests run several operators in one process.
	if err := metrics.Registry.Register(collector{r}); errors.As(err, &prometheus.AlreadyRegisteredError{}) {
		return nil
	} else if err != nil {
		return err
	}
	<-ctx.Done()
	metrics.Registry.Unregister(collector{r})
	return nil
}

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{applications, ungrouped, heldPods, reachable} {
		out <- desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var (
		apps v1alpha1.ApplicationList
		pods corev1.PodList
	)
	if err := errors.Join(c.GetClient().List(ctx, &apps, client.UnsafeDisableDeepCopy), c.GetClient().List(ctx, &pods, client.UnsafeDisableDeepCopy)); err != nil {
		out <- prometheus.NewInvalidMetric(applications, err)
		return
	}
	states, fallbacks, held := map[[2]string]float64{}, map[[2]string]float64{}, map[string]float64{}
	for _, app := range apps.Items {
		states[[2]string{app.Namespace, string(app.Status.AppStatus)}]++
		if run := app.Status.Run; run.Fallback != "" && run.EndedAt == nil {
			fallbacks[[2]string{app.Namespace, run.Fallback}]++
		}
	}
	for i := range pods.Items {
		if pod := &pods.Items[i]; gang.IsGated(pod) {
			held[pod.Namespace]++
		}
	}
	for labels, count := range states {
		out <- prometheus.MustNewConstMetric(applications, prometheus.GaugeValue, count, labels[:]...)
	}
	for labels, count := range fallbacks {
		out <- prometheus.MustNewConstMetric(ungrouped, prometheus.GaugeValue, count, labels[:]...)
	}
	for namespace, count := range held {
		out <- prometheus.MustNewConstMetric(heldPods, prometheus.GaugeValue, count, namespace)
	}
	up := 1.0
	if c.Scheduler.View().At.IsZero() {
		up = 0
	}
	out <- prometheus.MustNewConstMetric(reachable, prometheus.GaugeValue, up)
}
