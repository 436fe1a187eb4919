package nodeset

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/nodeset/plan"
)

// disruptionTaints are how node autoscalers announce that they will evict a Node's pods.
var disruptionTaints = []string{"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"}

// unsafeInReason matches what Slurm's triggers and sites' scripts could hand to a shell.
var unsafeInReason = regexp.MustCompile(`[^\pL\pN _.,:/@%+=-]+`)

const maxReasonBytes = 200

func (p *pass) readHosts(ctx context.Context) (map[string]plan.Host, error) {
	var nodes corev1.NodeList
	if err := p.Store.Client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	// Without a template, nothing says that a pod is out of place.
	admits := func(*corev1.Node) (fits, keeps bool, err error) { return false, true, nil }
	if p.template != nil && isDaemonSet(p.set) {
		admits = p.template.admission(ctx)
	}
	hosts := make(map[string]plan.Host, len(nodes.Items))
	for i := range nodes.Items {
		node := &nodes.Items[i]
		host := plan.Host{Cordon: cordonReason(node), Topology: strings.TrimSpace(node.Annotations[v1beta1.AnnotationTopology])}
		var err error
		if host.Fits, host.Keeps, err = admits(node); err != nil {
			return nil, conditions.Stall(conditions.ReasonInvalidSpec, "spec.template.spec.affinity: %v", err)
		}
		hosts[node.Name] = host
	}
	return hosts, nil
}

func (t *template) admission(ctx context.Context) func(*corev1.Node) (fits, keeps bool, err error) {
	affinity := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: t.Spec})
	logger := log.FromContext(ctx)
	tolerates := func(node *corev1.Node, effect corev1.TaintEffect) bool {
		_, untolerated := scheduling.FindMatchingUntoleratedTaint(logger, node.Spec.Taints, t.Spec.Tolerations,
			func(taint *corev1.Taint) bool { return taint.Effect == effect }, true)
		return !untolerated
	}
	return func(node *corev1.Node) (fits, keeps bool, err error) {
		matches, err := affinity.Match(node)
		keeps = matches && tolerates(node, corev1.TaintEffectNoExecute)
		return keeps && tolerates(node, corev1.TaintEffectNoSchedule), keeps, err
	}
}

func cordonReason(node *corev1.Node) string {
	reason := "Kubernetes Node is cordoned"
	if slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return slices.Contains(disruptionTaints, taint.Key) }) {
		reason = "Kubernetes Node is being removed by an autoscaler"
	} else if !node.Spec.Unschedulable {
		return ""
	}
	given := unsafeInReason.ReplaceAllString(node.Annotations[v1beta1.AnnotationNodeCordonReason], " ")
	return cmp.Or(conditions.Truncate(strings.Join(strings.Fields(given), " "), maxReasonBytes), reason)
}

// pin replaces the required node affinity, which the chosen Node has passed, with its name.
func pin(spec *corev1.PodSpec, host string) {
	spec.Affinity.NodeAffinity = cmp.Or(spec.Affinity.NodeAffinity, &corev1.NodeAffinity{})
	spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{host}}},
	}}}
}

// hostOf returns the Node that a pod is bound or pinned to.
func hostOf(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if pod.Spec.NodeName != "" || affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return pod.Spec.NodeName
	}
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}
