package nodeset

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	workersGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "quintet_slurm_workers", Help: "A NodeSet's workers that are desired, ready, updated, idle, allocated, down or draining.",
	}, []string{"namespace", "nodeset", "state"})
	slurmKnownGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "quintet_slurm_state_known", Help: "1 while the operator can read the state of a NodeSet's Slurm cluster.",
	}, []string{"namespace", "nodeset"})
)

func (p *pass) publishMetrics() {
	status := p.set.Status
	for state, count := range map[string]int32{
		"desired": status.Desired, "ready": status.ReadyReplicas, "updated": status.UpdatedReplicas,
		"idle": status.SlurmIdle, "allocated": status.SlurmAllocated, "down": status.SlurmDown, "draining": int32(len(p.plan.Waiting)),
	} {
		workersGauge.WithLabelValues(p.set.Namespace, p.set.Name, state).Set(float64(count))
	}
	known := 0.0
	if p.snapshot.Slurm.Known() {
		known = 1
	}
	slurmKnownGauge.WithLabelValues(p.set.Namespace, p.set.Name).Set(known)
}

func forgetMetrics(key types.NamespacedName) {
	set := prometheus.Labels{"namespace": key.Namespace, "nodeset": key.Name}
	workersGauge.DeletePartialMatch(set)
	slurmKnownGauge.DeletePartialMatch(set)
}
