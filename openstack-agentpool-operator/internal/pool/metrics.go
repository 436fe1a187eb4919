package pool

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
)

var (
	hostsGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "quintet_openstack_hosts", Help: "A pool's hosts: desired, existing, ready, stalled and deleting.",
	}, []string{"namespace", "pool", "state"})
	phasesGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "quintet_openstack_hosts_by_phase", Help: "A pool's hosts by their status.phase.",
	}, []string{"namespace", "pool", "phase"})

	phases = []string{
		v1alpha1.PhasePreparingDiscoveryImage, v1alpha1.PhaseRefreshingDiscoveryImage, v1alpha1.PhaseCreatingNetwork,
		v1alpha1.PhaseCreatingOSVolume, v1alpha1.PhaseCreatingDiscoveryVolume, v1alpha1.PhaseCreatingInstance,
		v1alpha1.PhaseRecoveringResource, v1alpha1.PhaseWaitingForDiscovery, v1alpha1.PhaseWaitingForAgent,
		v1alpha1.PhaseWaitingForInstallation, v1alpha1.PhaseReady, v1alpha1.PhaseFailed, v1alpha1.PhaseDeleting,
	}
)

func (t tally) publish(pool *v1alpha1.OpenStackAgentPool) {
	for state, value := range map[string]int32{
		"desired": pool.Status.DesiredReplicas, "existing": t.existing, "ready": t.ready, "stalled": t.stalled, "deleting": t.deleting,
	} {
		hostsGauge.WithLabelValues(pool.Namespace, pool.Name, state).Set(float64(value))
	}
	for _, phase := range phases {
		phasesGauge.WithLabelValues(pool.Namespace, pool.Name, phase).Set(float64(t.byPhase[phase]))
	}
}

func forgetMetrics(pool types.NamespacedName) {
	labels := prometheus.Labels{"namespace": pool.Namespace, "pool": pool.Name}
	hostsGauge.DeletePartialMatch(labels)
	phasesGauge.DeletePartialMatch(labels)
}
