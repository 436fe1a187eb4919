// Package v1alpha1 is the yunikorn.apache.org API: an application and its gang.
//
// +kubebuilder:object:generate=true
// +groupName=yunikorn.apache.org
// +groupGoName=Yunikorn
package v1alpha1
