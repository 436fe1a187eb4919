package app

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/internal/placement"
	"quintet.dev/cluster-scheduler/internal/scheduler"
	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/manifest"
	"quintet.dev/shared/testenv"
)

// It is not parallel, so that the other tests do not break its batches up.
func TestABacklogCostsTwoWritesEachAndOneForEachCluster(t *testing.T) {
	w := newWorld(t, "team: {tenancyCount: 10, "+shared+"}")
	requests := w.burst("r", "team", 100)
	began := time.Now()
	w.start()
	w.allGranted(requests)
	w.awaitLoads(slices.Repeat([]int{10}, 10)...)
	toClusters := len(slices.DeleteFunc(w.op.Writes(), func(write string) bool { return strings.Contains(write, "/clusterrequests/") }))
	t.Logf("%d writes to Clusters in %s", toClusters, time.Since(began))
	assert.Equal(t, 2*len(requests), len(w.op.Writes())-toClusters)
	// A batch waits one second at most, so on a slow machine each of the 10 can be split once a second. Without batches there would be 100.
	assert.LessOrEqual(t, toClusters, min(70, 10+int(10*time.Since(began).Seconds())))

	w.op.Stop()
	w.start()
	w.awaitLog("Configuration in effect", 1)
	w.settled(requests[0])
	assert.Empty(t, w.op.Writes(), "a restart writes nothing")
}

func TestConcurrentBurstsNeitherOverbookNorDuplicateNorLeak(t *testing.T) {
	const both = "{tenancyCount: 5, template: {spec: {profile: p, tenancy: Shared, purposes: [a, b]}}}"
	w := started(t, "a: "+both+", b: "+both+", own: {"+exclusive+"}")
	check := w.guard(limits{tenants: 5})
	random := labelled(v1alpha1.RandomizeClusterNameLabel, "true")
	first := slices.Concat(w.burst("a", "a", 20), w.burst("b", "b", 20, random), w.burst("own", "own", 5, random))
	w.allGranted(first)
	w.awaitLoads(1, 1, 1, 1, 1, 5, 5, 5, 5, 5, 5, 5, 5)

	second := w.burst("c", "a", 20)
	for _, request := range slices.Concat(first, second[:10]) {
		w.delete(request)
	}
	w.allGranted(second[10:])
	for _, request := range second[10:] {
		w.delete(request)
	}
	for _, request := range slices.Concat(first, second) {
		await.Gone(t, env.Client, request)
	}
	assert.Empty(t, w.clusters())
	check()
}

func TestTheExamplesWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	text, err := os.ReadFile("../../examples/config.yaml")
	require.NoError(t, err)
	w.write(strings.ReplaceAll(string(text), "namespace: clusters", "namespace: NS"))
	for _, file := range []string{"profile.yaml", "requests.yaml"} {
		objects, err := manifest.Read("../../examples/" + file)
		require.NoError(t, err)
		require.NoError(t, manifest.Create(t.Context(), env.Client, w.namespace, objects...))
	}
	w.start()
	w.awaitLoads(0, 1, 2)
	nightly := &v1alpha1.ClusterRequest{ObjectMeta: w.meta("nightly")}
	assert.Equal(t, "qa", w.granted(nightly).Labels[v1alpha1.CopiedMetadataPrefix+"team"])
	w.settled(nightly)
	assert.NotContains(t, w.op.Log(), "Configuration warning")

	changed := nightly.DeepCopy()
	changed.Spec.Purpose = "other"
	assert.ErrorContains(t, env.Client.Update(t.Context(), changed), "immutable")
	changed = nightly.DeepCopy()
	changed.Status.Cluster.Name = "other"
	assert.ErrorContains(t, env.Client.Status().Update(t.Context(), changed), "immutable")
	changed.Status.Cluster = nil
	assert.ErrorContains(t, env.Client.Status().Update(t.Context(), changed), "cannot be removed")
	cluster := w.granted(nightly)
	cluster.Spec.Profile = "other"
	assert.ErrorContains(t, env.Client.Update(t.Context(), cluster), "immutable")
}

