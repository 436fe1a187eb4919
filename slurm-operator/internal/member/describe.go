package member

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"quintet.dev/shared/reference"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/slurmconf"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

// ClusterName is a Controller's name in Slurm.
func ClusterName(controller *v1beta1.Controller) string {
	return cmp.Or(controller.Spec.ClusterName, controller.Namespace+"_"+controller.Name)
}

// Describe returns the part of a cluster's configuration that its clients need too.
// If the Accounting cannot be read, the result lacks it and comes with the error.
func Describe(ctx context.Context, s *store.Store, controller *v1beta1.Controller) (slurmconf.Cluster, error) {
	cluster := slurmconf.Cluster{Name: ClusterName(controller), Controller: Address(controller)}
	if !controller.Spec.External {
		cluster.Hostname = workload.Slurmctld.ObjectName(controller.Name) + "-0"
	}
	accounting, err := Accounting(ctx, s, controller)
	switch {
	case accounting == nil:
	case accounting.Spec.External:
		external := accounting.Spec.ExternalConfig
		cluster.Accounting = &slurmconf.Address{Host: external.Host, Port: cmp.Or(external.Port, slurmconf.SlurmdbdPort)}
	default:
		cluster.Accounting = &slurmconf.Address{Host: workload.Slurmdbd.ObjectName(accounting.Name), Port: workload.Slurmdbd.ServicePort(accounting.Spec.Service)}
		// The short name serves only where everyone who dials it is in its namespace.
		if accounting.Namespace != controller.Namespace || controller.Annotations[reference.AllowedNamespacesAnnotation] != "" {
			cluster.Accounting.Host += "." + accounting.Namespace
		}
	}
	return cluster, err
}

// Accounting returns the Accounting that a Controller names, or nil.
func Accounting(ctx context.Context, s *store.Store, controller *v1beta1.Controller) (*v1beta1.Accounting, error) {
	ref := controller.Spec.AccountingRef
	if ref == nil || ref.Name == "" {
		return nil, nil
	}
	accounting := &v1beta1.Accounting{}
	if err := s.Follow(ctx, controller.Namespace, *ref, accounting); err != nil {
		return nil, err
	}
	return accounting, nil
}

// KeyHashes returns the pod annotations that restart a daemon when one of its two keys changes.
func KeyHashes(ctx context.Context, s *store.Store, namespace string, slurmKey, jwtKey corev1.SecretKeySelector) (map[string]string, error) {
	slurmValue, slurmErr := s.SecretValue(ctx, namespace, slurmKey)
	jwtValue, jwtErr := s.SecretValue(ctx, namespace, jwtKey)
	return map[string]string{workload.SlurmKeyHash: workload.Hash(slurmValue), workload.JWTKeyHash: workload.Hash(jwtValue)}, errors.Join(slurmErr, jwtErr)
}
