package v1beta1

import (
	"quintet.dev/shared/reference"
)

// ObjectReference points at another object. A target in another namespace must list
// the referrer's in its annotation quintet.dev/allowed-namespaces.
// +kubebuilder:object:generate=false
type ObjectReference = reference.ObjectReference

// Metadata is put on an object that the operator makes.
type Metadata struct {
	// Labels to add. The operator's own take precedence.
	// +nullable
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations to add. The operator's own take precedence.
	// +nullable
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// PodTemplate adjusts the pods that the operator makes.
type PodTemplate struct {
	// Metadata for each pod.
	// +optional
	Metadata Metadata `json:"metadata,omitempty"`

	// Spec is a partial PodSpec, merged over the operator's. Containers of other names are added.
	// +optional
	PodSpecWrapper PodSpecWrapper `json:"spec,omitempty"`
}

// ServiceSpec adjusts the Service that the operator makes.
type ServiceSpec struct {
	// Metadata for the Service.
	// +optional
	Metadata Metadata `json:"metadata,omitempty"`

	// Spec is the base of the Service's spec. The operator adds its selector and port.
	// +optional
	ServiceSpecWrapper ServiceSpecWrapper `json:"spec,omitempty"`

	// Port is the Service's port. Zero means the daemon's usual one.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	Port int `json:"port"`

	// NodePort is used with the types NodePort and LoadBalancer. Zero lets Kubernetes pick one.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	NodePort int `json:"nodePort,omitempty"`
}

// ExternalConfig locates a daemon that runs outside the operator's care.
type ExternalConfig struct {
	// Host is its DNS name or IP address.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.:-]*$`
	Host string `json:"host,omitzero"`

	// Port is its TCP port.
	// +required
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	Port int `json:"port,omitzero"`
}
