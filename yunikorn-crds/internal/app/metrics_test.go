package app

import (
	"errors"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"quintet.dev/shared/await"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
)

// This test is not parallel: the registry serves one operator at a time.
func TestMetrics(t *testing.T) {
	w := prepare(t)
	w.start()
	app := w.declare(w.application("train"))
	w.create(w.pod("early", "missing"))
	w.submit(app).enter(v1alpha1.StateAccepted, v1alpha1.StateResuming)
	w.submit(w.declare(w.application("wait"))).enter(v1alpha1.StateAccepted)
	await.Until(t, "the metrics", func() error {
		families, err := metrics.Registry.Gather()
		sums := map[string]float64{}
		for _, family := range families {
			for _, metric := range family.GetMetric() {
				sums[family.GetName()] += metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
			}
		}
		err = errors.Join(err, await.Equal(2, sums["quintet_yunikorn_applications"]))
		for _, name := range []string{"gangs_reserving", "ungrouped_runs", "held_pods", "scheduler_reachable"} {
			err = errors.Join(err, await.Equal(1, sums["quintet_yunikorn_"+name]))
		}
		for _, name := range []string{"admissions_total", "webhook_certificate_expiry_timestamp_seconds"} {
			err = errors.Join(err, await.Equal(true, sums["quintet_yunikorn_"+name] > 0))
		}
		return err
	})
	w.operator.RequireSettled(t, app)
}
