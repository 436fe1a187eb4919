// Package v1beta1 is the slinky.slurm.net API: the parts of a Slurm cluster.
//
// +kubebuilder:object:generate=true
// +groupName=slinky.slurm.net
// +groupGoName=Slinky
package v1beta1
