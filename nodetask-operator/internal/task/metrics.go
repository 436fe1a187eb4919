package task

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"quintet.dev/nodetask-operator/api/v1beta1"
)

var (
	machinesGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "quintet_nodetask_machines", Help: "A task's machines by state: working, failing or done.",
	}, []string{"nodetask", "state"})
	readyNodesGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "quintet_nodetask_ready_nodes", Help: "A task's machines that are done and whose Node is Ready.",
	}, []string{"nodetask"})
)

func recordMetrics(task *v1beta1.NodeTask) {
	counts := map[string]float64{"working": 0, "failing": 0, "done": 0}
	for _, machine := range task.Status.Machines {
		switch {
		case machine.Step == v1beta1.StepDone:
			counts["done"]++
		case machine.Reason != "":
			counts["failing"]++
		default:
			counts["working"]++
		}
	}
	for state, count := range counts {
		machinesGauge.WithLabelValues(task.Name, state).Set(count)
	}
	readyNodesGauge.WithLabelValues(task.Name).Set(float64(task.Status.ReadyNodes))
}

func forgetMetrics(name string) {
	machinesGauge.DeletePartialMatch(prometheus.Labels{"nodetask": name})
	readyNodesGauge.DeleteLabelValues(name)
}
