package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterProfile is published by a provider for each kind of cluster that it can build.
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=cprof;profile
// +kubebuilder:metadata:labels="openmcp.cloud/cluster=platform"
// +kubebuilder:selectablefield:JSONPath=".spec.providerRef.name"
// +kubebuilder:selectablefield:JSONPath=".spec.providerConfigRef.name"
// +kubebuilder:printcolumn:name="Provider",type=string,JSONPath=`.spec.providerRef.name`
// +kubebuilder:printcolumn:name="Config",type=string,JSONPath=`.spec.providerConfigRef.name`
type ClusterProfile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ClusterProfileSpec `json:"spec,omitempty,omitzero"`
}

// ClusterProfileList is a list of ClusterProfile objects.
// +kubebuilder:object:root=true
type ClusterProfileList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterProfile `json:"items"`
}

// ClusterProfileSpec says who builds the Clusters of a profile.
type ClusterProfileSpec struct {
	// ProviderRef names the provider.
	ProviderRef LocalObjectReference `json:"providerRef"`

	// ProviderConfigRef names the provider's settings for this profile.
	ProviderConfigRef LocalObjectReference `json:"providerConfigRef"`

	// SupportedVersions are the versions of Kubernetes on offer.
	SupportedVersions []SupportedVersion `json:"supportedVersions"`
}

// SupportedVersion is one version of Kubernetes that a profile offers.
type SupportedVersion struct {
	// Version is a full one, such as "1.32.4".
	// +kubebuilder:validation:MinLength=5
	Version string `json:"version"`

	// Deprecated marks a version that is on its way out.
	// +optional
	Deprecated bool `json:"deprecated,omitempty"`
}
