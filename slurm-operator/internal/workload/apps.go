package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/slurm-operator/api/v1beta1"
)

// StatefulSet runs the single pod of slurmctld or slurmdbd.
func (d Daemon) StatefulSet(owner metav1.Object, template corev1.PodTemplateSpec) *appsv1.StatefulSet {
	name := d.ObjectName(owner.GetName())
	return &appsv1.StatefulSet{
		ObjectMeta: d.Meta(owner, name, v1beta1.Metadata{}),
		Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(1)), RevisionHistoryLimit: new(int32(0)),
			PodManagementPolicy: appsv1.ParallelPodManagement, ServiceName: name,
			Selector: &metav1.LabelSelector{MatchLabels: d.Selector(owner.GetName())},
			Template: template,
		},
	}
}

// Deployment runs the pods of slurmrestd or a LoginSet.
func (d Daemon) Deployment(owner metav1.Object, replicas *int32, template corev1.PodTemplateSpec) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: d.Meta(owner, d.ObjectName(owner.GetName()), v1beta1.Metadata{}),
		Spec: appsv1.DeploymentSpec{
			Replicas: replicas, RevisionHistoryLimit: new(int32(0)),
			Selector: &metav1.LabelSelector{MatchLabels: d.Selector(owner.GetName())},
			Template: template,
		},
	}
}

// StatefulSetReady reports whether the pod of the present template is ready.
func StatefulSetReady(set *appsv1.StatefulSet) bool {
	return set.Status.ObservedGeneration == set.Generation && set.Status.UpdatedReplicas == 1 && set.Status.ReadyReplicas == 1
}

// DeploymentReady reports whether all pods are of the present template and available.
func DeploymentReady(deployment *appsv1.Deployment) bool {
	want, status := *deployment.Spec.Replicas, deployment.Status
	return status.ObservedGeneration == deployment.Generation &&
		status.UpdatedReplicas == want && status.AvailableReplicas == want && status.Replicas == want
}

// PodTrouble says in a few words what keeps a pod from being ready, or nothing if that is not known.
func PodTrouble(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return condition.Reason + ": " + condition.Message
		}
	}
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for _, status := range statuses {
			if waiting := status.State.Waiting; waiting != nil && waiting.Reason != "PodInitializing" {
				return "container " + status.Name + " is in " + waiting.Reason
			}
			if status.State.Running != nil && !status.Ready {
				return "container " + status.Name + " runs, but is not ready; `kubectl logs " + pod.Name + " --all-containers` has its output"
			}
		}
	}
	return ""
}
