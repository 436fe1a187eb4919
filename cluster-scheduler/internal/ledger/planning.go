package ledger

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"quintet.dev/cluster-scheduler/internal/placement"
)

const (
	// planPause lets changes pile up between plans.
	planPause = 5 * time.Millisecond
	// replacePause keeps a provider that fails every build from being asked in a loop.
	replacePause = time.Minute
)

// Run plans after each change, until the context ends.
func (l *Ledger) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.dirty:
		}
		l.mu.Lock()
		started := time.Now()
		l.plan()
		l.mu.Unlock()
		// However long the queue, planning holds the lock for at most a fifth of the time.
		time.Sleep(max(planPause, 4*time.Since(started)))
	}
}

func (l *Ledger) plan() {
	purposes := sets.KeySet(l.waiting).Union(sets.KeySet(l.spares))
	for name, purpose := range l.policy.Purposes {
		if purpose.Spares > 0 || (purpose.HealthAware && purpose.EmptyGracePeriod.Duration > 0) {
			purposes.Insert(name)
		}
	}
	queues := make(map[string][]*request, len(purposes))
	for purpose := range purposes {
		queues[purpose] = slices.SortedFunc(maps.Keys(l.waiting[purpose]), oldestFirst)
	}
	// Where purposes share a Cluster, the one that has waited longest gets the room.
	for _, purpose := range slices.SortedFunc(maps.Keys(queues), func(a, b string) int {
		if len(queues[a]) == 0 || len(queues[b]) == 0 {
			return len(queues[b]) - len(queues[a])
		}
		return oldestFirst(queues[a][0], queues[b][0])
	}) {
		l.planPurpose(purpose, queues[purpose])
	}
}

func (l *Ledger) planPurpose(purpose string, queue []*request) {
	snapshot := placement.Snapshot{
		Policy: l.policy, Purpose: purpose, Lookup: l.lookup, Random: l.random,
		ReplaceFailed: !time.Now().Before(l.replaceAfter[purpose]),
		Clusters:      make([]placement.Cluster, 0, len(l.listing[purpose])),
	}
	for _, r := range queue {
		snapshot.Waiting = append(snapshot.Waiting, r.object)
	}
	for c := range l.listing[purpose] {
		snapshot.Clusters = append(snapshot.Clusters, l.viewOf(c))
	}
	outcome := placement.Plan(snapshot)

	for _, blueprint := range outcome.Create {
		c := l.cluster(placement.KeyOf(blueprint))
		l.reshape(c, nil, blueprint)
		l.wakeCluster(c)
	}
	for _, key := range outcome.Retire {
		c := l.clusters[key]
		c.retiring, c.view = true, nil
		l.wakeCluster(c)
	}
	if outcome.FoundFailed && snapshot.ReplaceFailed {
		l.replaceAfter[purpose] = time.Now().Add(replacePause)
		time.AfterFunc(replacePause, l.replan)
	}
	var changed []*request
	for _, decision := range outcome.Decisions {
		if r := l.byUID[decision.Request.UID]; r.verdict != decision.Verdict {
			r.chosen, r.verdict = decision.Cluster, decision.Verdict
			l.track(r)
			changed = append(changed, r)
		}
	}
	l.wakeTogether(changed)
}

func (l *Ledger) lookup(key Key) (placement.Cluster, bool) {
	if c := l.clusters[key]; c != nil && c.shape() != nil {
		return l.viewOf(c), true
	}
	return placement.Cluster{}, false
}
