package gang

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"quintet.dev/yunikorn-crds/api/v1alpha1"
)

// What YuniKorn reads from a pod.
const (
	SchedulerName = "yunikorn"

	yunikornPrefix   = "yunikorn.apache.org/"
	IDKey            = yunikornPrefix + "app-id"
	QueueKey         = yunikornPrefix + "queue"
	GroupAnnotation  = yunikornPrefix + "task-group-name"
	GroupsAnnotation = yunikornPrefix + "task-groups"
	PolicyAnnotation = yunikornPrefix + "schedulingPolicyParameters"

	oldIDLabel = "applicationId"
)

// RejectedReason is the status.reason of a pod whose application YuniKorn rejected.
const RejectedReason = "ApplicationRejected"

// IsPlaceholder reports whether YuniKorn takes a pod for a placeholder.
func IsPlaceholder(pod *corev1.Pod) bool {
	marker := cmp.Or(pod.Annotations["internal."+yunikornPrefix+"placeholder"], pod.Annotations[yunikornPrefix+"placeholder"], pod.Labels["placeholder"])
	marked, _ := strconv.ParseBool(marker)
	return marked
}

// CarriedID returns the application id that a pod names.
func CarriedID(pod *corev1.Pod) string {
	return cmp.Or(pod.Labels[IDKey], pod.Annotations[IDKey], pod.Labels[oldIDLabel], pod.Labels["spark-app-selector"])
}

// IsGated reports whether a pod is behind our gate.
func IsGated(pod *corev1.Pod) bool { return slices.ContainsFunc(pod.Spec.SchedulingGates, isOurGate) }

func isOurGate(gate corev1.PodSchedulingGate) bool { return gate.Name == v1alpha1.SchedulingGate }

// HasEnded reports whether a pod has finished.
func HasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// FailedRun returns the RunToken of the run that a pod shows to have failed, if it does.
func FailedRun(pod *corev1.Pod) string {
	if pod.Status.Phase != corev1.PodFailed || (pod.Status.Reason != RejectedReason && pod.Status.Reason != v1alpha1.ReasonReservationTimeout) {
		return ""
	}
	return pod.Annotations[v1alpha1.RunAnnotation]
}

// DefinitionOf returns the definition that a member was given, or nil if its settings are not intact.
func DefinitionOf(pod *corev1.Pod) *v1alpha1.Definition {
	var groups []v1alpha1.TaskGroup
	if json.Unmarshal([]byte(pod.Annotations[GroupsAnnotation]), &groups) != nil {
		groups = nil
	}
	// Where the definition had no queue or no groups, the pod may have brought its own.
	for _, queue := range []string{pod.Labels[QueueKey], ""} {
		for _, definition := range []*v1alpha1.Definition{
			{Queue: queue, Policy: pod.Annotations[PolicyAnnotation], TaskGroups: groups},
			{Queue: queue},
		} {
			if Hash(definition) == pod.Annotations[v1alpha1.DefinitionAnnotation] &&
				len(Compile(v1alpha1.ApplicationSpec{Queue: queue, TaskGroups: definition.TaskGroups}).Faults) == 0 {
				return definition
			}
		}
	}
	return nil
}

// requests is what the scheduler charges for a pod: containers, sidecars, init containers and overhead.
func requests(pod *corev1.Pod) corev1.ResourceList {
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}

// Trim keeps the parts of a pod that this package reads or patches, for the cache.
func Trim(pod *corev1.Pod) *corev1.Pod {
	slim := &corev1.Pod{
		TypeMeta: pod.TypeMeta, ObjectMeta: pod.ObjectMeta,
		Spec: corev1.PodSpec{
			SchedulerName: pod.Spec.SchedulerName, SchedulingGates: pod.Spec.SchedulingGates,
			Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests(pod)}}},
		},
		Status: corev1.PodStatus{Phase: pod.Status.Phase, Reason: pod.Status.Reason, Message: pod.Status.Message},
	}
	if IsGated(pod) {
		slim.Spec.NodeSelector, slim.Spec.Tolerations = pod.Spec.NodeSelector, pod.Spec.Tolerations
	}
	slim.ManagedFields, slim.OwnerReferences, slim.Finalizers, slim.Annotations = nil, nil, nil, map[string]string{}
	for key, value := range pod.Annotations {
		if strings.Contains(key, yunikornPrefix) || strings.HasPrefix(key, "quintet.dev/") {
			slim.Annotations[key] = value
		}
	}
	return slim
}
