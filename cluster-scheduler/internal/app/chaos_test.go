package app

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/shared/await"
	"quintet.dev/shared/fault"
	"quintet.dev/shared/testenv"
)

func TestChaosCrashPoints(t *testing.T) {
	t.Parallel()
	fault.Sweep(t, func(t *testing.T, injector *fault.Injector) []int {
		w := newWorld(t, "team: {tenancyCount: 2, "+shared+"}, own: {"+exclusive+"}, warm: {spares: 1, "+exclusive+"}")
		check := w.guard(limits{tenants: 2, clusters: 5})
		injector.Start(t, env, w.run)
		w.awaitSpares(1)
		random := labelled(v1alpha1.RandomizeClusterNameLabel, "true")
		requests := append(w.burst("team", "team", 3, random), w.request("own", "own", random), w.request("warm", "warm"))
		w.allGranted(requests)
		w.awaitLoads(0, 1, 1, 1, 2)
		const copied = v1alpha1.CopiedMetadataPrefix + "team"
		own := w.granted(requests[3])
		w.label(requests[3], copied, "red")
		await.Object(t, env.Client, own, func() error { return await.Equal("red", own.Labels[copied]) })
		for _, request := range requests {
			w.remove(request)
		}
		w.op = injector.Operator()
		w.settled()
		check()
		return w.loads()
	})
}

func stale(t *testing.T, mappings string, resources ...string) (*world, *fault.Watches) {
	t.Parallel()
	w, watches := newWorld(t, mappings), &fault.Watches{Resources: resources}
	w.transport = watches.Transport
	w.start()
	w.awaitLog("Configuration in effect", 1)
	return w, watches
}

func TestChaosOurOwnUnseenWritesCount(t *testing.T) {
	w, watches := stale(t, "team: {tenancyCount: 2, maxClusters: 2, "+shared+"}", "clusters")
	check := w.guard(limits{tenants: 2, clusters: 2})
	watches.Hold()
	var requests []*v1alpha1.ClusterRequest
	for i := range 4 {
		requests = append(requests, w.request(fmt.Sprint("r", i), "team", labelled(v1alpha1.RandomizeClusterNameLabel, "true")))
		w.granted(requests[i])
	}
	fifth := w.request("r4", "team")
	w.reason(fifth, v1alpha1.ReasonAtCapacity)
	w.remove(requests[0])
	w.remove(requests[1])
	w.granted(fifth)
	watches.Release()
	w.awaitLoads(1, 2)
	w.settled(fifth)
	check()
}

func TestChaosAStaleClusterIsNeitherOverwrittenNorOverbookedNorDeleted(t *testing.T) {
	w, watches := stale(t, "team: {tenancyCount: 2, "+shared+"}", "clusters")
	first := w.request("a", "team")
	cluster := w.granted(first)
	// Another scheduler's tenant, which we neither watch nor see arrive.
	foreign := w.request("b", "team", func(request *v1alpha1.ClusterRequest) { request.Namespace = env.Namespace(t) })
	theirs := []string{providerFinalizer, v1alpha1.BindingFinalizerPrefix + string(foreign.UID)}
	watches.Hold()
	await.Edit(t, env.Client, cluster, func() { cluster.Finalizers = append(cluster.Finalizers, theirs...) })
	second := w.request("c", "team")
	other := w.granted(second)
	require.NotEqual(t, cluster.Name, other.Name)

	await.Edit(t, env.Client, other, func() { other.Finalizers = append(other.Finalizers, theirs...) })
	w.remove(second)
	w.remove(first)
	for _, kept := range []*v1alpha1.Cluster{cluster, other} {
		require.NoError(t, await.Reread(t.Context(), env.Client, kept))
		assert.Equal(t, theirs, kept.Finalizers)
		assert.Nil(t, kept.DeletionTimestamp)
	}
	watches.Release()
	w.settled()
}

func TestChaosAClusterThatWentWithItsRequestIsNotRebuilt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "own: {"+exclusive+"}")
	watches, clusters := &fault.Watches{Resources: []string{"clusterrequests"}}, &fault.Watches{Resources: []string{"clusters"}}
	var reread atomic.Bool
	w.transport = func(next http.RoundTripper) http.RoundTripper {
		return watches.Transport(clusters.Transport(testenv.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			reread.CompareAndSwap(false, r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/clusterrequests/a"))
			return next.RoundTrip(r)
		})))
	}
	w.start()
	request := w.request("a", "own")
	cluster := w.granted(request)
	w.settled(request)
	watches.Hold()
	clusters.Hold()
	w.destroy(request)
	// It is never seen terminating, or the report of that would find the request gone.
	await.Edit(t, env.Client, cluster, func() { cluster.Finalizers = nil })
	w.delete(cluster)
	clusters.Release()
	await.Until(t, "the loss to be noticed", func() error { return await.Equal(true, reread.Load() || len(w.clusters()) > 0) })
	w.op.RequireQuiet(t, cluster)
	assert.Empty(t, w.clusters())

	again := w.request("a", "own")
	watches.Release()
	w.granted(again)
	w.awaitLoads(1)
	w.settled(again)
}

