package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
)

var strategies = []Strategy{StrategyBalanced, StrategyPacked, StrategyRandom, StrategySimple}

// Validate implements Validatable. The error is an Aggregate of *field.Error.
func (c *Config) Validate(fldPath *field.Path) error {
	path := fldPath.Child("scheduler")
	if c.Scheduler == nil {
		return field.ErrorList{field.Required(path, "the scheduler's settings stand under this top-level key")}.ToAggregate()
	}
	return c.Scheduler.Validate(path)
}

// Validate implements Validatable. The error is an Aggregate of *field.Error.
func (c *SchedulerConfig) Validate(fldPath *field.Path) error {
	selectors, invalid := c.parseSelectors(fldPath)
	faults := slices.Concat(
		oneOf(fldPath.Child("scope"), c.Scope, ScopeCluster, ScopeNamespaced),
		oneOf(fldPath.Child("strategy"), c.Strategy, strategies...),
		invalid,
	)
	for _, purpose := range slices.Sorted(maps.Keys(c.PurposeMappings)) {
		path := fldPath.Child("purposeMappings").Key(purpose)
		if purpose == "" {
			faults = append(faults, field.Invalid(fldPath.Child("purposeMappings"), purpose, "a purpose must not be empty"))
		}
		if definition := c.PurposeMappings[purpose]; definition == nil {
			faults = append(faults, field.Required(path, "a purpose needs a template"))
		} else {
			faults = slices.Concat(faults, definition.validateTemplate(path, selectors.Clusters), definition.validateLimits(path))
		}
	}
	return faults.ToAggregate()
}

func (d *ClusterDefinition) validateTemplate(path *field.Path, global labels.Selector) field.ErrorList {
	own, faults := parseSelector(d.Selector, path.Child("selector"))
	spec := path.Child("template", "spec")
	if d.Template.Spec.Profile == "" {
		faults = append(faults, field.Required(spec.Child("profile"), "name a ClusterProfile"))
	}
	faults = append(faults, oneOf(spec.Child("tenancy"), d.Template.Spec.Tenancy, v1alpha1.TenancyExclusive, v1alpha1.TenancyShared)...)

	given := labels.Set(d.Template.Labels)
	onSpare := labels.Merge(labels.Set{v1alpha1.DeleteWithoutRequestsLabel: "true", v1alpha1.SpareLabel: "true"}, given)
	check := func(name string, selector labels.Selector) {
		if !selector.Matches(given) || (d.Spares > 0 && !selector.Matches(onSpare)) {
			faults = append(faults, field.Invalid(path.Child("template", "metadata", "labels"), given.String(),
				fmt.Sprintf("a new Cluster would not match %s (%s), and so never be found again", name, selector)))
		}
	}
	check("selectors.clusters", global)
	check("this purpose's selector", own)
	return faults
}

func (d *ClusterDefinition) validateLimits(path *field.Path) (faults field.ErrorList) {
	check := func(wrong bool, name string, value int, detail string) {
		if wrong {
			faults = append(faults, field.Invalid(path.Child(name), value, detail))
		}
	}
	const negative = "must not be negative"
	check(d.TenancyCount < 0 && d.Template.Spec.Tenancy != v1alpha1.TenancyExclusive, "tenancyCount", d.TenancyCount, negative)
	check(d.MaxClusters < 0, "maxClusters", d.MaxClusters, negative)
	check(d.Spares < 0 || d.Spares > MaxSpares, "spares", d.Spares, fmt.Sprintf("must be from 0 to %d", MaxSpares))
	check(d.MaxClusters > 0 && d.Spares > d.MaxClusters, "spares", d.Spares, "must not exceed maxClusters")
	check(d.Spares > 0 && d.unlimited(), "spares", d.Spares, "needs a tenancyCount, since one unlimited Cluster takes every request")
	check(d.Spares > 0 && d.Template.Namespace == "", "spares", d.Spares, "needs template.metadata.namespace, since a spare has no request to take a namespace from")
	if d.EmptyGracePeriod.Duration < 0 {
		faults = append(faults, field.Invalid(path.Child("emptyGracePeriod"), d.EmptyGracePeriod.Duration.String(), negative))
	}
	if d.Strategy != "" {
		faults = append(faults, oneOf(path.Child("strategy"), d.Strategy, strategies...)...)
	}
	return faults
}

func oneOf[T ~string](path *field.Path, value T, valid ...T) field.ErrorList {
	if slices.Contains(valid, value) {
		return nil
	}
	if value == "" {
		return field.ErrorList{field.Required(path, fmt.Sprintf("one of %v", valid))}
	}
	for _, right := range valid {
		if strings.EqualFold(string(right), string(value)) {
			return field.ErrorList{field.Invalid(path, string(value), fmt.Sprintf("letter case matters: write %q", right))}
		}
	}
	return field.ErrorList{field.NotSupported(path, string(value), valid)}
}

// selectorFaults lists all that is wrong with a selector, where parsing it stopped at the first mistake.
func selectorFaults(selector *metav1.LabelSelector, path *field.Path, first error) field.ErrorList {
	faults := metavalidation.ValidateLabels(selector.MatchLabels, path.Child("matchLabels"))
	for i, expression := range selector.MatchExpressions {
		at := path.Child("matchExpressions").Index(i)
		found := oneOf(at.Child("operator"), expression.Operator,
			metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist)
		if found == nil {
			found = metavalidation.ValidateLabelSelectorRequirement(expression, metavalidation.LabelSelectorValidationOptions{}, at)
		}
		faults = append(faults, found...)
	}
	if len(faults) == 0 {
		faults = append(faults, field.Invalid(path, field.OmitValueType{}, first.Error()))
	}
	return faults
}
