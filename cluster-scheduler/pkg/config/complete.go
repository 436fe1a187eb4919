package config

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Default implements Defaultable. A missing Scheduler stays missing, for Validate to report.
func (c *Config) Default(fldPath *field.Path) error {
	if c.Scheduler == nil {
		return nil
	}
	return c.Scheduler.Default(fldPath.Child("scheduler"))
}

// Complete implements Completable.
func (c *Config) Complete(fldPath *field.Path) error {
	if c.Scheduler == nil {
		return c.Validate(fldPath)
	}
	return c.Scheduler.Complete(fldPath.Child("scheduler"))
}

// Default implements Defaultable.
func (c *SchedulerConfig) Default(*field.Path) error {
	c.Scope = cmp.Or(c.Scope, ScopeNamespaced)
	c.Strategy = cmp.Or(c.Strategy, StrategyBalanced)
	if c.PurposeMappings == nil {
		c.PurposeMappings = map[string]*ClusterDefinition{}
	}
	return nil
}

// Complete implements Completable.
func (c *SchedulerConfig) Complete(fldPath *field.Path) error {
	var faults field.ErrorList
	c.CompletedSelectors, faults = c.parseSelectors(fldPath)
	global, _ := c.CompletedSelectors.Clusters.Requirements()
	for purpose, definition := range c.PurposeMappings {
		if definition == nil {
			continue
		}
		own, invalid := parseSelector(definition.Selector, fldPath.Child("purposeMappings").Key(purpose).Child("selector"))
		definition.CompletedSelector = own.Add(global...)
		faults = append(faults, invalid...)
	}
	return faults.ToAggregate()
}

func (c *SchedulerConfig) parseSelectors(path *field.Path) (CompletedSchedulerSelectors, field.ErrorList) {
	selectors := cmp.Or(c.Selectors, &SchedulerSelectors{})
	clusters, badClusters := parseSelector(selectors.Clusters, path.Child("selectors", "clusters"))
	requests, badRequests := parseSelector(selectors.Requests, path.Child("selectors", "requests"))
	return CompletedSchedulerSelectors{Clusters: clusters, Requests: requests}, append(badClusters, badRequests...)
}

// parseSelector selects everything beside an error, so that one mistake is not reported twice.
func parseSelector(selector *metav1.LabelSelector, path *field.Path) (labels.Selector, field.ErrorList) {
	if selector == nil {
		return labels.Everything(), nil
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err == nil {
		return parsed, nil
	}
	return labels.Everything(), selectorFaults(selector, path, err)
}
