package scheduler

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"quintet.dev/cluster-scheduler/internal/ledger"
)

var (
	grantSeconds = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
		Name: "quintet_scheduler_grant_seconds", Help: "Time from a request's creation, known to the second, to its grant.",
		Buckets: []float64{1, 2, 5, 15, 60, 300, 1800, 7200},
	})
	configRejected = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "quintet_scheduler_config_rejected", Help: "1 while the configuration is unusable and the last good one is in effect.",
	})
	scopeMismatch = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "quintet_scheduler_scope_mismatch", Help: "1 if scope is unset although existing grants cross namespaces.",
	})
	requestsDesc = prometheus.NewDesc("quintet_scheduler_requests", "Requests by purpose, which is empty if it has no mapping, and state.", []string{"purpose", "state"}, nil)
	clustersDesc = prometheus.NewDesc("quintet_scheduler_clusters", "Clusters by each purpose that they list, and state.", []string{"purpose", "state"}, nil)
	sparesDesc   = prometheus.NewDesc("quintet_scheduler_spares_wanted", "Spares that the configuration asks for.", []string{"purpose"}, nil)
)

// ledgerCollector counts when it is scraped, and so costs nothing in between.
type ledgerCollector struct{ *ledger.Ledger }

func (ledgerCollector) Describe(out chan<- *prometheus.Desc) {
	out <- requestsDesc
	out <- clustersDesc
	out <- sparesDesc
}

func (book ledgerCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	for purpose, counts := range book.Counts() {
		gauge(requestsDesc, counts.Waiting, purpose, "waiting")
		gauge(requestsDesc, counts.Granted, purpose, "granted")
		gauge(requestsDesc, counts.Leaving, purpose, "leaving")
		if purpose == "" {
			continue
		}
		gauge(clustersDesc, counts.InUse, purpose, "in_use")
		gauge(clustersDesc, counts.Empty, purpose, "empty")
		gauge(clustersDesc, counts.SpareReady, purpose, "spare_ready")
		gauge(clustersDesc, counts.SpareBuilding, purpose, "spare_not_ready")
		gauge(clustersDesc, counts.Deleting, purpose, "deleting")
		gauge(sparesDesc, counts.SparesWanted, purpose)
	}
}
