package v1beta1

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LoginSet is a group of pods that users reach by SSH to submit jobs.
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:resource:path=loginsets,shortName=loginsets;lss;sackd
// +kubebuilder:printcolumn:name="REPLICAS",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="STATUS",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
type LoginSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   LoginSetSpec   `json:"spec,omitempty"`
	Status LoginSetStatus `json:"status,omitempty"`
}

// LoginSetList is a list of LoginSet objects.
// +kubebuilder:object:root=true
type LoginSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []LoginSet `json:"items"`
}

// LoginSetSpec describes the login pods.
type LoginSetSpec struct {
	// ControllerRef names the Controller of the cluster to be part of.
	// +required
	// +kubebuilder:validation:XValidation:rule="has(self.name) && size(self.name) > 0",message="controllerRef.name must not be empty"
	// +kubebuilder:validation:XValidation:rule="!has(oldSelf.name) || (has(self.name) && self.name == oldSelf.name)",message="controllerRef.name cannot be changed"
	// +kubebuilder:validation:XValidation:rule="(has(self.__namespace__) ? self.__namespace__ : '') == (has(oldSelf.__namespace__) ? oldSelf.__namespace__ : '')",message="controllerRef.namespace cannot be changed"
	ControllerRef ObjectReference `json:"controllerRef"`

	// Replicas is the number of pods.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65536
	Replicas *int32 `json:"replicas,omitempty"`

	// Login adjusts the main container.
	// +optional
	Login ContainerWrapper `json:"login,omitempty"`

	// InitConf adjusts the init container that hands the Slurm key to sackd.
	// +optional
	InitConf ContainerWrapper `json:"initconf,omitzero"`

	// Template adjusts the pods.
	// +optional
	Template PodTemplate `json:"template,omitempty"`

	// RootSshAuthorizedKeys becomes root's authorized_keys file.
	// +optional
	// +kubebuilder:validation:MaxLength=524288
	RootSshAuthorizedKeys string `json:"rootSshAuthorizedKeys,omitzero"`

	// ExtraSshdConfig is sshd_config text that overrides the operator's settings.
	// +optional
	// +kubebuilder:validation:MaxLength=262144
	ExtraSshdConfig string `json:"extraSshdConfig,omitzero"`

	// SssdConfRef holds sssd.conf, which connects the pods to a user directory.
	// +required
	SssdConfRef corev1.SecretKeySelector `json:"sssdConfRef,omitzero"`

	// Strategy is how the Deployment replaces pods.
	// +optional
	Strategy appsv1.DeploymentStrategy `json:"strategy,omitzero"`

	// Service adjusts the Service.
	// +optional
	Service ServiceSpec `json:"service,omitzero"`
}

// LoginSetStatus reports on the login pods.
type LoginSetStatus struct {
	// Replicas counts the pods.
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions follow kstatus: Ready, and Reconciling or Stalled while it is false.
	// +optional
	// +patchMergeKey=type
	// +patchStrategy=merge
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`

	// Selector selects the pods, for the scale subresource.
	Selector string `json:"selector"`
}
