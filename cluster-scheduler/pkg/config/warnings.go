package config

import (
	"fmt"
	"maps"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
)

// Warnings lists what Validate accepts but is unlikely to be meant, each with its field path.
func (c *SchedulerConfig) Warnings(fldPath *field.Path) (warnings []string) {
	for _, purpose := range slices.Sorted(maps.Keys(c.PurposeMappings)) {
		if definition := c.PurposeMappings[purpose]; definition != nil {
			warnings = append(warnings, definition.warnings(purpose, fldPath.Child("purposeMappings").Key(purpose))...)
		}
	}
	return warnings
}

func (d *ClusterDefinition) warnings(purpose string, path *field.Path) (warnings []string) {
	warn := func(applies bool, at *field.Path, format string, args ...any) {
		if applies {
			warnings = append(warnings, at.String()+": "+fmt.Sprintf(format, args...))
		}
	}
	exclusive := d.Template.Spec.Tenancy == v1alpha1.TenancyExclusive
	warn(exclusive && d.TenancyCount != 0, path.Child("tenancyCount"), "has no effect on Exclusive Clusters")
	warn(exclusive && d.Strategy != "", path.Child("strategy"), "has no effect on Exclusive Clusters")
	warn(!exclusive && d.TenancyCount > MaxTenants, path.Child("tenancyCount"), "a Cluster takes at most %d requests", MaxTenants)

	metadata := path.Child("template", "metadata")
	text, fixed := d.Naming(purpose)
	sample, source := text, path
	switch {
	case d.Template.GenerateName != "":
		source = metadata.Child("generateName")
	case fixed && d.Template.Name != "":
		source = metadata.Child("name")
	}
	if !fixed {
		sample += "suffix"
	}
	warn(!fixed && d.Template.Name != "", metadata.Child("name"), "is ignored: these Clusters are named %q and a suffix", text)
	warn(!fixed && len(text) > MaxNamePrefix, source, "the name prefix %q is over %d characters, so requests will get no new Cluster", text, MaxNamePrefix)
	warn(len(validation.IsDNS1123Subdomain(sample)) > 0, source, "%q makes no valid Cluster name: use lower-case letters, digits, '-' and '.'", text)
	warn(d.Template.Namespace != "" && len(validation.IsDNS1123Label(d.Template.Namespace)) > 0,
		metadata.Child("namespace"), "%q is no valid namespace name", d.Template.Namespace)

	policy, set := d.Template.Labels[v1alpha1.DeleteWithoutRequestsLabel]
	warn(set && policy != "true" && policy != "false", metadata.Child("labels").Key(v1alpha1.DeleteWithoutRequestsLabel),
		`%q counts as "false"; only "true" deletes`, policy)
	warn(set && policy != "true" && d.EmptyGracePeriod.Duration > 0, path.Child("emptyGracePeriod"),
		"has no effect on Clusters from this template, which are never deleted")
	for _, fault := range slices.Concat(
		metavalidation.ValidateLabels(d.Template.Labels, metadata.Child("labels")),
		apivalidation.ValidateAnnotations(d.Template.Annotations, metadata.Child("annotations")),
	) {
		warnings = append(warnings, fault.Error())
	}
	return warnings
}
