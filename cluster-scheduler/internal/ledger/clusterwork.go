package ledger

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/internal/placement"
	"quintet.dev/shared/conditions"
)

const (
	// A Shared Cluster is written once its requests have been quiet for batchQuiet, or batchLimit after the first.
	batchQuiet = 50 * time.Millisecond
	batchLimit = time.Second
	// CensusLife is how long a request that we do not watch is believed to exist.
	CensusLife = 10 * time.Minute
)

// batch spans the bindings and releases that wait for a Cluster's next write.
type batch struct{ first, last time.Time }

func (b *batch) extend() {
	if b.last = time.Now(); b.first.IsZero() {
		b.first = b.last
	}
}

func (b *batch) remaining(moreComing bool) time.Duration {
	if b.first.IsZero() {
		return 0
	}
	limit := time.Until(b.first.Add(batchLimit))
	if moreComing {
		return limit
	}
	return min(limit, time.Until(b.last.Add(batchQuiet)))
}

// Census is a live list of all requests, watched or not.
type Census struct {
	Started time.Time
	Live    sets.Set[types.UID]
}

// SetCensus takes the census that NeedsCensus asked for.
func (l *Ledger) SetCensus(census Census) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for uid := range census.Live {
		if l.byUID[uid] != nil || l.buried(uid) {
			census.Live.Delete(uid)
		}
	}
	l.census = census
	for _, c := range l.clusters {
		c.view = nil
	}
	l.replan()
}

// NeedsCensus reports whether a Cluster has a binding of which we cannot say whether its request exists.
func (l *Ledger) NeedsCensus(key Key) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.clusters[key]
	if c == nil {
		return false
	}
	for uid := range c.bindings {
		if l.byUID[uid] == nil && (!l.counted(c, uid) || (l.census.Live.Has(uid) && time.Since(l.census.Started) >= CensusLife)) {
			return true
		}
	}
	return false
}

// counted reports whether the census can speak of a binding: one that began before the binding was seen may have missed its request.
func (l *Ledger) counted(c *cluster, uid types.UID) bool {
	return l.census.Live.Has(uid) || l.census.Started.After(c.seen)
}

// Gathering returns how long a Cluster's next write should wait for more requests, and the purpose that it counts towards.
func (l *Ledger) Gathering(key Key) (wait time.Duration, purpose string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.clusters[key]
	if c == nil || c.shape() == nil {
		return 0, ""
	}
	if purposes := c.shape().Spec.Purposes; len(purposes) > 0 {
		purpose = purposes[len(purposes)-1]
	}
	if c.shared() {
		wait = c.batch.remaining(len(c.reserved) > 0)
	}
	return wait, purpose
}

// ClusterWork is what a pass over a Cluster needs to know. Its Cluster is nil if that neither exists nor is planned.
type ClusterWork struct {
	placement.Situation
	Key Key
	// Foreign: the Cluster binds requests that we do not watch.
	Foreign bool
	// leaving are the requests that wait to learn that they are released.
	leaving []*request
}

// HasLeavers reports whether a request waits for the API server's word on the Cluster.
func (w ClusterWork) HasLeavers() bool { return len(w.leaving) > 0 }

// BeginCluster starts a pass, which must end with EndCluster. It returns false if the name means nothing to us.
func (l *Ledger) BeginCluster(key Key) (ClusterWork, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.clusters[key]
	if c == nil || !l.open {
		return ClusterWork{}, false
	}
	c.busy, c.batch = true, batch{}
	if c.object == nil && (c.blueprint == nil || c.plannedUnder != l.policy) {
		l.abandon(c)
	}
	work := ClusterWork{Key: key, Situation: placement.Situation{
		Policy: l.policy, Now: time.Now(), Released: sets.New[types.UID](), Orphaned: sets.New[types.UID](),
	}}
	for uid := range c.bindings {
		switch r := l.byUID[uid]; {
		case r == nil && l.counted(c, uid) && !l.census.Live.Has(uid):
			work.Orphaned.Insert(uid)
		case r == nil:
			work.Foreign = true
		case r.stage == placement.Leaving, r.stage == placement.Granted && r.target != key:
			work.Released.Insert(uid)
		}
	}
	if len(work.Orphaned) > 0 && len(l.waiting) > 0 {
		// A restored request must have claimed its old binding before that is cleared.
		l.plan()
	}
	if c.shape() != nil {
		work.Cluster = l.viewOf(c)
	}
	for _, r := range slices.SortedFunc(slices.Values(c.claims.UnsortedList()), oldestFirst) {
		if r.stage != placement.Leaving {
			work.Claims = append(work.Claims, placement.Claim{Request: r.object, Stage: r.stage})
		} else if !r.released {
			work.leaving = append(work.leaving, r)
			if c.lostLastBindingOf(r) {
				work.Released.Insert(r.object.UID)
			}
		}
	}
	return work, true
}

// lostLastBindingOf reports whether someone removed a leaving request's binding from a Cluster that would have
// gone with it. Our own release would have left the Cluster deleted or in its grace period.
func (c *cluster) lostLastBindingOf(r *request) bool {
	return c.object != nil && len(c.bindings) == 0 && (&placement.Cluster{Cluster: c.object}).AwaitsRelease() &&
		placement.GrantedCluster(r.object) == c.key && slices.Contains(r.object.Finalizers, v1alpha1.RequestFinalizer) &&
		// A later Cluster of the same name was never this request's.
		!r.object.DeletionTimestamp.Before(&c.object.CreationTimestamp)
}

// abandon gives up a Cluster that vanished or was planned from an older configuration. Its pending requests are placed again.
func (l *Ledger) abandon(c *cluster) {
	l.reshape(c, nil, nil)
	for _, r := range c.claims.UnsortedList() {
		l.reject(c, r)
	}
	l.refresh(c)
	l.replan()
}

// Reject sends requests that a Cluster no longer takes back to the planner.
func (l *Ledger) Reject(key Key, uids []types.UID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, uid := range uids {
		if r := l.byUID[uid]; r != nil && r.target == key {
			l.reject(l.clusters[key], r)
		}
	}
}

func (l *Ledger) reject(c *cluster, r *request) {
	if (r.stage == placement.Reserved || r.stage == placement.Noted) && !c.bindings.Has(r.object.UID) {
		r.unchoose()
		l.track(r)
	}
}

// EndCluster ends a pass. confirmed says that the pass wrote or read the Cluster, and that the result has been observed.
func (l *Ledger) EndCluster(work ClusterWork, confirmed bool, trouble conditions.Verdict) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.clusters[work.Key]
	c.busy = false
	for _, r := range work.leaving {
		if confirmed && r.stage == placement.Leaving && r.target == c.key && !c.bindings.Has(r.object.UID) && !c.lostLastBindingOf(r) {
			r.released = true
			l.wakeRequest(r)
		}
	}
	if c.trouble != trouble {
		c.trouble = trouble
		l.wakeClaims(c)
		l.replan()
	}
	l.refresh(c)
}
