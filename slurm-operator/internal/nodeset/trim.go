package nodeset

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/slurm-operator/api/v1beta1"
)

// TrimPod is a cache transform that keeps what the operator reads of a pod. Cached pods are only ever patched.
func TrimPod(in any) (any, error) {
	pod, ok := in.(*corev1.Pod)
	if !ok {
		return in, nil
	}
	pod.ManagedFields = nil
	spec := corev1.PodSpec{NodeName: pod.Spec.NodeName, Hostname: pod.Spec.Hostname, HostNetwork: pod.Spec.HostNetwork}
	if len(pod.Spec.Containers) > 0 {
		spec.Containers = []corev1.Container{{Name: pod.Spec.Containers[0].Name, Image: pod.Spec.Containers[0].Image}}
	}
	if spec.NodeName == "" && pod.Spec.Affinity != nil {
		spec.Affinity = &corev1.Affinity{NodeAffinity: pod.Spec.Affinity.NodeAffinity}
	}
	pod.Spec = spec
	pod.Status = corev1.PodStatus{
		Phase: pod.Status.Phase, Reason: pod.Status.Reason,
		Conditions: slices.Clone(slices.DeleteFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
			return condition.Type != corev1.PodReady && condition.Type != corev1.PodScheduled && !isSlurmCondition(condition)
		})),
		InitContainerStatuses: troubled(pod.Status.InitContainerStatuses), ContainerStatuses: troubled(pod.Status.ContainerStatuses),
	}
	return pod, nil
}

func troubled(statuses []corev1.ContainerStatus) (kept []corev1.ContainerStatus) {
	for _, status := range statuses {
		if !status.Ready {
			kept = append(kept, corev1.ContainerStatus{Name: status.Name, State: status.State})
		}
	}
	return kept
}

func isSlurmCondition(condition corev1.PodCondition) bool {
	return strings.HasPrefix(string(condition.Type), v1beta1.PodConditionPrefix)
}

// TrimNode is TrimPod for Nodes.
func TrimNode(in any) (any, error) {
	node, ok := in.(*corev1.Node)
	if !ok {
		return in, nil
	}
	maps.DeleteFunc(node.Annotations, func(key, _ string) bool {
		return key != v1beta1.AnnotationNodeCordonReason && key != v1beta1.AnnotationTopology
	})
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion, Labels: node.Labels, Annotations: node.Annotations},
		Spec:       corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
	}, nil
}
