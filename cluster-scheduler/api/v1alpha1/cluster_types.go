package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Cluster describes a Kubernetes cluster for a provider to build.
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="openmcp.cloud/cluster=platform"
// +kubebuilder:selectablefield:JSONPath=".spec.profile"
// +kubebuilder:printcolumn:name="Purposes",type=string,JSONPath=`.spec.purposes`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.metadata.labels.clusters\.openmcp\.cloud/k8sversion`
// +kubebuilder:printcolumn:name="Provider",type=string,JSONPath=`.metadata.labels.clusters\.openmcp\.cloud/provider`
// +kubebuilder:printcolumn:name="Profile",type=string,JSONPath=`.spec.profile`,priority=10
// +kubebuilder:printcolumn:name="Info",type=string,JSONPath=`.metadata.annotations.clusters\.openmcp\.cloud/providerinfo`,priority=10
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ClusterSpec   `json:"spec,omitempty,omitzero"`
	Status ClusterStatus `json:"status,omitempty,omitzero"`
}

// ClusterList is a list of Cluster objects.
// +kubebuilder:object:root=true
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Cluster `json:"items"`
}

// Tenancy says whether a Cluster serves one request or several.
// +kubebuilder:validation:Enum=Exclusive;Shared
type Tenancy string

// The tenancies.
const (
	TenancyExclusive Tenancy = "Exclusive"
	TenancyShared    Tenancy = "Shared"
)

// ClusterSpec is the cluster that is wanted.
type ClusterSpec struct {
	// Profile names a ClusterProfile, and through it the provider that builds the cluster.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="profile is immutable"
	Profile string `json:"profile"`

	// ClusterConfigs name objects in this namespace that hold further settings for the provider.
	// +optional
	ClusterConfigs []LocalObjectReference `json:"clusterConfigs,omitempty"`

	// Kubernetes says which Kubernetes to run.
	// +optional
	Kubernetes KubernetesSpec `json:"kubernetes,omitempty,omitzero"`

	// Purposes are those of the requests that the Cluster may serve.
	// +optional
	// +kubebuilder:validation:MinItems=1
	Purposes []string `json:"purposes,omitempty"`

	// Tenancy is Exclusive for one request, and Shared for several.
	Tenancy Tenancy `json:"tenancy"`
}

// KubernetesSpec says which Kubernetes to run.
type KubernetesSpec struct {
	// Version may be partial, such as "1.32".
	// +optional
	Version string `json:"version,omitempty"`
}

// Phases that providers give a Cluster. They may write others.
const (
	ClusterPhaseReady           = "Ready"
	ClusterPhaseSucceeded       = "Succeeded"
	ClusterPhaseProgressing     = "Progressing"
	ClusterPhaseNotReady        = "Not Ready"
	ClusterPhaseUnknown         = "Unknown"
	ClusterPhaseError           = "Error"
	ClusterPhaseFailed          = "Failed"
	ClusterPhaseTerminating     = "Terminating"
	ClusterPhaseDeleting        = "Deleting"
	ClusterPhaseInDeletion      = "In Deletion"
	ClusterPhaseErrorInDeletion = "Error In Deletion"
	ClusterPhaseDeletionFailed  = "DeletionFailed"
)

// ClusterStatus is written by the provider, never by the scheduler.
type ClusterStatus struct {
	CommonStatus `json:",inline"`

	// APIServer is the address of the cluster's API server. Newer providers fill in endpoints instead.
	// +optional
	APIServer string `json:"apiServer,omitempty"`

	// Endpoints are the addresses at which the cluster is reached.
	// +optional
	Endpoints []Endpoint `json:"endpoints,omitempty"`

	// ProviderStatus is whatever else the provider records.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	ProviderStatus *runtime.RawExtension `json:"providerStatus,omitempty"`
}

// Customary names of an Endpoint.
const (
	EndpointAPIServerExternal = "apiserver-external"
	EndpointAPIServerInternal = "apiserver-internal"
)

// Endpoint is one address of a cluster.
type Endpoint struct {
	// Name says what answers there, such as apiserver-external.
	Name string `json:"name"`

	// URL is the address.
	URL string `json:"url"`
}