func TestChaosAClusterGoesWithARequestWhoseBindingWasLost(t *testing.T) {
	t.Parallel()
	for name, away := range map[string]bool{"while the scheduler is away": true, "behind a stale cache": false} {
		t.Run(name, func(t *testing.T) {
			w, watches := stale(t, "team: {tenancyCount: 2, "+shared+"}, own: {"+exclusive+"}", "clusters")
			leaving, staying := []*v1alpha1.ClusterRequest{w.request("a", "own"), w.request("b", "team")}, w.request("c", "team")
			w.allGranted(append(leaving, staying))
			w.settled(staying)
			if watches.Hold(); away {
				w.op.Stop()
			}
			for _, cluster := range w.clusters() {
				await.Edit(t, env.Client, &cluster, func() { cluster.Finalizers = nil })
			}
			for _, request := range leaving {
				w.delete(request)
			}
			if away {
				watches.Release()
				w.start()
			}
			for _, request := range leaving {
				await.Gone(t, env.Client, request)
			}
			watches.Release()
			w.awaitLoads(1)
			assert.Nil(t, w.granted(staying).DeletionTimestamp)
			w.settled(staying)
		})
	}
}

func TestChaosTwoLeadersAtOnce(t *testing.T) {
	w := started(t, "team: {tenancyCount: 3, "+shared+"}, own: {"+exclusive+"}")
	rival := env.Start(t, w.run())
	check := w.guard(limits{tenants: 3})
	requests := w.burst("own", "own", 8, labelled(v1alpha1.RandomizeClusterNameLabel, "true"))
	w.allGranted(requests)
	rival.Stop()
	w.awaitLoads(slices.Repeat([]int{1}, 8)...)
	w.settled(requests[0])
	check()
}

func TestChaosARestoredRequestGetsItsClusterBack(t *testing.T) {
	for _, order := range []string{"all at once", "Clusters first"} {
		t.Run(order, func(t *testing.T) {
			w := started(t, "team: {tenancyCount: 2, "+shared+"}, warm: {spares: 1, "+exclusive+"}")
			w.awaitSpares(1)
			requests := append(w.burst("team", "team", 5), w.request("warm", "warm"))
			w.allGranted(requests)
			w.awaitLoads(0, 1, 1, 2, 2)
			w.op.Stop()
			restore := func(obj client.Object) {
				backup := obj.DeepCopyObject().(client.Object)
				w.destroy(obj.DeepCopyObject().(client.Object))
				backup.SetResourceVersion("")
				require.NoError(t, env.Client.Create(t.Context(), backup))
			}
			for _, cluster := range w.clusters() {
				if len(cluster.Finalizers) > 0 {
					cluster.Labels[v1alpha1.CordonedLabel] = "true"
					restore(&cluster)
				}
			}
			for _, request := range requests {
				w.destroy(request.DeepCopy())
			}
			if order == "Clusters first" {
				w.start()
				w.awaitLoads(0, 0, 0, 0, 0)
			}
			for _, request := range slices.Backward(requests) {
				backup := request.DeepCopy()
				backup.ResourceVersion = ""
				require.NoError(t, env.Client.Create(t.Context(), backup))
			}
			if order == "all at once" {
				w.start()
			}
			for _, request := range requests {
				had := request.Status.Cluster.Name
				assert.Equal(t, had, w.granted(request).Name)
			}
			w.awaitLoads(0, 1, 1, 2, 2)
			w.settled(requests...)
		})
	}
}

func TestChaosConfigurationWalk(t *testing.T) {
	const good = "team: {tenancyCount: 3, " + shared + "}"
	w := started(t, good)
	check := w.guard(limits{tenants: 3})
	steps := []string{
		"", "team: null", "team: {", "team: {tenancyCount: -1, " + shared + "}", "team: {spares: 2, " + exclusive + "}",
		"team: {tenancyCount: 1, maxClusters: 1, strategy: Packed, " + shared + "}",
		"team: {tenancyCount: 2, spares: 1, healthAware: true, emptyGracePeriod: 1h, strategy: Random, " + shared + "}",
		"team: {tenancyCount: 2, " + strings.Replace(shared, "namespace: NS", "generateName: Bad_", 1) + "}",
		"team: {tenancyCount: 2, " + strings.Replace(shared, "namespace: NS", "labels: {'no good': x}", 1) + "}",
	}
	random := fault.Random(t)
	random.Shuffle(len(steps), func(a, b int) { steps[a], steps[b] = steps[b], steps[a] })
	if !fault.Thorough() {
		steps = steps[:4]
	}
	reloads := func() int {
		return strings.Count(w.op.Log(), "Configuration in effect") + strings.Count(w.op.Log(), "Keeping the last good")
	}
	w.awaitLog("Configuration in effect", 1)
	var requests []*v1alpha1.ClusterRequest
	for i, step := range append(steps, good) {
		before := reloads()
		w.configure(step)
		requests = append(requests, w.burst(fmt.Sprint("r", i), "team", 1+random.IntN(3))...)
		await.Until(t, "the reload", func() error { return await.Equal(true, reloads() > before) })
		w.op.RequireQuiet(t, requests[len(requests)-1])
	}
	w.allGranted(requests)
	w.settled(requests[0])
	for _, request := range requests {
		w.delete(request)
	}
	w.awaitLoads()
	check()
}

func TestChaosSafeguards(t *testing.T) {
	t.Parallel()
	fault.RequireNeeded(t, fault.Safeguard{
		Name: "the version check on a delete", File: "../scheduler/clusters.go",
		Code: ", ResourceVersion: &current.ResourceVersion}", Without: "}",
		Test: "TestChaosAStaleClusterIsNeitherOverwrittenNorOverbookedNorDeleted", Says: "Expected nil",
	}, fault.Safeguard{
		Name: "the fresh read before a rebuild", File: "../scheduler/clusters.go",
		Code: "if claim.Stage != placement.Granted {", Without: "if true {",
		Test: "TestChaosAClusterThatWentWithItsRequestIsNotRebuilt", Says: "Should be empty",
	})
}
