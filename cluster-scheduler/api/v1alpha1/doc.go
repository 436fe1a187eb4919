// Package v1alpha1 is the clusters.openmcp.cloud API: requests for a Kubernetes cluster, and the Clusters that answer them.
//
// +kubebuilder:object:generate=true
// +groupName=clusters.openmcp.cloud
// +groupGoName=Clusters
package v1alpha1
