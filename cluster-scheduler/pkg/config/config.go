// Package config is the scheduler's configuration. Call Default, Validate and Complete, in that order, before using one.
package config

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
)

const (
	// MaxTenants is the most requests that one Cluster is given, whatever TenancyCount says.
	// Each adds some 150 bytes to the Cluster, managed fields included, so this many fill half of what etcd stores.
	MaxTenants = 5000
	// MaxSpares is the most spares that a purpose may ask for.
	MaxSpares = 1000
	// MaxNamePrefix leaves room for the hash in a name of 63 characters.
	MaxNamePrefix = 55
)

// Defaultable fills in what was left out. fldPath, which may be nil, is where the value stands in its file.
type Defaultable interface {
	Default(fldPath *field.Path) error
}

// Validatable reports every mistake, and changes nothing.
type Validatable interface {
	Validate(fldPath *field.Path) error
}

// Completable derives the fields that are not read from a file.
type Completable interface {
	Complete(fldPath *field.Path) error
}

// Config is a whole configuration file.
type Config struct {
	// Scheduler is required.
	Scheduler *SchedulerConfig `json:"scheduler,omitempty"`
}

// SchedulerScope says where Clusters are looked for.
type SchedulerScope string

// The scopes.
const (
	// ScopeNamespaced looks in the template's namespace, or in the request's if the template names none.
	ScopeNamespaced SchedulerScope = "Namespaced"
	// ScopeCluster looks in all namespaces.
	ScopeCluster SchedulerScope = "Cluster"
)

// Strategy picks one of the Shared Clusters that have room. Ties go to the first by namespace and name.
type Strategy string

// The strategies.
const (
	// StrategyBalanced picks the one with the fewest tenants.
	StrategyBalanced Strategy = "Balanced"
	// StrategyPacked picks the one with the most, so that the others can run empty.
	StrategyPacked Strategy = "Packed"
	// StrategyRandom picks any.
	StrategyRandom Strategy = "Random"
	// StrategySimple picks the first.
	StrategySimple Strategy = "Simple"
)

// SchedulerConfig is what stands under the key "scheduler".
type SchedulerConfig struct {
	// Scope is ScopeNamespaced unless set.
	Scope SchedulerScope `json:"scope"`
	// Strategy is StrategyBalanced unless set.
	Strategy Strategy `json:"strategy"`
	// Selectors narrow what the scheduler works on.
	Selectors *SchedulerSelectors `json:"selectors,omitempty"`
	// CompletedSelectors is set by Complete.
	CompletedSelectors CompletedSchedulerSelectors `json:"-"`
	// PurposeMappings says, for each purpose, which Clusters serve it.
	PurposeMappings map[string]*ClusterDefinition `json:"purposeMappings"`
}

// SchedulerSelectors narrow what the scheduler works on. A nil one selects everything.
type SchedulerSelectors struct {
	Clusters *metav1.LabelSelector `json:"clusters,omitempty"`
	Requests *metav1.LabelSelector `json:"requests,omitempty"`
}

// CompletedSchedulerSelectors are SchedulerSelectors, parsed.
type CompletedSchedulerSelectors struct {
	Clusters labels.Selector
	Requests labels.Selector
}

// ClusterDefinition describes the Clusters of one purpose.
type ClusterDefinition struct {
	// TenancyCount is the most requests on one Shared Cluster; 0 means MaxTenants. An Exclusive template ignores it.
	TenancyCount int `json:"tenancyCount,omitempty"`
	// Template is what a new Cluster is made from.
	Template ClusterTemplate `json:"template"`
	// Selector narrows the Clusters that serve this purpose.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// CompletedSelector is Selector and the global Cluster selector together. Complete sets it.
	CompletedSelector labels.Selector `json:"-"`

	// Strategy, if set, replaces the global one.
	Strategy Strategy `json:"strategy,omitempty"`
	// Spares is how many unused Clusters are kept built, in the template's namespace.
	Spares int `json:"spares,omitempty"`
	// MaxClusters caps the purpose's Clusters, spares and those being deleted included; 0 means no cap.
	MaxClusters int `json:"maxClusters,omitempty"`
	// HealthAware prefers Clusters that are Ready, skips failed ones and replaces failed spares.
	HealthAware bool `json:"healthAware,omitempty"`
	// EmptyGracePeriod is how long a Cluster is kept after its last request has left.
	EmptyGracePeriod metav1.Duration `json:"emptyGracePeriod,omitzero"`
}

// ClusterTemplate is what a new Cluster is made from. Of the metadata, only the
// name, generateName, namespace, labels and annotations are used.
type ClusterTemplate struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              v1alpha1.ClusterSpec `json:"spec"`
}

// Naming says how a purpose's new Clusters are named: text is the whole name if fixed, and otherwise takes a suffix.
func (d *ClusterDefinition) Naming(purpose string) (text string, fixed bool) {
	switch {
	case d.Template.GenerateName != "":
		return d.Template.GenerateName, false
	case !d.unlimited():
		return purpose + "-", false
	case d.Template.Name != "":
		return d.Template.Name, true
	}
	return purpose, true
}

func (d *ClusterDefinition) unlimited() bool {
	return d.Template.Spec.Tenancy == v1alpha1.TenancyShared && d.TenancyCount == 0
}
