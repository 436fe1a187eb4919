// Package v1beta1 is the nodetask.apps.superedge.io API: machines to join to the cluster over SSH.
//
// +kubebuilder:object:generate=true
// +groupName=nodetask.apps.superedge.io
// +groupGoName=Nodetask
package v1beta1