func TestARequestGetsTheSpareThatIsReady(t *testing.T) {
	w := started(t, "own: {spares: 2, "+exclusive+"}")
	ready := w.awaitSpares(2)[1]
	w.op.Stop()
	w.setPhase(&ready, v1alpha1.ClusterPhaseReady)
	w.start()
	request := w.request("a", "own")
	cluster := w.granted(request)
	assert.Equal(t, ready.UID, cluster.UID)
	assert.NotContains(t, cluster.Labels, v1alpha1.SpareLabel)
	w.awaitLoads(0, 0, 1)

	w.configure("own: {spares: 1, " + strings.Replace(exclusive, "profile: p", "profile: q", 1) + "}")
	await.Until(t, "a spare from the new template", func() error { return await.Equal("q", w.awaitSpares(1)[0].Spec.Profile) })
	w.configure("")
	w.awaitLoads(1)
	w.settled(request)
}

func TestAnEmptyClusterStaysForItsGracePeriod(t *testing.T) {
	w := started(t, "team: {tenancyCount: 2, emptyGracePeriod: 1h, "+shared+"}")
	first := w.request("a", "team")
	cluster := w.granted(first)
	w.remove(first)
	require.NoError(t, await.Reread(t.Context(), env.Client, cluster))
	assert.Contains(t, cluster.Annotations, v1alpha1.EmptySinceAnnotation)
	w.settled()

	second := w.request("b", "team")
	again := w.granted(second)
	assert.Equal(t, cluster.UID, again.UID)
	assert.NotContains(t, again.Annotations, v1alpha1.EmptySinceAnnotation)
	w.op.Stop()
	w.configure("team: {tenancyCount: 2, emptyGracePeriod: 2s, " + shared + "}")
	w.start()
	w.remove(second)
	w.awaitLoads()
}

func TestOtherPeoplesClustersAreLeftAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "all: {"+shared+"}, team: {tenancyCount: 2, "+shared+"}")
	stranger, private := w.handMade("all", v1alpha1.TenancyShared), w.handMade("private", v1alpha1.TenancyExclusive, "team")
	w.start()
	clash := w.request("a", "all")
	assert.Contains(t, w.reason(clash, v1alpha1.ReasonClusterConflict), w.namespace+"/all")
	forged := w.request("b", "team", func(request *v1alpha1.ClusterRequest) {
		request.Annotations = map[string]string{v1alpha1.ChosenClusterAnnotation: w.namespace + "/private", v1alpha1.ChosenForUIDAnnotation: "x"}
	})
	assert.NotEqual(t, private.Name, w.granted(forged).Name)
	w.settled(clash, forged)
	for _, cluster := range []*v1alpha1.Cluster{stranger, private} {
		version := cluster.ResourceVersion
		require.NoError(t, await.Reread(t.Context(), env.Client, cluster))
		assert.Equal(t, version, cluster.ResourceVersion)
	}
}

func TestLostBindingsAndClustersAreRepaired(t *testing.T) {
	w := started(t, "team: {tenancyCount: 3, "+shared+"}")
	requests := w.burst("r", "team", 3)
	w.allGranted(requests)
	cluster := w.granted(requests[0])
	await.Edit(t, env.Client, cluster, func() { cluster.Finalizers = nil })
	w.awaitLoads(3)

	uid := cluster.UID
	w.delete(cluster)
	w.reason(requests[0], v1alpha1.ReasonClusterTerminating)
	assert.Equal(t, v1alpha1.RequestPhaseGranted, requests[0].Status.Phase)
	await.Edit(t, env.Client, cluster, func() { cluster.Finalizers = nil })
	w.awaitLoads(3)
	assert.NotEqual(t, uid, w.granted(requests[0]).UID)
	w.settled(requests...)
}

