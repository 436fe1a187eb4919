package app

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/shared/await"
)

func TestARequestOutlivesItsExclusiveCluster(t *testing.T) {
	w := started(t, "own: {"+exclusive+"}")
	request := w.request("a", "own")
	cluster := w.granted(request)
	w.hold(cluster, true)
	w.delete(request)
	assert.Contains(t, w.reason(request, v1alpha1.ReasonWaitingForClusterDeletion), providerFinalizer)
	assert.Equal(t, v1alpha1.RequestPhaseGranted, request.Status.Phase)
	w.op.RequireQuiet(t, request)
	w.hold(cluster, false)
	await.Gone(t, env.Client, request)
	w.awaitLoads()
}

func TestARecreatedRequestNeverGetsItsTerminatingCluster(t *testing.T) {
	w := started(t, "own: {"+exclusive+"}")
	check := w.guard(limits{})
	first := w.request("a", "own", func(request *v1alpha1.ClusterRequest) { request.Spec.WaitForClusterDeletion = new(false) })
	old := w.granted(first)
	w.hold(old, true)
	w.remove(first)

	second := w.request("a", "own")
	assert.Contains(t, w.reason(second, v1alpha1.ReasonClusterUnavailable), old.Name+" is being deleted")
	assert.Equal(t, v1alpha1.RequestPhasePending, second.Status.Phase)
	w.settled(second)
	uid := old.UID
	w.hold(old, false)
	assert.NotEqual(t, uid, w.granted(second).UID)
	check()
}

func TestARecreatedSharedRequestGetsAnotherCluster(t *testing.T) {
	w := started(t, "team: {tenancyCount: 2, "+shared+"}")
	first := w.request("a", "team", func(request *v1alpha1.ClusterRequest) { request.Spec.WaitForClusterDeletion = new(false) })
	old := w.granted(first)
	w.hold(old, true)
	w.remove(first)

	second := w.request("a", "team")
	assert.NotEqual(t, old.Name, w.granted(second).Name)
	w.settled(second)
}

func TestTenantsAvoidAFailedCluster(t *testing.T) {
	for _, limit := range []int{0, 2} {
		t.Run(fmt.Sprint("maxClusters=", limit), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, fmt.Sprintf("team: {tenancyCount: 5, healthAware: true, maxClusters: %d, %s}", limit, shared))
			w.setPhase(w.handMade("broken", v1alpha1.TenancyShared, "team"), v1alpha1.ClusterPhaseError)
			w.setPhase(w.handMade("healthy", v1alpha1.TenancyShared, "team"), v1alpha1.ClusterPhaseReady)
			w.start()
			requests := w.burst("r", "team", 3)
			for _, request := range requests {
				assert.Equal(t, "healthy", w.granted(request).Name)
			}
			assert.Contains(t, w.reason(requests[0], v1alpha1.ReasonGranted), "2 Clusters considered: 1 with room, 1 failed")
			w.settled(requests...)
		})
	}
}

func TestAFailedSpareIsReplacedEvenAtTheCap(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "team: {tenancyCount: 5, healthAware: true, spares: 1, maxClusters: 2, "+shared+"}")
	check := w.guard(limits{tenants: 5, clusters: 2})
	w.start()
	used := w.granted(w.request("a", "team"))
	spare := w.awaitSpares(1)[0]
	w.hold(&spare, true)
	w.setPhase(&spare, v1alpha1.ClusterPhaseFailed)
	await.Object(t, env.Client, &spare, func() error { return await.Equal(true, spare.DeletionTimestamp != nil) })
	request := w.request("b", "team")
	assert.Equal(t, used.Name, w.granted(request).Name)
	w.hold(&spare, false)
	assert.NotEqual(t, spare.Name, w.awaitSpares(1)[0].Name)
	w.settled(request)
	check()
}

func TestATerminatingClusterGetsNoTenant(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "team: {tenancyCount: 5, "+shared+"}, all: {"+shared+"}")
	limited, fixed := w.handMade("going", v1alpha1.TenancyShared, "team"), w.handMade("all", v1alpha1.TenancyShared, "all")
	for _, cluster := range []*v1alpha1.Cluster{limited, fixed} {
		w.hold(cluster, true)
		w.delete(cluster)
	}
	w.start()
	assert.NotEqual(t, limited.Name, w.granted(w.request("a", "team")).Name)

	request := w.request("b", "all")
	assert.Contains(t, w.reason(request, v1alpha1.ReasonClusterUnavailable), "is being deleted")
	w.hold(fixed, false)
	assert.Equal(t, "all", w.granted(request).Name)
	w.settled(request)
}

func TestAWaitingRequestWakesWithoutAnEdit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	cluster := w.handMade("only", v1alpha1.TenancyShared, "team")
	w.start()
	first := w.request("z-first", "team")
	assert.Contains(t, w.reason(first, v1alpha1.ReasonUnknownPurpose), "scheduler.purposeMappings")
	w.configure("team: {tenancyCount: 1, maxClusters: 1, " + shared + "}")
	w.granted(first)

	older, newer := w.request("y-older", "team"), w.request("x-newer", "team")
	assert.Contains(t, w.reason(older, v1alpha1.ReasonAtCapacity), "1 Cluster considered: 1 full")
	w.reason(newer, v1alpha1.ReasonAtCapacity)
	w.settled(older, newer)
	w.remove(first)
	w.granted(older)

	w.label(cluster, v1alpha1.CordonedLabel, "true")
	w.remove(older)
	await.Object(t, env.Client, newer, func() error {
		return await.Equal("Purpose team is at its maxClusters of 1; 1 Cluster considered: 1 cordoned. The oldest request is served first when room comes free",
			newer.Status.Conditions[0].Message)
	})
	w.label(cluster, v1alpha1.CordonedLabel, "false")
	w.granted(newer)
	w.settled(newer)
}

func TestTheLastTenantLeavesAsTheNextArrives(t *testing.T) {
	w := started(t, "all: {"+shared+"}")
	check := w.guard(limits{clusters: 1})
	last := w.request("r", "all")
	w.granted(last)
	for round := range 10 {
		var leaving sync.WaitGroup
		old := last
		leaving.Go(func() { w.delete(old) })
		if round%2 == 1 {
			// Nearer to the moment of the Cluster's deletion.
			leaving.Wait()
			w.loads()
		}
		last = w.request(fmt.Sprint("r", round), "all")
		leaving.Wait()
		w.granted(last)
	}
	w.awaitLoads(1)
	w.settled(last)
	check()
}
