package member

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/reference"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/slurmconf"
	"quintet.dev/slurm-operator/internal/store"
)

// SlurmName is a NodeSet's name in Slurm: that of its node set, its feature and its partition.
func SlurmName(set *v1beta1.NodeSet) string {
	return cmp.Or(strings.Trim(set.Spec.Template.PodSpecWrapper.Hostname, "-"), set.Name)
}

// NodeSets lists the NodeSets that may join a Controller, oldest first. They are the cache's own copies.
func NodeSets(ctx context.Context, cache client.Reader, controller *v1beta1.Controller) ([]v1beta1.NodeSet, error) {
	var list v1beta1.NodeSetList
	err := cache.List(ctx, &list, store.DependingOn("Controller", client.ObjectKeyFromObject(controller)), client.UnsafeDisableDeepCopy)
	sets := slices.DeleteFunc(list.Items, func(set v1beta1.NodeSet) bool {
		return reference.Check(set.Namespace, "Controller", controller) != nil
	})
	slices.SortFunc(sets, func(a, b v1beta1.NodeSet) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
	})
	return sets, err
}

// Admit stalls a NodeSet whose lines would break slurm.conf, given all of the cluster's in the order of NodeSets.
func Admit(set *v1beta1.NodeSet, all []v1beta1.NodeSet) error {
	name := SlurmName(set)
	if prefix := set.Spec.Template.PodSpecWrapper.Hostname; prefix != "" && len(validation.IsDNS1123Label(prefix+"0")) > 0 {
		return conditions.Stall(conditions.ReasonInvalidSpec, "spec.template.spec.hostname %q must be the start of a DNS label", prefix)
	}
	if name == "all" || name == "default" {
		return conditions.Stall(conditions.ReasonInvalidSpec, "Slurm reserves the name %q: rename the NodeSet, or set spec.template.spec.hostname", name)
	}
	if err := slurmconf.CheckPartitionConfig(set.Spec.Partition.Config); err != nil {
		return conditions.Stall(conditions.ReasonInvalidSpec, "spec.partition.config: %v", err)
	}
	for i := range all {
		other := &all[i]
		if other.UID == set.UID {
			break
		}
		if otherName := SlurmName(other); otherName == name || namesNodeOf(name, other) || namesNodeOf(otherName, set) {
			return conditions.Stall(conditions.ReasonConflict,
				"Its name in Slurm, %q, collides with the older NodeSet %s/%s: set another spec.template.spec.hostname", name, other.Namespace, other.Name)
		}
	}
	return nil
}

// HostnamePrefix precedes the ordinal in a StatefulSet-mode worker's name.
func HostnamePrefix(set *v1beta1.NodeSet) string {
	return cmp.Or(set.Spec.Template.PodSpecWrapper.Hostname, set.Name+"-")
}

// namesNodeOf matters because slurmctld refuses to start when a node set has the name of a node.
func namesNodeOf(name string, set *v1beta1.NodeSet) bool {
	ordinal, found := strings.CutPrefix(name, HostnamePrefix(set))
	return found && set.Spec.ScalingMode != v1beta1.ScalingModeDaemonSet && ordinal != "" && strings.Trim(ordinal, "0123456789") == "" &&
		len(ordinal) >= int(set.Spec.OrdinalPadding) && len(ordinal) <= max(2, int(set.Spec.OrdinalPadding))
}
