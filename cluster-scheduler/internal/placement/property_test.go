package placement

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
)

// model is an API server and a provider, small enough to run thousands of steps a second.
type model struct {
	*testing.T
	random   *rand.Rand
	policy   *Policy
	purpose  *Purpose
	now      time.Time
	clusters map[Key]*v1alpha1.Cluster
	// requests are oldest first; placed says where each is bound, and served whom each Cluster ever had.
	requests []*v1alpha1.ClusterRequest
	placed   map[types.UID]Key
	served   map[Key]int
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

func newModel(t *testing.T, random *rand.Rand) *model {
	namespace, spares := "", 0
	if random.IntN(2) == 0 {
		namespace, spares = "pool", random.IntN(3)
	}
	policy := policyOf(t, fmt.Sprintf(`scope: %s, strategy: %s, purposeMappings: {x: {tenancyCount: %d, spares: %d, maxClusters: %d,
  healthAware: %t, emptyGracePeriod: %s, template: {metadata: {namespace: %q}, %s}}}`,
		pick(random, "Cluster", "Namespaced"), pick(random, "Balanced", "Packed", "Random", "Simple"), 1+random.IntN(4), spares, pick(random, 0, 2, 5),
		random.IntN(2) == 0, pick(random, "0s", "3m"), namespace, pick(random, sharedSpec, sharedSpec, exclusiveSpec)))
	return &model{
		T: t, random: random, policy: policy, purpose: policy.Purposes["x"], now: time.Unix(1e9, 0),
		clusters: map[Key]*v1alpha1.Cluster{}, placed: map[types.UID]Key{}, served: map[Key]int{},
	}
}

func (m *model) keys() []Key { return slices.SortedFunc(maps.Keys(m.clusters), CompareKeys) }

func (m *model) disturb(step int) {
	m.now = m.now.Add(time.Minute)
	for i := range m.random.IntN(5) {
		request := newRequest(pick(m.random, "a", "b"), fmt.Sprint(step, "-", i), "x")
		request.Labels = map[string]string{v1alpha1.RandomizeClusterNameLabel: pick(m.random, "true", "")}
		m.requests = append(m.requests, request)
	}
	m.requests = slices.DeleteFunc(m.requests, func(*v1alpha1.ClusterRequest) bool { return m.random.IntN(5) == 0 })
	for _, key := range m.keys() {
		if m.random.IntN(4) == 0 {
			m.clusters[key].Status.Phase = pick(m.random, "Ready", "Ready", "Progressing", "Error")
			m.clusters[key].Labels[v1alpha1.CordonedLabel] = pick(m.random, "true", "", "", "")
		}
	}
}

// schedule plans once and settles each Cluster once. It returns the number of writes.
func (m *model) schedule() (writes int) {
	snapshot := snapshotOf(m.policy, nil)
	snapshot.Random, snapshot.ReplaceFailed = m.random, true
	for _, request := range m.requests {
		if m.placed[request.UID] == (Key{}) {
			snapshot.Waiting = append(snapshot.Waiting, request)
		}
	}
	for _, key := range m.keys() {
		snapshot.Clusters = append(snapshot.Clusters, Cluster{Cluster: m.clusters[key], Tenants: len(Bindings(m.clusters[key]))})
	}
	outcome := Plan(snapshot)
	require.Len(m, outcome.Decisions, len(snapshot.Waiting))
	planned := sets.New[Key]()
	for _, blueprint := range outcome.Create {
		require.NotContains(m, m.clusters, KeyOf(blueprint), "a name is used twice")
		m.clusters[KeyOf(blueprint)] = blueprint
		planned.Insert(KeyOf(blueprint))
	}
	claims := m.checkDecisions(outcome.Decisions)
	for _, key := range m.keys() {
		writes += m.settle(Cluster{Cluster: m.clusters[key], Planned: planned.Has(key), Retiring: slices.Contains(outcome.Retire, key)}, claims[key])
	}
	return writes
}

func (m *model) checkDecisions(decisions []Decision) map[Key][]Claim {
	claims, waiting := map[Key][]Claim{}, sets.New[string]()
	for _, decision := range decisions {
		home := m.purpose.Home(decision.Request)
		if decision.Cluster == (Key{}) {
			require.Equal(m, v1alpha1.ReasonAtCapacity, decision.Verdict.Reason)
			require.Len(m, m.clusters, m.purpose.MaxClusters, "a request waits below the cap")
			waiting.Insert(home)
			continue
		}
		cluster := Cluster{Cluster: m.clusters[decision.Cluster]}
		require.False(m, waiting.Has(home), "a request overtook an older one")
		require.False(m, cluster.going() || cluster.cordoned() || (m.purpose.HealthAware && cluster.failed()), "an unfit Cluster was chosen")
		require.True(m, m.purpose.reaches(home, cluster.Namespace))
		claims[decision.Cluster] = append(claims[decision.Cluster], Claim{decision.Request, Noted})
		m.placed[decision.Request.UID] = decision.Cluster
		m.served[decision.Cluster]++
		require.False(m, m.purpose.exclusive() && m.served[decision.Cluster] > 1, "an Exclusive Cluster was handed on")
	}
	return claims
}

func (m *model) settle(cluster Cluster, claims []Claim) (writes int) {
	key, released := KeyOf(cluster.Cluster), Bindings(cluster.Cluster)
	for _, request := range m.requests {
		released.Delete(request.UID)
	}
	change := Settle(Situation{Policy: m.policy, Cluster: cluster, Claims: claims, Released: released, Now: m.now})
	require.Empty(m, change.Rejected, "Settle disagrees with Plan")
	switch {
	case change.Delete:
		cluster.DeletionTimestamp = &metav1.Time{Time: m.now}
	case change.Write != nil:
		m.clusters[key] = change.Write
	case cluster.DeletionTimestamp != nil:
		delete(m.clusters, key)
		delete(m.served, key)
	default:
		require.False(m, cluster.Planned, "a Cluster was planned for nobody")
		return 0
	}
	return 1
}

func (m *model) checkSafety() {
	require.False(m, m.purpose.MaxClusters > 0 && len(m.clusters) > m.purpose.MaxClusters, "the cap is exceeded")
	holders := map[types.UID][]Key{}
	for key, cluster := range m.clusters {
		require.LessOrEqual(m, len(cluster.Finalizers), m.purpose.TenancyCount, "a Cluster is overbooked")
		for uid := range Bindings(cluster) {
			holders[uid] = append(holders[uid], key)
		}
	}
	for _, request := range m.requests {
		if key := m.placed[request.UID]; key != (Key{}) {
			require.Equal(m, []Key{key}, holders[request.UID])
			require.Nil(m, m.clusters[key].DeletionTimestamp, "a Cluster in use was deleted")
		}
	}
}

func TestNoOverbookingDuplicateOrLeak(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newModel(t, rand.New(rand.NewPCG(seed, 0)))
			for step := range 30 {
				m.disturb(step)
				m.schedule()
				m.checkSafety()
			}
			m.requests = nil
			for _, cluster := range m.clusters {
				delete(cluster.Labels, v1alpha1.CordonedLabel)
			}
			for range 8 {
				m.now = m.now.Add(time.Hour)
				m.schedule()
			}
			require.Zero(t, m.schedule(), "it does not come to rest")
			require.Len(t, m.clusters, m.purpose.Spares, "only the spares remain")
			require.Empty(t, m.purpose.Template.Annotations, "the template was written to")
		})
	}
}