func TestMetadataFollowsOnlyItsOwnRequest(t *testing.T) {
	w := started(t, "own: {"+exclusive+"}")
	const key, marker = v1alpha1.CopiedMetadataPrefix + "team", "s3cr3t-marker"
	first := w.request("a", "own", labelled(key, "red"), labelled("other", "x"))
	cluster := w.granted(first)
	assert.Equal(t, map[string]string{key: "red", v1alpha1.DeleteWithoutRequestsLabel: "true"}, cluster.Labels)
	await.Edit(t, env.Client, first, func() {
		first.Labels = nil
		first.Annotations[key], first.Annotations[v1alpha1.OperationAnnotation] = marker, v1alpha1.OperationReconcile
	})
	await.Object(t, env.Client, cluster, func() error { return await.Equal(marker, cluster.Annotations[key]) })
	assert.Equal(t, "red", cluster.Labels[key])
	await.Object(t, env.Client, first, func() error { return await.Equal("", first.Annotations[v1alpha1.OperationAnnotation]) })

	second := w.request("b", "own")
	other := w.granted(second)
	assert.NotContains(t, other.Labels, key)
	w.settled(first, second)
	w.op.RequireSecretsKept(t, w.namespace, []string{marker}, second, other)
}

func TestSelectorsNarrowSchedulingButNotRelease(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.write(`scheduler: {selectors: {clusters: {matchLabels: {ours: "1"}}, requests: {matchLabels: {ours: "1"}}},
  purposeMappings: {all: {template: {metadata: {labels: {ours: "1"}}, spec: {profile: p, tenancy: Shared}}}}}`)
	late := w.request("late", "all")
	w.start()
	request := w.request("a", "all", labelled("ours", "1"))
	cluster := w.granted(request)
	require.NoError(t, await.Reread(t.Context(), env.Client, late))
	assert.Empty(t, late.Finalizers)
	w.label(late, "ours", "1")
	w.granted(late)

	w.label(request, "ours", "0")
	w.label(cluster, "ours", "0")
	w.remove(request)
	w.awaitLoads(1)
	w.settled(late)
}

func TestIgnoredAndPausedRequestsKeepTheirCluster(t *testing.T) {
	w := started(t, "own: {"+exclusive+"}")
	ignored, paused := w.request("ignored", "own"), w.request("paused", "own")
	w.granted(ignored)
	w.granted(paused)
	await.Edit(t, env.Client, ignored, func() { ignored.Annotations[v1alpha1.OperationAnnotation] = v1alpha1.OperationIgnore })
	w.delete(ignored)
	await.Edit(t, env.Client, paused, func() { paused.Annotations[conditions.PausedAnnotation] = "true" })
	w.delete(paused)
	w.reason(paused, conditions.ReasonPaused)
	w.settled(paused)
	assert.Equal(t, []int{1, 1}, w.loads())
	for _, request := range []*v1alpha1.ClusterRequest{ignored, paused} {
		await.Edit(t, env.Client, request, func() { request.Annotations = nil })
	}
	w.awaitLoads()
}

func TestAnOrphanedBindingIsClearedButItsClusterStays(t *testing.T) {
	w := started(t, "own: {"+exclusive+"}")
	request := w.request("a", "own")
	cluster := w.granted(request)
	w.op.Stop()
	w.destroy(request)
	unwatched := w.request("a", "own", func(request *v1alpha1.ClusterRequest) { request.Namespace = env.Namespace(t) })
	await.Edit(t, env.Client, cluster, func() {
		cluster.Finalizers = append(cluster.Finalizers, v1alpha1.BindingFinalizerPrefix+string(unwatched.UID))
	})
	w.start()
	await.Object(t, env.Client, cluster, func() error {
		return await.Equal([]string{v1alpha1.BindingFinalizerPrefix + string(unwatched.UID)}, cluster.Finalizers)
	})
	w.op.Stop()
	w.delete(unwatched)
	w.start()
	w.awaitLoads(0)
	w.settled()
	assert.Equal(t, []int{0}, w.loads())
}

func TestAMissingNamespaceIsReportedAndNotCreated(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "own: {"+strings.Replace(exclusive, "NS", "NS-later", 1)+"}, far: {"+strings.Replace(exclusive, "NS", "default", 1)+"}")
	w.alsoWatched = []string{w.namespace + "-later"}
	w.start()
	request, withdrawn, far := w.request("a", "own"), w.request("b", "own"), w.request("c", "far")
	assert.Contains(t, w.reason(request, v1alpha1.ReasonClusterRefused), "Create the namespace")
	w.reason(far, v1alpha1.ReasonNamespaceNotWatched)
	w.reason(withdrawn, v1alpha1.ReasonClusterRefused)
	w.remove(withdrawn)
	w.awaitLog("there is no namespace", 1)
	w.awaitLog("there is no ClusterProfile", 1)
	require.NoError(t, env.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.alsoWatched[0]}}))
	w.granted(request)
	w.settled(request, far)
}

