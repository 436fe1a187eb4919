package ledger

import (
	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/internal/placement"
)

// Counts are one purpose's requests and Clusters, by state.
type Counts struct {
	Waiting, Granted, Leaving                         int
	InUse, Empty, SpareReady, SpareBuilding, Deleting int
	SparesWanted                                      int
}

// Counts returns them by purpose. Users choose a request's purpose freely, so those without a mapping come together under "".
func (l *Ledger) Counts() map[string]*Counts {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.open {
		return nil
	}
	all := map[string]*Counts{"": {}}
	for name, purpose := range l.policy.Purposes {
		all[name] = &Counts{SparesWanted: purpose.Spares}
		for c := range l.listing[name] {
			all[name].addCluster(l.viewOf(c))
		}
	}
	for _, r := range l.requests {
		counts := all[r.object.Spec.Purpose]
		if counts == nil {
			counts = all[""]
		}
		switch r.stage {
		case placement.Untouchable:
		case placement.Granted:
			counts.Granted++
		case placement.Leaving:
			counts.Leaving++
		default:
			counts.Waiting++
		}
	}
	return all
}

func (c *Counts) addCluster(cluster placement.Cluster) {
	switch {
	case cluster.Planned:
	case cluster.DeletionTimestamp != nil:
		c.Deleting++
	case cluster.Spare() && cluster.Ready():
		c.SpareReady++
	case cluster.Spare():
		c.SpareBuilding++
	case cluster.Tenants == 0:
		c.Empty++
	default:
		c.InUse++
	}
}

// GrantOutsideHome returns a request whose Cluster only scope Cluster would have found, if there is one.
func (l *Ledger) GrantOutsideHome() *v1alpha1.ClusterRequest {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.requests {
		purpose := l.policy.Purposes[r.object.Spec.Purpose]
		if r.stage == placement.Granted && purpose != nil && r.target.Namespace != purpose.Home(r.object) {
			return r.object
		}
	}
	return nil
}
