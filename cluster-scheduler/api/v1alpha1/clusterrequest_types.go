package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterRequest asks for a Cluster for some purpose.
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=cr;creq
// +kubebuilder:metadata:labels="openmcp.cloud/cluster=platform"
// +kubebuilder:selectablefield:JSONPath=".spec.purpose"
// +kubebuilder:selectablefield:JSONPath=".status.phase"
// +kubebuilder:printcolumn:name="Purpose",type=string,JSONPath=`.spec.purpose`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.status.cluster.name`
// +kubebuilder:printcolumn:name="Cluster-NS",type=string,JSONPath=`.status.cluster.namespace`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.cluster) || (has(self.status) && has(self.status.cluster))",message="status.cluster cannot be removed once set"
type ClusterRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="spec is immutable"
	Spec   ClusterRequestSpec   `json:"spec,omitempty,omitzero"`
	Status ClusterRequestStatus `json:"status,omitempty,omitzero"`
}

// ClusterRequestList is a list of ClusterRequest objects.
// +kubebuilder:object:root=true
type ClusterRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterRequest `json:"items"`
}

// ClusterRequestSpec is what is asked for. It cannot be changed.
type ClusterRequestSpec struct {
	// Purpose is a key of purposeMappings in the scheduler's configuration.
	// +kubebuilder:validation:MinLength=1
	Purpose string `json:"purpose"`

	// WaitForClusterDeletion keeps a deleted request until the Cluster that goes with it is gone.
	// Unset means true for an Exclusive Cluster and false for a Shared one.
	// +optional
	WaitForClusterDeletion *bool `json:"waitForClusterDeletion,omitempty"`
}

// Phases of a ClusterRequest. An empty one means Pending.
const (
	RequestPhasePending = "Pending"
	// RequestPhaseGranted means bound to a Cluster, which its provider may still be building.
	RequestPhaseGranted = "Granted"
	// RequestPhaseDenied is never written by the scheduler.
	RequestPhaseDenied = "Denied"
)

// ClusterRequestStatus is the scheduler's answer.
type ClusterRequestStatus struct {
	CommonStatus `json:",inline"`

	// Cluster is the one that was granted. Once set, it stays.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="status.cluster is immutable"
	Cluster *NamespacedObjectReference `json:"cluster,omitempty"`
}

// Reasons of a ClusterRequest's Ready condition, beside those that all of Quintet's kinds have.
const (
	// ReasonGranted: the request is bound to its Cluster.
	ReasonGranted = "Granted"
	// ReasonUnknownPurpose: the configuration has no mapping for the purpose.
	ReasonUnknownPurpose = "UnknownPurpose"
	// ReasonAtCapacity: no Cluster has room, and maxClusters allows no other.
	ReasonAtCapacity = "AtCapacity"
	// ReasonClusterUnavailable: the only Cluster that the request can have is being deleted, full, cordoned, failed or paused.
	ReasonClusterUnavailable = "ClusterUnavailable"
	// ReasonClusterConflict: the name for the new Cluster belongs to someone else's.
	ReasonClusterConflict = "ClusterConflict"
	// ReasonClusterRefused: the Cluster's name is invalid, or the API server refuses to store the Cluster.
	ReasonClusterRefused = "ClusterRefused"
	// ReasonNamespaceNotWatched: the Cluster's namespace is outside --watch-namespaces.
	ReasonNamespaceNotWatched = "NamespaceNotWatched"
	// ReasonClusterTerminating: someone deleted the granted Cluster.
	ReasonClusterTerminating = "ClusterTerminating"
	// ReasonWaitingForClusterDeletion: the deleted request stays until its Cluster is gone.
	ReasonWaitingForClusterDeletion = "WaitingForClusterDeletion"
)
