package ledger

import (
	"cmp"
	"maps"
	"slices"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/internal/placement"
	"quintet.dev/shared/conditions"
)

type request struct {
	object *v1alpha1.ClusterRequest
	// arrival orders the requests of one second, which is all that a timestamp tells apart.
	arrival uint64
	// chosen is the planner's choice, and verdict its explanation of that or of the wait.
	chosen  Key
	verdict conditions.Verdict
	// stage and target follow from the above; track keeps them so.
	stage  placement.Stage
	target Key
	// released is set once the API server has shown that the target does not bind this leaving request.
	released bool
}

func oldestFirst(a, b *request) int {
	if order := cmp.Or(a.object.CreationTimestamp.Compare(b.object.CreationTimestamp.Time), cmp.Compare(a.arrival, b.arrival)); order != 0 {
		return order
	}
	return placement.CompareKeys(placement.KeyOf(a.object), placement.KeyOf(b.object))
}

// ObserveRequest records a version of a request, unless a newer one is known.
func (l *Ledger) ObserveRequest(object *v1alpha1.ClusterRequest) {
	if finalized(object) {
		l.ForgetRequest(object)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.requests[placement.KeyOf(object)]
	if l.buried(object.UID) || (r != nil && compareVersions(object, r.object) < 0) {
		return
	}
	if r != nil && r.object.UID != object.UID {
		l.dropRequest(r)
		r = nil
	}
	if r == nil {
		l.addRequest(object)
		return
	}
	before := r.object
	// The watch's copy of our own write replaces ours, so that only one stays in memory.
	if r.object = object; before.ResourceVersion == object.ResourceVersion {
		return
	}
	edited := !maps.Equal(before.Labels, object.Labels) || !maps.Equal(before.Annotations, object.Annotations)
	const note = v1alpha1.ChosenClusterAnnotation
	if noted := object.Annotations[note]; noted != "" && noted != before.Annotations[note] && noted != r.chosen.String() {
		// An earlier leader got there first, and may have acted on its choice.
		r.unchoose()
	}
	l.track(r)
	l.wakeRequest(r)
	if c := l.clusters[r.target]; edited && c != nil && (!c.shared() || c.trouble != (conditions.Verdict{})) {
		l.wakeCluster(c)
	}
	if edited && r.stage == placement.Unplaced {
		l.replan()
	}
}

func (l *Ledger) addRequest(object *v1alpha1.ClusterRequest) {
	r := &request{object: object}
	if l.open {
		l.arrivals++
		r.arrival = l.arrivals
	}
	l.requests[placement.KeyOf(object)], l.byUID[object.UID] = r, r
	l.track(r)
	l.touchHolders(r)
	// The planner wakes the others.
	if r.stage != placement.Unplaced {
		l.wakeRequest(r)
	}
}

// ForgetRequest records that a request no longer exists.
func (l *Ledger) ForgetRequest(object *v1alpha1.ClusterRequest) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.bury(object.UID)
	if r := l.byUID[object.UID]; r != nil {
		l.dropRequest(r)
	}
}

func (l *Ledger) dropRequest(r *request) {
	l.bury(r.object.UID)
	l.move(r, placement.Untouchable, Key{})
	delete(l.requests, placement.KeyOf(r.object))
	delete(l.byUID, r.object.UID)
	delete(l.census.Live, r.object.UID)
	l.touchHolders(r)
}

func (r *request) unchoose() { r.chosen, r.verdict = Key{}, conditions.Verdict{} }

// track derives a request's stage and target anew.
func (l *Ledger) track(r *request) {
	granted := placement.GrantedCluster(r.object)
	switch {
	case !l.policy.Serves(r.object) || conditions.IsPaused(r.object):
		r.unchoose()
		l.move(r, placement.Untouchable, granted)
	case r.object.DeletionTimestamp != nil:
		// Even without a grant, a write to the noted Cluster may be under way or unseen.
		noted := placement.NotedCluster(r.object)
		if !l.policy.Watches(noted.Namespace) {
			noted = Key{}
		}
		l.move(r, placement.Leaving, cmp.Or(granted, r.chosen, noted))
	case granted != Key{}:
		l.move(r, placement.Granted, granted)
	default:
		l.trackPending(r)
	}
}

