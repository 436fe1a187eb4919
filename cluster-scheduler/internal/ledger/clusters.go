package ledger

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/internal/placement"
	"quintet.dev/shared/conditions"
)

// cluster is a name that exists, is planned or is claimed.
type cluster struct {
	key Key
	// object is nil if the Cluster does not exist. bindings are its, and seen is when it was last new to us.
	object   *v1alpha1.Cluster
	bindings sets.Set[types.UID]
	seen     time.Time
	// blueprint is what to create while object is nil, according to plannedUnder.
	blueprint    *v1alpha1.Cluster
	plannedUnder *placement.Policy
	retiring     bool

	// claims are the requests whose target this is; reserved are those among them whose note is not yet stored.
	claims, reserved sets.Set[*request]
	batch            batch
	// busy is true during a pass, and trouble is why the last one failed.
	busy    bool
	trouble conditions.Verdict
	// view is nil when it has to be worked out again.
	view *placement.Cluster
}

func (c *cluster) shape() *v1alpha1.Cluster { return cmp.Or(c.object, c.blueprint) }

func (c *cluster) shared() bool {
	return c.shape() != nil && c.shape().Spec.Tenancy == v1alpha1.TenancyShared
}

func (c *cluster) obstacle() conditions.Verdict {
	if c.object != nil && conditions.IsPaused(c.object) {
		return placement.ClusterPaused(c.key)
	}
	return c.trouble
}

func (l *Ledger) cluster(key Key) *cluster {
	if l.clusters[key] == nil {
		l.clusters[key] = &cluster{key: key, claims: sets.New[*request](), reserved: sets.New[*request]()}
	}
	return l.clusters[key]
}

// ObserveCluster records a version of a Cluster, unless a newer one is known.
func (l *Ledger) ObserveCluster(object *v1alpha1.Cluster) {
	if finalized(object) {
		l.ForgetCluster(object)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.buried(object.UID) {
		return
	}
	switch c := l.cluster(placement.KeyOf(object)); {
	case c.object == nil || compareVersions(object, c.object) > 0:
		l.store(c, object)
	case c.object.ResourceVersion == object.ResourceVersion:
		c.object, c.view = object, nil
	}
}

// ForgetCluster records that a Cluster no longer exists. Another that has taken its name stays.
func (l *Ledger) ForgetCluster(object *v1alpha1.Cluster) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.bury(object.UID)
	if c := l.clusters[placement.KeyOf(object)]; c != nil && c.object != nil && c.object.UID == object.UID {
		l.store(c, nil)
	}
}

func (l *Ledger) store(c *cluster, object *v1alpha1.Cluster) {
	before, boundBefore := c.object, c.bindings
	if before != nil && object != nil && before.UID != object.UID {
		l.bury(before.UID)
	}
	l.reshape(c, object, nil)
	c.bindings, c.retiring = placement.Bindings(object), false
	for uid := range boundBefore.SymmetricDifference(c.bindings) {
		if c.bindings.Has(uid) {
			l.holders.add(uid, c)
			c.seen = time.Now()
		} else {
			l.holders.remove(uid, c)
		}
		if r := l.byUID[uid]; r != nil {
			l.track(r)
			l.wakeRequest(r)
		}
	}
	// A provider's status updates concern no request.
	if before == nil || object == nil || object.DeletionTimestamp != nil || before.UID != object.UID || conditions.IsPaused(before) != conditions.IsPaused(object) {
		l.wakeClaims(c)
	}
	l.refresh(c)
	l.wakeCluster(c)
	l.replan()
}

func (l *Ledger) wakeClaims(c *cluster) {
	for r := range c.claims {
		l.wakeRequest(r)
	}
}

// reshape sets what a Cluster is or is to be, and indexes it by that.
func (l *Ledger) reshape(c *cluster, object, blueprint *v1alpha1.Cluster) {
	if old := c.shape(); old != nil {
		for _, purpose := range old.Spec.Purposes {
			l.listing.remove(purpose, c)
		}
		l.spares.remove(old.Annotations[v1alpha1.SpareForAnnotation], c)
	}
	c.object, c.blueprint, c.plannedUnder, c.view = object, blueprint, l.policy, nil
	if shape := c.shape(); shape != nil {
		for _, purpose := range shape.Spec.Purposes {
			l.listing.add(purpose, c)
		}
		if shape.Labels[v1alpha1.SpareLabel] == "true" {
			l.spares.add(shape.Annotations[v1alpha1.SpareForAnnotation], c)
		}
	}
}

// refresh follows a change to a Cluster or its claims: it plans a lost Cluster again, and lets go of a name that nobody needs.
func (l *Ledger) refresh(c *cluster) {
	c.view = nil
	switch {
	case c.object != nil:
	case c.blueprint == nil && len(c.claims) > 0:
		l.planRebuild(c)
	case len(c.claims) == 0 && !c.busy && (c.blueprint == nil || c.blueprint.Labels[v1alpha1.SpareLabel] != "true"):
		l.reshape(c, nil, nil)
		delete(l.clusters, c.key)
		l.replan()
	}
}

func (l *Ledger) planRebuild(c *cluster) {
	var oldest *request
	for r := range c.claims {
		if r.stage == placement.Granted && l.policy.Purposes[r.object.Spec.Purpose] != nil && (oldest == nil || oldestFirst(r, oldest) < 0) {
			oldest = r
		}
	}
	if oldest != nil {
		l.reshape(c, nil, l.policy.Purposes[oldest.object.Spec.Purpose].Blueprint(c.key, oldest.object))
	}
}

// viewOf describes a Cluster that has a shape.
func (l *Ledger) viewOf(c *cluster) placement.Cluster {
	if c.view != nil {
		return *c.view
	}
	view := placement.Cluster{
		Cluster: c.shape(), Planned: c.object == nil, Retiring: c.retiring,
		Refused: c.object == nil && c.trouble.Type == conditions.Stalled,
	}
	for uid := range c.bindings {
		switch {
		case l.byUID[uid] != nil || l.census.Live.Has(uid):
			view.Tenants++
		case view.Unowned == nil:
			view.Unowned = sets.New(uid)
		default:
			view.Unowned.Insert(uid)
		}
	}
	for r := range c.claims {
		// A request that leaves a planned Cluster may be in the create that is under way.
		if !c.bindings.Has(r.object.UID) && (r.stage != placement.Leaving || view.Planned) {
			view.Tenants++
			view.Unowned.Delete(placement.FormerUID(r.object, c.key))
		}
	}
	c.view = &view
	return view
}
