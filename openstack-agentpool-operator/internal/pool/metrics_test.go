package pool

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
)

func servedPhases(t *testing.T) map[string]float64 {
	families, err := metrics.Registry.Gather()
	require.NoError(t, err)
	served := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			for _, label := range metric.GetLabel() {
				if value := metric.GetGauge().GetValue(); label.GetName() == "phase" && value > 0 {
					served[label.GetValue()] = value
				}
			}
		}
	}
	return served
}

func TestHostsAreCountedByPhase(t *testing.T) {
	pool := &v1alpha1.OpenStackAgentPool{ObjectMeta: metav1.ObjectMeta{Namespace: "hosted", Name: "workers"}}
	hosts := make([]v1alpha1.OpenStackAgent, 3)
	hosts[0].Status.Phase, hosts[1].Status.Phase = v1alpha1.PhaseReady, v1alpha1.PhaseReady
	count(hosts).publish(pool)
	require.Equal(t, map[string]float64{v1alpha1.PhaseReady: 2, v1alpha1.PhasePreparingDiscoveryImage: 1}, servedPhases(t))

	hosts[2].Status.Phase = v1alpha1.PhaseFailed
	count(hosts).publish(pool)
	require.Equal(t, map[string]float64{v1alpha1.PhaseReady: 2, v1alpha1.PhaseFailed: 1}, servedPhases(t))

	forgetMetrics(client.ObjectKeyFromObject(pool))
	require.Empty(t, servedPhases(t))
}
