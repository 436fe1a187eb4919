package placement

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/shared/conditions"
)

// compareSpares puts first the spare that is furthest along.
func compareSpares(a, b *Cluster) int {
	return cmp.Or(trueFirst(a.Ready(), b.Ready()), trueFirst(b.Planned, a.Planned),
		a.CreationTimestamp.Compare(b.CreationTimestamp.Time), CompareKeys(KeyOf(a.Cluster), KeyOf(b.Cluster)))
}

// retirable leaves a cordoned Cluster to whoever is looking into it.
func (p *planner) retirable(cluster *Cluster) bool {
	return !cluster.Planned && !cluster.going() && !cluster.cordoned() && !conditions.IsPaused(cluster.Cluster) &&
		p.Policy.Selectors.Clusters.Matches(labels.Set(cluster.Labels))
}

func (p *planner) retire(cluster *Cluster) {
	cluster.Retiring = true
	p.Retire = append(p.Retire, KeyOf(cluster.Cluster))
}

// keepSpares runs after the requests are placed, so that a spare never takes room under the cap from a request.
func (p *planner) keepSpares() {
	var spares []*Cluster
	for _, cluster := range p.listing {
		if p.purpose.HealthAware && cluster.failed() && (p.purpose.ownSpare(cluster) || cluster.Expiring()) && p.retirable(cluster) {
			if p.FoundFailed = true; p.ReplaceFailed {
				p.retire(cluster)
			}
		}
		if p.purpose.outdatedSpare(cluster) && p.retirable(cluster) {
			p.retire(cluster)
		}
		// Even a spare that cannot be handed out counts, or whatever spoils each new one would have us build without end.
		if p.purpose.ownSpare(cluster) && !cluster.going() {
			spares = append(spares, cluster)
		}
	}
	slices.SortFunc(spares, compareSpares)
	for _, surplus := range spares[min(len(spares), p.purpose.Spares):] {
		if p.retirable(surplus) {
			p.retire(surplus)
		}
	}
	namespace := p.purpose.Template.Namespace
	prefix, _ := p.purpose.Naming(p.Purpose)
	for count := len(spares); count < p.purpose.Spares && !p.atCap() && p.Policy.Watches(namespace); count++ {
		p.create(p.purpose.spareBlueprint(p.freeRandomName(namespace, prefix)))
	}
}

func (p *planner) planUnmapped() Outcome {
	verdict := conditions.Stall(v1alpha1.ReasonUnknownPurpose, "The scheduler's configuration has no purpose %q: add it to scheduler.purposeMappings (it has: %s)",
		p.Purpose, cmp.Or(conditions.Names(slices.Sorted(maps.Keys(p.Policy.Purposes)), 10), "none"))
	for _, request := range p.Waiting {
		p.wait(request, verdict)
	}
	for i := range p.Clusters {
		if cluster := &p.Clusters[i]; cluster.Spare() && cluster.Annotations[v1alpha1.SpareForAnnotation] == p.Purpose && p.retirable(cluster) {
			p.retire(cluster)
		}
	}
	return p.Outcome
}
