package placement

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/internal/configfile"
	"quintet.dev/cluster-scheduler/pkg/config"
)

const (
	sharedSpec    = "spec: {profile: p, tenancy: Shared}"
	exclusiveSpec = "spec: {profile: p, tenancy: Exclusive}"
)

func policyOf(t *testing.T, settings string) *Policy {
	loaded, err := configfile.Load([]configfile.Source{{Name: "test", Text: "scheduler: {" + settings + "}"}})
	require.NoError(t, err)
	return NewPolicy(loaded.Config, nil)
}

func newRequest(namespace, name, purpose string) *v1alpha1.ClusterRequest {
	return &v1alpha1.ClusterRequest{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID("uid-" + name)},
		Spec:       v1alpha1.ClusterRequestSpec{Purpose: purpose},
	}
}

func existing(name string, tenants int, changes ...func(*Cluster)) Cluster {
	cluster := Cluster{Tenants: tenants, Cluster: &v1alpha1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec:       v1alpha1.ClusterSpec{Tenancy: v1alpha1.TenancyShared, Purposes: []string{"x"}},
	}}
	for _, change := range changes {
		change(&cluster)
	}
	return cluster
}

func snapshotOf(policy *Policy, clusters []Cluster, waiting ...*v1alpha1.ClusterRequest) Snapshot {
	return Snapshot{
		Policy: policy, Purpose: "x", Clusters: clusters, Waiting: waiting, Random: rand.New(rand.NewPCG(1, 2)),
		Lookup: func(Key) (Cluster, bool) { return Cluster{}, false },
	}
}

func TestPlanChoosesAndExplains(t *testing.T) {
	var (
		cordon   = func(c *Cluster) { c.Labels[v1alpha1.CordonedLabel] = "true" }
		ready    = func(c *Cluster) { c.Status.Phase = v1alpha1.ClusterPhaseReady }
		broken   = func(c *Cluster) { c.Status.Phase = v1alpha1.ClusterPhaseError }
		spare    = func(c *Cluster) { c.Labels[v1alpha1.SpareLabel] = "true" }
		private  = func(c *Cluster) { c.Spec.Tenancy = v1alpha1.TenancyExclusive }
		orphaned = func(c *Cluster) { c.Unowned = sets.New[types.UID]("gone") }
		someones = func(c *Cluster) { c.Annotations[v1alpha1.OwnerAnnotation] = "other/name" }
		three    = []Cluster{existing("c", 2), existing("b", 0), existing("a", 1), existing("d", 0)}
	)
	limited := func(more string) string { return "tenancyCount: 3, " + more + " template: {" + sharedSpec + "}" }
	own := "template: {metadata: {name: ignored}, " + exclusiveSpec + "}"
	for name, test := range map[string]struct {
		definition string
		clusters   []Cluster
		want, says string
	}{
		"Balanced":                {limited(""), three, "b", "strategy Balanced; 4 Clusters considered: 4 with room"},
		"Simple":                  {limited("strategy: Simple,"), three, "a", "Simple"},
		"Packed":                  {limited("strategy: Packed,"), three, "c", "Packed"},
		"health is opt-in":        {limited(""), []Cluster{existing("a", 0, broken), existing("b", 1, ready)}, "a", ""},
		"Ready first":             {limited("healthAware: true,"), []Cluster{existing("a", 0), existing("b", 1, ready)}, "b", ""},
		"spares last":             {limited(""), []Cluster{existing("a", 0, spare), existing("b", 2)}, "b", ""},
		"cap":                     {limited("maxClusters: 3,"), []Cluster{existing("a", 3), existing("b", 3), existing("c", 0, cordon)}, "", "3 Clusters considered: 2 full, 1 cordoned"},
		"hashed name":             {limited(""), nil, "x-fphxsdub", "a new one"},
		"purpose as name":         {"template: {" + sharedSpec + "}", nil, "x", ""},
		"fixed name":              {"template: {metadata: {name: one}, " + sharedSpec + "}", nil, "one", ""},
		"ceiling":                 {"template: {" + sharedSpec + "}", []Cluster{existing("x", config.MaxTenants)}, "", "default/x is full"},
		"overflow":                {"template: {metadata: {name: one, generateName: g-}, " + sharedSpec + "}", []Cluster{existing("x", config.MaxTenants)}, "g-fphxsdub", ""},
		"long prefix":             {"template: {metadata: {generateName: " + strings.Repeat("g", 56) + "}, " + sharedSpec + "}", nil, "", "over 55"},
		"bad prefix":              {"template: {metadata: {generateName: G_}, " + sharedSpec + "}", nil, "", "no valid Cluster name"},
		"Exclusive never reuses":  {own, []Cluster{existing("a", 0, private)}, "x-fphxsdub", "a new one"},
		"a stranger has the name": {own, []Cluster{existing("x-fphxsdub", 0, private)}, "", "not this request's"},
		"a tenant has the name":   {own, []Cluster{existing("x-fphxsdub", 1, private, orphaned)}, "", "not this request's"},
		"it was another's":        {own, []Cluster{existing("x-fphxsdub", 0, private, orphaned, someones)}, "", "not this request's"},
		"restored without a note": {own, []Cluster{existing("x-fphxsdub", 0, private, orphaned)}, "x-fphxsdub", "made for a request of this name"},
	} {
		t.Run(name, func(t *testing.T) {
			policy := policyOf(t, "purposeMappings: {x: {"+test.definition+"}}")
			decision := Plan(snapshotOf(policy, test.clusters, newRequest("default", "example", "x"))).Decisions[0]
			assert.Equal(t, test.want, decision.Cluster.Name)
			assert.Contains(t, decision.Verdict.Message, test.says)
		})
	}
}

func TestRandomUsesEveryCluster(t *testing.T) {
	policy := policyOf(t, "strategy: Random, purposeMappings: {x: {template: {"+sharedSpec+"}}}")
	snapshot := snapshotOf(policy, []Cluster{existing("a", 900), existing("b", 0), existing("c", 50)})
	for i := range 30 {
		snapshot.Waiting = append(snapshot.Waiting, newRequest("default", fmt.Sprint(i), "x"))
	}
	used := sets.New[string]()
	for _, decision := range Plan(snapshot).Decisions {
		used.Insert(decision.Cluster.Name)
	}
	assert.Equal(t, []string{"a", "b", "c"}, sets.List(used))
}
