package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CommonStatus is the part of a status that Cluster and ClusterRequest share.
type CommonStatus struct {
	// ObservedGeneration is the generation that this status is about.
	ObservedGeneration int64 `json:"observedGeneration"`

	// Phase sums the state up in a word.
	Phase string `json:"phase"`

	// Conditions give the state in detail.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// LocalObjectReference names an object whose kind and namespace follow from where the reference stands.
// +structType=atomic
type LocalObjectReference struct {
	// Name is the object's name.
	// +optional
	// +kubebuilder:default=""
	Name string `json:"name,omitempty"`
}

// NamespacedObjectReference names an object in any namespace.
type NamespacedObjectReference struct {
	// Name is the object's name.
	Name string `json:"name"`

	// Namespace holds the object.
	Namespace string `json:"namespace"`
}
