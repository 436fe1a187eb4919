package pool

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/host"
	"quintet.dev/openstack-agentpool-operator/internal/hypershift"
	"quintet.dev/shared/conditions"
)

// tally sums up a pool's hosts.
type tally struct {
	existing, ready, stalled, deleting int32
	byPhase                            map[string]int32
	// trouble is the verdict of the host that most needs attention, if one does.
	trouble conditions.Verdict
}

func count(hosts []v1alpha1.OpenStackAgent) (t tally) {
	t.byPhase = map[string]int32{}
	for _, h := range hosts {
		t.existing++
		t.byPhase[cmp.Or(h.Status.Phase, v1alpha1.PhasePreparingDiscoveryImage)]++
		if h.DeletionTimestamp != nil {
			t.deleting++
		}
		ready := meta.FindStatusCondition(h.Status.Conditions, conditions.Ready)
		switch {
		case ready == nil:
		case ready.Status == metav1.ConditionTrue:
			t.ready++
		case meta.IsStatusConditionTrue(h.Status.Conditions, conditions.Stalled):
			if t.stalled++; t.stalled == 1 {
				t.trouble = conditions.Stall(ready.Reason, "Host %s: %s", h.Name, ready.Message)
			}
		case t.trouble.Type == "" && !host.IsProgress(ready.Reason):
			t.trouble = conditions.Waiting(ready.Reason, "Host %s: %s", h.Name, ready.Message)
		}
	}
	return t
}

func (t tally) verdict(pool *v1alpha1.OpenStackAgentPool, machines []*hypershift.AgentMachine) conditions.Verdict {
	summary := fmt.Sprintf("%d of %d hosts are ready", t.ready, len(machines))
	verdict := conditions.Waiting(v1alpha1.ReasonCapacityObserved, "%s", summary)
	if pool.DeletionTimestamp != nil {
		verdict = conditions.Waiting(v1alpha1.PhaseDeleting, "Waiting for %d hosts to go", t.existing)
	} else if int(t.ready) == len(machines) {
		verdict.Type = conditions.Ready
	}
	switch paused := slices.IndexFunc(machines, func(m *hypershift.AgentMachine) bool { return m.WantsHost() && m.Paused() }); {
	case t.trouble.Type != "":
		verdict.Message += ". " + t.trouble.Message
		if verdict.Type != conditions.Ready {
			verdict.Type, verdict.Reason = t.trouble.Type, t.trouble.Reason
		}
	case paused >= 0:
		verdict.Message += fmt.Sprintf(". AgentMachine %s gets no VM while it has the annotation %s", machines[paused].Name, hypershift.PausedAnnotation)
	}
	return verdict
}