func TestAnInstallationWithScopeClusterIsTakenOver(t *testing.T) {
	t.Parallel()
	const mappings = "purposeMappings: {all: {template: {spec: {profile: p, tenancy: Shared}}}}"
	w, other := newWorld(t, ""), env.Namespace(t)
	w.write("scheduler: {" + mappings + "}")
	w.alsoWatched = []string{other}
	elsewhere := func(request *v1alpha1.ClusterRequest) { request.Namespace = other }
	old := w.request("old", "all", elsewhere, func(request *v1alpha1.ClusterRequest) { request.Finalizers = []string{v1alpha1.RequestFinalizer} })
	cluster := w.handMade("all", v1alpha1.TenancyShared, "all")
	await.Edit(t, env.Client, cluster, func() { cluster.Finalizers = []string{v1alpha1.BindingFinalizerPrefix + string(old.UID)} })
	old.Status.Phase, old.Status.Cluster = v1alpha1.RequestPhaseGranted, &v1alpha1.NamespacedObjectReference{Namespace: w.namespace, Name: "all"}
	require.NoError(t, env.Client.Status().Update(t.Context(), old))

	w.start()
	w.awaitLog("only scope Cluster finds", 1)
	assert.Equal(t, cluster.ResourceVersion, w.granted(old).ResourceVersion)
	assert.Equal(t, placement.KeyOf(cluster), placement.NotedCluster(old))
	w.write("scheduler: {scope: Cluster, " + mappings + "}")
	w.awaitLog("Configuration in effect", 2)
	assert.Equal(t, cluster.UID, w.granted(w.request("new", "all", elsewhere)).UID)
	w.settled(old)
}

func TestAConfigMapReloadsAndTheLastGoodOneStays(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: testenv.OperatorNamespace, Name: w.namespace}, Data: map[string]string{
		"1-base": "scheduler: {purposeMappings: {all: {template: {spec: {profile: base, tenancy: Shared}}}}}",
		"2-site": "scheduler: {purposeMappings: {all: {template: {spec: {profile: site}}}}}",
	}}
	require.NoError(t, env.Client.Create(t.Context(), configMap))
	w.op = env.Start(t, testenv.Run{Definition: Definition(scheduler.ConfigOrigin{ConfigMap: configMap.Name}), Namespaces: []string{w.namespace}})
	await.Edit(t, env.Client, configMap, func() { configMap.Data["3-new"] = "scheduler: {scope: cluster}" })
	w.awaitLog("Keeping the last good configuration", 1)
	assert.Equal(t, "site", w.granted(w.request("a", "all")).Spec.Profile)

	request := w.request("b", "more")
	w.reason(request, v1alpha1.ReasonUnknownPurpose)
	await.Edit(t, env.Client, configMap, func() {
		configMap.Data["3-new"] = "scheduler: {purposeMappings: {more: {template: {spec: {profile: p, tenancy: Shared}}}}}"
	})
	w.granted(request)
	w.settled(request)
}

func TestASlowPurposeHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "slow: {"+exclusive+"}, fast: {"+exclusive+"}")
	var hanging atomic.Int32
	answer := make(chan struct{})
	w.transport = func(next http.RoundTripper) http.RoundTripper {
		return testenv.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/clusters") {
				body, _ := io.ReadAll(r.Body)
				if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte(`"slow"`)) {
					hanging.Add(1)
					select {
					case <-answer:
					case <-r.Context().Done():
					}
				}
			}
			return next.RoundTrip(r)
		})
	}
	slow := w.burst("slow", "slow", 12)
	w.start()
	await.Until(t, "the slow purpose to hang", func() error { return await.Equal(true, hanging.Load() >= 4) })
	w.granted(w.request("fast", "fast"))
	close(answer)
	w.allGranted(slow)
	w.settled(slow[0])
}