func (l *Ledger) trackPending(r *request) {
	if holders := l.holders[r.object.UID]; len(holders) > 0 && !holders.Has(l.clusters[r.chosen]) {
		r.chosen = slices.MinFunc(holders.UnsortedList(), func(a, b *cluster) int { return placement.CompareKeys(a.key, b.key) }).key
		r.verdict = placement.Bound(r.chosen, "which already had its binding")
	}
	switch {
	case r.chosen == Key{}:
		l.move(r, placement.Unplaced, Key{})
	case r.object.Annotations[v1alpha1.ChosenClusterAnnotation] == r.chosen.String() && slices.Contains(r.object.Finalizers, v1alpha1.RequestFinalizer):
		l.move(r, placement.Noted, r.chosen)
	default:
		l.move(r, placement.Reserved, r.chosen)
	}
}

// move keeps the indexes in step with a request's stage and target, and wakes the Clusters concerned.
func (l *Ledger) move(r *request, stage placement.Stage, target Key) {
	if stage == r.stage && target == r.target {
		return
	}
	former, wasReleased := l.clusters[r.target], r.released
	if former != nil {
		former.claims.Delete(r)
		former.reserved.Delete(r)
	}
	l.waiting.remove(r.object.Spec.Purpose, r)
	r.stage, r.target, r.released = stage, target, false
	if stage == placement.Unplaced {
		l.waiting.add(r.object.Spec.Purpose, r)
	}
	if target != (Key{}) {
		l.claim(l.cluster(target), r)
	}
	if former != nil && former.key != target {
		l.refresh(former)
		if !wasReleased {
			l.wakeCluster(former)
		}
	}
	for holder := range l.holders[r.object.UID] {
		if holder.key != target {
			l.wakeCluster(holder)
		}
	}
	l.replan()
}

func (l *Ledger) claim(c *cluster, r *request) {
	c.claims.Insert(r)
	l.refresh(c)
	switch {
	case r.stage == placement.Reserved:
		c.reserved.Insert(r)
	case r.stage == placement.Granted && c.bindings.Has(r.object.UID) && c.shared():
	case r.stage == placement.Noted || r.stage == placement.Leaving:
		c.batch.extend()
		fallthrough
	default:
		l.wakeCluster(c)
	}
}

// touchHolders follows a change in whether a binding's request is known.
func (l *Ledger) touchHolders(r *request) {
	for holder := range l.holders[r.object.UID] {
		holder.view = nil
		l.wakeCluster(holder)
	}
}

// RequestWork is what a pass over a request needs to know.
type RequestWork struct {
	placement.Claim
	Policy *placement.Policy
	// Target is the request's Cluster, if it has one, and Cluster that object, if it exists.
	Target  Key
	Cluster *v1alpha1.Cluster
	// Bound: Target holds the request's binding. Empty: it holds no binding at all. Planned: it is about to be created.
	Bound, Empty, Planned bool
	// Released: the request is leaving, and no Cluster binds it any more.
	Released bool
	// Verdict explains the choice or the wait. It is zero if this process has not decided on the request.
	Verdict conditions.Verdict
	// Trouble, unless zero, is why a Cluster that the request needs changed is not.
	Trouble conditions.Verdict
}

// RequestWork returns false if there is no such request.
func (l *Ledger) RequestWork(key Key) (RequestWork, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.requests[key]
	if r == nil || !l.open {
		return RequestWork{}, false
	}
	holders := l.holders[r.object.UID]
	work := RequestWork{
		Claim: placement.Claim{Request: r.object, Stage: r.stage}, Policy: l.policy, Target: r.target, Verdict: r.verdict,
		Released: r.stage == placement.Leaving && len(holders) == 0 && (r.released || r.target == Key{}),
	}
	if c := l.clusters[r.target]; c != nil {
		work.Cluster, work.Planned, work.Trouble = c.object, c.blueprint != nil, c.obstacle()
		work.Bound, work.Empty = c.bindings.Has(r.object.UID), len(c.bindings) == 0
	}
	if r.stage == placement.Leaving && len(holders) > 0 {
		work.Trouble = conditions.Verdict{}
		for holder := range holders {
			work.Trouble = cmp.Or(work.Trouble, holder.obstacle())
		}
	} else if r.stage == placement.Leaving && work.Cluster != nil && conditions.IsPaused(work.Cluster) {
		work.Trouble = conditions.Verdict{}
	}
	return work, true
}
