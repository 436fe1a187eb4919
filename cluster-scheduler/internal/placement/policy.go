// Package placement makes the scheduler's decisions, as pure functions: Plan picks
// Clusters for waiting requests, and Settle says what to write to one Cluster.
package placement

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/pkg/config"
	"quintet.dev/shared/conditions"
)

// Policy is a complete configuration. Nothing changes it once it is made.
type Policy struct {
	Purposes  map[string]*Purpose
	Selectors config.CompletedSchedulerSelectors
	// watched is empty for all namespaces.
	watched []string
}

// Purpose is one mapping, with the global settings folded in.
type Purpose struct {
	config.ClusterDefinition
	Name  string
	scope config.SchedulerScope
	// templateHash tells the spares of this template from those of an earlier one.
	templateHash string
}

// NewPolicy takes a complete configuration and the watched namespaces.
func NewPolicy(settings *config.SchedulerConfig, watched []string) *Policy {
	policy := &Policy{Purposes: map[string]*Purpose{}, Selectors: settings.CompletedSelectors, watched: watched}
	for name, definition := range settings.PurposeMappings {
		purpose := &Purpose{ClusterDefinition: *definition, Name: name, scope: settings.Scope}
		purpose.Strategy = cmp.Or(definition.Strategy, settings.Strategy)
		purpose.templateHash = hashTemplate(definition.Template)
		policy.Purposes[name] = purpose
	}
	return policy
}

// hashTemplate is stored on spares, so a change to it would rebuild them all at an upgrade.
func hashTemplate(template config.ClusterTemplate) string {
	// Strings, and maps and lists of them, always marshal.
	spec, _ := json.Marshal(template.Spec)
	sum := sha256.Sum256(fmt.Appendf(spec, "%q%q%q", template.Namespace, template.Labels, template.Annotations))
	return fmt.Sprintf("%x", sum[:8])
}

// Watches reports whether the scheduler sees the objects of a namespace.
func (p *Policy) Watches(namespace string) bool {
	return len(p.watched) == 0 || slices.Contains(p.watched, namespace)
}

// NotWatched is the verdict for a Cluster in a namespace that Watches denies.
func NotWatched(namespace string) conditions.Verdict {
	return conditions.Stall(v1alpha1.ReasonNamespaceNotWatched, "The Cluster belongs in namespace %s: add that to the scheduler's --watch-namespaces", namespace)
}

// Serves reports whether a request is this scheduler's business. One that was relabelled still has to be released.
func (p *Policy) Serves(request *v1alpha1.ClusterRequest) bool {
	if request.Annotations[v1alpha1.OperationAnnotation] == v1alpha1.OperationIgnore {
		return false
	}
	return p.Selectors.Requests.Matches(labels.Set(request.Labels)) ||
		(request.DeletionTimestamp != nil && slices.Contains(request.Finalizers, v1alpha1.RequestFinalizer))
}

// gracePeriod is the longest among the purposes that a Cluster lists.
func (p *Policy) gracePeriod(cluster *v1alpha1.Cluster) (longest time.Duration) {
	for _, name := range cluster.Spec.Purposes {
		if purpose := p.Purposes[name]; purpose != nil {
			longest = max(longest, purpose.EmptyGracePeriod.Duration)
		}
	}
	return longest
}

// Home is the namespace in which a new Cluster for the request is made.
func (p *Purpose) Home(request *v1alpha1.ClusterRequest) string {
	return cmp.Or(p.Template.Namespace, request.Namespace)
}

func (p *Purpose) exclusive() bool { return p.Template.Spec.Tenancy == v1alpha1.TenancyExclusive }

func (p *Purpose) tenantLimit() int {
	return min(cmp.Or(p.TenancyCount, config.MaxTenants), config.MaxTenants)
}

// reaches reports whether the scope lets a request with the given home use a namespace.
func (p *Purpose) reaches(home, namespace string) bool {
	return p.scope == config.ScopeCluster || home == namespace
}

// includes reports whether a Cluster is one of the purpose's, and so counts towards its cap.
func (p *Purpose) includes(cluster *Cluster) bool {
	return slices.Contains(cluster.Spec.Purposes, p.Name) &&
		(p.Template.Namespace == "" || p.reaches(p.Template.Namespace, cluster.Namespace)) &&
		// Our own labels might fail the selector, and turning down what we have just planned would never end.
		(cluster.Planned || p.CompletedSelector.Matches(labels.Set(cluster.Labels)))
}
