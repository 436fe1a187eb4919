package workload

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
)

// Pod is our design for a pod, and the user's changes to it.
type Pod struct {
	Daemon Daemon
	Owner  metav1.Object
	// Spec is ours. The main container comes first.
	Spec corev1.PodSpec
	// Annotations are ours.
	Annotations map[string]string

	Template v1beta1.PodTemplate
	// Containers holds the user's changes to our containers, by name.
	Containers map[string]v1beta1.ContainerWrapper
}

// Build merges the user's changes over our design.
func (p Pod) Build() (corev1.PodTemplateSpec, error) {
	ours, theirs := p.Spec.DeepCopy(), p.Template.PodSpecWrapper.PodSpec.DeepCopy()
	ours.AutomountServiceAccountToken = new(false)
	containers, err := p.mergeContainers(ours.Containers, theirs.Containers)
	if err != nil {
		return corev1.PodTemplateSpec{}, err
	}
	initContainers, err := p.mergeContainers(ours.InitContainers, theirs.InitContainers)
	if err != nil {
		return corev1.PodTemplateSpec{}, err
	}
	// A strategic merge would reorder the containers, mix two sources in one volume,
	// and replace the lists that we add to.
	volumes := slices.DeleteFunc(ours.Volumes, func(volume corev1.Volume) bool {
		return slices.ContainsFunc(theirs.Volumes, func(other corev1.Volume) bool { return other.Name == volume.Name })
	})
	theirs.Volumes = slices.Concat(volumes, theirs.Volumes)
	theirs.Tolerations = slices.Concat(theirs.Tolerations, ours.Tolerations)
	if ours.DNSConfig != nil && theirs.DNSConfig != nil {
		theirs.DNSConfig.Searches = slices.Concat(ours.DNSConfig.Searches, theirs.DNSConfig.Searches)
	}
	ours.Containers, theirs.Containers, ours.InitContainers, theirs.InitContainers, ours.Volumes = nil, nil, nil, nil, nil
	spec, err := merge(*ours, *theirs)
	spec.Containers, spec.InitContainers = containers, initContainers
	if spec.HostNetwork && spec.DNSPolicy == "" {
		spec.DNSPolicy = corev1.DNSClusterFirstWithHostNet
	}

	meta := p.Daemon.Meta(p.Owner, "", p.Template.Metadata)
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      meta.Labels,
			Annotations: Overlay(meta.Annotations, p.Annotations, map[string]string{"kubectl.kubernetes.io/default-container": p.Daemon.Name}),
		},
		Spec: spec,
	}, err
}

func (p Pod) mergeContainers(ours, inTemplate []corev1.Container) (merged []corev1.Container, err error) {
	merged = ours
	for i := range merged {
		if merged[i], err = mergeContainer(merged[i], p.Containers[merged[i].Name].Container); err != nil {
			return nil, err
		}
	}
	for _, container := range inTemplate {
		i := slices.IndexFunc(merged, func(other corev1.Container) bool { return other.Name == container.Name })
		if i < 0 {
			merged = append(merged, container)
		} else if merged[i], err = mergeContainer(merged[i], container); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func mergeContainer(ours, theirs corev1.Container) (corev1.Container, error) {
	theirs.Name = ours.Name
	theirs.Args = slices.Concat(ours.Args, theirs.Args)
	// A probe or hook may have only one handler, so the user's replaces ours.
	for _, pair := range [][2]*corev1.Probe{
		{ours.StartupProbe, theirs.StartupProbe}, {ours.ReadinessProbe, theirs.ReadinessProbe}, {ours.LivenessProbe, theirs.LivenessProbe},
	} {
		if pair[0] != nil && pair[1] != nil && pair[1].ProbeHandler != (corev1.ProbeHandler{}) {
			pair[0].ProbeHandler = corev1.ProbeHandler{}
		}
	}
	if ours.Lifecycle != nil && theirs.Lifecycle != nil && theirs.Lifecycle.PreStop != nil {
		ours.Lifecycle.PreStop = nil
	}
	merged, err := merge(ours, theirs)
	// A probe given only as timings tests what our readiness probe does.
	for _, probe := range []*corev1.Probe{merged.StartupProbe, merged.LivenessProbe} {
		if probe != nil && probe.ProbeHandler == (corev1.ProbeHandler{}) && merged.ReadinessProbe != nil {
			probe.ProbeHandler = merged.ReadinessProbe.ProbeHandler
		}
	}
	return merged, err
}

// merge is Kubernetes' strategic merge. An explicit false or 0 survives it wherever the type has a pointer.
func merge[T any](ours, theirs T) (merged T, err error) {
	base, err := json.Marshal(ours)
	if err != nil {
		return merged, err
	}
	patch, err := json.Marshal(theirs)
	if err != nil {
		return merged, err
	}
	text, err := strategicpatch.StrategicMergePatch(base, patch, merged)
	if err != nil {
		return merged, conditions.Stall(conditions.ReasonInvalidSpec, "Cannot merge the pod template: %v", err)
	}
	return merged, json.Unmarshal(text, &merged)
}
