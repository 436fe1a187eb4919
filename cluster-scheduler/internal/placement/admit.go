package placement

import (
	"fmt"
	"slices"
	"strings"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/shared/conditions"
)

// standing is what a Cluster is to one request.
type standing int

const (
	hasRoom standing = iota
	full
	taken
	cordoned
	failed
	beingDeleted
	paused
	expiring
	outdated
	otherTenancy
	// unrelated Clusters are not considered at all.
	unrelated
)

func (s standing) String() string {
	return [...]string{
		"with room", "full", "taken", "cordoned", "failed", "being deleted", "paused", "in a grace period",
		"from an older template", "of the other tenancy", "not among this purpose's Clusters",
	}[s]
}

// tally counts the Clusters that were considered, by standing.
type tally [unrelated]int

func (t tally) String() string {
	var parts []string
	total := 0
	for kind, count := range t {
		if total += count; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, standing(kind)))
		}
	}
	if total == 0 {
		return "no Cluster to consider"
	}
	return fmt.Sprintf("%s considered: %s", countClusters(total), strings.Join(parts, ", "))
}

func countClusters(count int) string {
	if count == 1 {
		return "1 Cluster"
	}
	return fmt.Sprintf("%d Clusters", count)
}

// admit says whether a Cluster takes a request. Plan asks it to choose, and Settle asks
// it again of the very version that the binding is written to.
func (p *Purpose) admit(cluster *Cluster, request *v1alpha1.ClusterRequest) standing {
	if !p.includes(cluster) {
		return unrelated
	}
	return p.admitIncluded(cluster, request)
}

func (p *Purpose) admitIncluded(cluster *Cluster, request *v1alpha1.ClusterRequest) standing {
	home := p.Home(request)
	switch {
	// A Cluster that cannot be made in one namespace must not hold up the requests of others.
	case !p.reaches(home, cluster.Namespace), cluster.Refused && cluster.Namespace != home:
		return unrelated
	case cluster.going():
		return beingDeleted
	case conditions.IsPaused(cluster.Cluster):
		return paused
	case inherits(cluster, request):
		return hasRoom
	case cluster.Spec.Tenancy != p.Template.Spec.Tenancy:
		return otherTenancy
	}
	// A request that comes back is no new tenant, so neither a cordon nor ill health turns it away.
	// A copy of a request that is still bound carries the same notes, and is a new one.
	former := FormerUID(request, KeyOf(cluster.Cluster))
	returning := former != "" && !slices.Contains(cluster.Finalizers, v1alpha1.BindingFinalizerPrefix+string(former))
	switch {
	case p.exclusive() && !p.ownSpare(cluster) && (cluster.Tenants > 0 || !p.madeFor(cluster, request)):
		if cluster.Expiring() {
			return expiring
		}
		return taken
	case !p.exclusive() && (cluster.Tenants >= p.tenantLimit() || (!returning && cluster.load() >= p.tenantLimit())):
		return full
	case returning, cluster.Planned:
		return hasRoom
	case cluster.cordoned():
		return cordoned
	case p.HealthAware && cluster.failed():
		return failed
	case p.outdatedSpare(cluster):
		return outdated
	}
	return hasRoom
}

// inherits reports whether the Cluster still holds the binding that a restored request had under its former UID.
func inherits(cluster *Cluster, request *v1alpha1.ClusterRequest) bool {
	if len(cluster.Unowned) == 0 {
		return false
	}
	former, owner := FormerUID(request, KeyOf(cluster.Cluster)), cluster.Annotations[v1alpha1.OwnerAnnotation]
	return former != "" && cluster.Unowned.Has(former) &&
		(owner == "" || owner == KeyOf(request).String() || cluster.Spec.Tenancy == v1alpha1.TenancyShared)
}

// madeFor reports whether an Exclusive Cluster is provably that of a request of this name.
func (p *Purpose) madeFor(cluster *Cluster, request *v1alpha1.ClusterRequest) bool {
	if owner := cluster.Annotations[v1alpha1.OwnerAnnotation]; owner != "" {
		return owner == KeyOf(request).String()
	}
	// openmcp-operator's Clusters lack the annotation, but have the hash and a scheduler's marks.
	prefix, _ := p.Naming(p.Name)
	return !cluster.Spare() && (cluster.disposable() || len(cluster.Unowned) > 0) && cluster.Name == prefix+hashSuffix(request)
}

func (p *Purpose) ownSpare(cluster *Cluster) bool {
	return cluster.Spare() && cluster.Annotations[v1alpha1.SpareForAnnotation] == p.Name
}

func (p *Purpose) outdatedSpare(cluster *Cluster) bool {
	return p.ownSpare(cluster) && cluster.Annotations[v1alpha1.SpareTemplateAnnotation] != p.templateHash
}
