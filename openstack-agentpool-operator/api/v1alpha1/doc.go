// Package v1alpha1 is the agent-forge.containeroo.ch API: OpenStack VMs for HyperShift's Agent NodePools.
//
// +kubebuilder:object:generate=true
// +groupName=agent-forge.containeroo.ch
// +groupGoName=AgentForge
package v1alpha1
