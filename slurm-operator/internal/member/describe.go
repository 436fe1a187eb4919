package member

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

// Directory resolves the optional sssdConfRef of a Controller or an Accounting.
func Directory(ctx context.Context, s *store.Store, namespace string, sssdConf *corev1.SecretKeySelector) (workload.Directory, error) {
	if sssdConf == nil {
		return workload.Directory{}, nil
	}
	text, err := s.SecretValue(ctx, namespace, *sssdConf)
	return workload.Directory{SssdConf: sssdConf, Hash: workload.Hash(text)}, err
}

// controllersOf lists the Controllers that name an Accounting and share its namespace.
func controllersOf(ctx context.Context, s *store.Store, accounting *v1beta1.Accounting) ([]v1beta1.Controller, error) {
	var list v1beta1.ControllerList
	err := s.Client.List(ctx, &list, client.InNamespace(accounting.Namespace), store.DependingOn("Accounting", client.ObjectKeyFromObject(accounting)))
	return list.Items, err
}

// SlurmdbdImage is the image that the user gave an Accounting, else the sibling of the one that
// its Controllers were given, since slurmdbd must be no older. It is empty if they disagree or name none.
func SlurmdbdImage(ctx context.Context, s *store.Store, accounting *v1beta1.Accounting) (string, error) {
	if given := accounting.Spec.Slurmdbd.Image; given != "" {
		return given, nil
	}
	controllers, err := controllersOf(ctx, s, accounting)
	var siblings []string
	for _, controller := range controllers {
		siblings = append(siblings, workload.Sibling(controller.Spec.Slurmctld.Image, workload.Slurmdbd))
	}
	if siblings = slices.Compact(siblings); len(siblings) != 1 {
		return "", err
	}
	return siblings[0], err
}
