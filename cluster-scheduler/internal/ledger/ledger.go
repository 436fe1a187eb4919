// Package ledger is the scheduler's memory: the newest known version of each request and Cluster,
// whether from a watch or from our own write, and the choices that are not yet stored.
// One lock guards it, and is never held during a call to the API server.
//
// A request's way through it: the planner reserves a place; the request's pass notes that on the
// request; the Cluster's pass binds all noted requests at once; the request's pass writes the grant.
package ledger

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"

	"quintet.dev/cluster-scheduler/internal/placement"
)

// tombstoneLife outlasts any call whose late reply could bring a deleted object back.
const tombstoneLife = 10 * time.Minute

// Key names a Cluster or a request.
type Key = placement.Key

// Ledger is safe for concurrent use. The objects that go in and come out must not be changed.
type Ledger struct {
	// onRequest and onCluster ask for a pass, and must not block.
	onRequest, onCluster func(Key)
	// dirty tells Run that a plan may come out differently.
	dirty chan struct{}

	mu     sync.Mutex
	policy *placement.Policy
	// open is false until the watches have delivered all that exists. Nothing is decided before.
	open       bool
	random     *rand.Rand
	tombstones *cache.Expiring
	census     Census

	requests map[Key]*request
	byUID    map[types.UID]*request
	arrivals uint64
	// waiting holds the unplaced requests by purpose.
	waiting index[string, *request]

	clusters map[Key]*cluster
	// listing holds the Clusters by each purpose that they list, spares those labelled as such by the
	// purpose that they are for, and holders by the UID in each of their bindings.
	listing, spares index[string, *cluster]
	holders         index[types.UID, *cluster]
	// replaceAfter is when each purpose may next replace failed spares.
	replaceAfter map[string]time.Time
}

// New returns an empty ledger that asks for passes with the given functions.
func New(policy *placement.Policy, onRequest, onCluster func(Key)) *Ledger {
	return &Ledger{
		onRequest: onRequest, onCluster: onCluster, dirty: make(chan struct{}, 1), policy: policy,
		random: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())), tombstones: cache.NewExpiring(),
		requests: map[Key]*request{}, byUID: map[types.UID]*request{}, waiting: index[string, *request]{},
		clusters: map[Key]*cluster{}, listing: index[string, *cluster]{}, spares: index[string, *cluster]{},
		holders: index[types.UID, *cluster]{}, replaceAfter: map[string]time.Time{},
	}
}

// Open says that all existing objects have been observed. Call WakeAll after it.
func (l *Ledger) Open() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.plan()
	l.open = true
}

// SetPolicy puts a new configuration into effect.
func (l *Ledger) SetPolicy(policy *placement.Policy) {
	l.mu.Lock()
	l.policy = policy
	for _, r := range l.requests {
		l.track(r)
	}
	if l.open {
		l.plan()
	}
	l.mu.Unlock()
	l.WakeAll()
}

// WakeAll asks for a pass over everything. Requests of one Cluster come together, and so share its write.
func (l *Ledger) WakeAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wakeTogether(slices.Collect(maps.Values(l.requests)))
	for _, c := range l.clusters {
		l.wakeCluster(c)
	}
}

func (l *Ledger) wakeTogether(requests []*request) {
	slices.SortFunc(requests, func(a, b *request) int {
		return cmp.Or(placement.CompareKeys(a.target, b.target), oldestFirst(a, b))
	})
	for _, r := range requests {
		l.wakeRequest(r)
	}
}

func (l *Ledger) wakeRequest(r *request) {
	if l.open {
		l.onRequest(placement.KeyOf(r.object))
	}
}

func (l *Ledger) wakeCluster(c *cluster) {
	if l.open {
		l.onCluster(c.key)
	}
}

func (l *Ledger) replan() {
	select {
	case l.dirty <- struct{}{}:
	default:
	}
}

func (l *Ledger) bury(uid types.UID) { l.tombstones.Set(uid, nil, tombstoneLife) }

func (l *Ledger) buried(uid types.UID) bool {
	_, found := l.tombstones.Get(uid)
	return found
}

// compareVersions orders two objects of one kind. A version that is no number counts as the newer.
func compareVersions(seen, known metav1.Object) int {
	order, err := resourceversion.CompareResourceVersion(seen.GetResourceVersion(), known.GetResourceVersion())
	if err != nil && seen.GetResourceVersion() != known.GetResourceVersion() {
		return 1
	}
	return order
}

// finalized recognises the reply to the write that removed a deleted object's last finalizer.
func finalized(obj metav1.Object) bool {
	return obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0
}

// index maps a key to a set, and keeps no empty sets.
type index[K, V comparable] map[K]sets.Set[V]

func (i index[K, V]) add(key K, value V) {
	if i[key] == nil {
		i[key] = sets.New[V]()
	}
	i[key].Insert(value)
}

func (i index[K, V]) remove(key K, value V) {
	if delete(i[key], value); len(i[key]) == 0 {
		delete(i, key)
	}
}
