package application

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/gang"
)

var (
	applications = prometheus.NewDesc("quintet_yunikorn_applications", "Applications by state.", []string{"namespace", "state"}, nil)
	reserving    = prometheus.NewDesc("quintet_yunikorn_gangs_reserving", "Accepted gangs that wait for room for all their members.", []string{"namespace"}, nil)
	ungrouped    = prometheus.NewDesc("quintet_yunikorn_ungrouped_runs", "Live runs that go on without their gang.", []string{"namespace", "reason"}, nil)
	heldPods     = prometheus.NewDesc("quintet_yunikorn_held_pods", "Members behind the scheduling gate.", []string{"namespace"}, nil)
	reachable    = prometheus.NewDesc("quintet_yunikorn_scheduler_reachable", "1 if YuniKorn's lists could be read, else 0.", nil, nil)
)

// collector counts from the cache when scraped, so that a pass costs nothing and no series outlives its objects.
type collector struct{ *Reconciler }

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{applications, reserving, ungrouped, heldPods, reachable} {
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
	counts := map[series]float64{}
	for i := range apps.Items {
		countApplication(counts, &apps.Items[i])
	}
	for i := range pods.Items {
		if pod := &pods.Items[i]; gang.IsGated(pod) {
			counts[series{desc: heldPods, namespace: pod.Namespace}]++
		}
	}
	for s, count := range counts {
		labels := []string{s.namespace}
		if s.desc == applications || s.desc == ungrouped {
			labels = append(labels, s.detail)
		}
		out <- prometheus.MustNewConstMetric(s.desc, prometheus.GaugeValue, count, labels...)
	}
	up := 1.0
	if c.Scheduler.View().At.IsZero() {
		up = 0
	}
	out <- prometheus.MustNewConstMetric(reachable, prometheus.GaugeValue, up)
}

// series has a state or a reason as its detail, if its metric has such a label.
type series struct {
	desc              *prometheus.Desc
	namespace, detail string
}

// countApplication also adds zeros for its namespace, so that "none" does not look like "no data".
func countApplication(counts map[series]float64, app *v1alpha1.Application) {
	add := func(desc *prometheus.Desc, detail string, counted bool) {
		s := series{desc, app.Namespace, detail}
		if counts[s] += 0; counted {
			counts[s]++
		}
	}
	add(applications, string(app.Status.AppStatus), true)
	add(heldPods, "", false)
	reserved := meta.FindStatusCondition(app.Status.Conditions, v1alpha1.GangReserved)
	add(reserving, "", reserved != nil && (reserved.Reason == v1alpha1.ReasonReserving || reserved.Reason == v1alpha1.ReasonNoPlaceholderPlaced))
	for _, reason := range []string{v1alpha1.ReasonSoftFallback, v1alpha1.ReasonPlaceholderCreateFailed} {
		add(ungrouped, reason, app.Status.Run.Fallback == reason && app.Status.Run.EndedAt == nil)
	}
}
