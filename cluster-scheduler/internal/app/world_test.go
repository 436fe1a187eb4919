package app

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/internal/placement"
	"quintet.dev/cluster-scheduler/internal/scheduler"
	"quintet.dev/shared/await"
	"quintet.dev/shared/operator"
	"quintet.dev/shared/testenv"
)

var env *testenv.Env

func TestMain(m *testing.M) {
	testenv.Main(m, &env, testenv.Config{Definition: Definition(scheduler.ConfigOrigin{}), Chart: "../../../deploy/charts/cluster-scheduler"})
}

const (
	providerFinalizer = "provider.example/teardown"
	// Templates for world.configure, in which NS stands for the test's namespace.
	shared    = "template: {metadata: {namespace: NS}, spec: {profile: p, tenancy: Shared}}"
	exclusive = "template: {metadata: {namespace: NS}, spec: {profile: p, tenancy: Exclusive}}"
)

// world is one test's namespace and configuration file. The test itself plays the provider.
type world struct {
	*testing.T
	namespace, file string
	op              *testenv.Operator
	transport       func(http.RoundTripper) http.RoundTripper
	alsoWatched     []string
}

func newWorld(t *testing.T, mappings string) *world {
	w := &world{T: t, namespace: env.Namespace(t), file: filepath.Join(t.TempDir(), "config.yaml")}
	w.configure(mappings)
	return w
}

func started(t *testing.T, mappings string) *world {
	t.Parallel()
	w := newWorld(t, mappings)
	w.start()
	return w
}

func (w *world) configure(mappings string) {
	w.write("scheduler: {purposeMappings: {" + mappings + "}}")
}

func (w *world) write(text string) {
	require.NoError(w, os.WriteFile(w.file+".new", []byte(strings.ReplaceAll(text, "NS", w.namespace)), 0o600))
	require.NoError(w, os.Rename(w.file+".new", w.file))
}

func (w *world) run() testenv.Run {
	return testenv.Run{
		Definition: Definition(scheduler.ConfigOrigin{Paths: []string{w.file}}),
		Namespaces: append([]string{w.namespace}, w.alsoWatched...), Transport: w.transport,
	}
}

func (w *world) start() { w.op = env.Start(w, w.run()) }

func (w *world) awaitLog(text string, times int) {
	w.Helper()
	await.Until(w, "the log to say "+text, func() error { return await.Equal(true, strings.Count(w.op.Log(), text) >= times) })
}

func (w *world) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.namespace, Name: name}
}

func (w *world) request(name, purpose string, changes ...func(*v1alpha1.ClusterRequest)) *v1alpha1.ClusterRequest {
	request := &v1alpha1.ClusterRequest{ObjectMeta: w.meta(name), Spec: v1alpha1.ClusterRequestSpec{Purpose: purpose}}
	for _, change := range changes {
		change(request)
	}
	assert.NoError(w, env.Client.Create(w.Context(), request))
	return request
}

func labelled(key, value string) func(*v1alpha1.ClusterRequest) {
	return func(request *v1alpha1.ClusterRequest) { metav1.SetMetaDataLabel(&request.ObjectMeta, key, value) }
}

func (w *world) burst(prefix, purpose string, count int, changes ...func(*v1alpha1.ClusterRequest)) []*v1alpha1.ClusterRequest {
	requests := make([]*v1alpha1.ClusterRequest, count)
	var clients sync.WaitGroup
	for i := range requests {
		clients.Go(func() { requests[i] = w.request(fmt.Sprintf("%s-%03d", prefix, i), purpose, changes...) })
	}
	clients.Wait()
	return requests
}

func (w *world) handMade(name string, tenancy v1alpha1.Tenancy, purposes ...string) *v1alpha1.Cluster {
	cluster := &v1alpha1.Cluster{ObjectMeta: w.meta(name), Spec: v1alpha1.ClusterSpec{Profile: "hand", Tenancy: tenancy, Purposes: purposes}}
	require.NoError(w, env.Client.Create(w.Context(), cluster))
	return cluster
}

// granted waits for the grant, and returns the Cluster.
func (w *world) granted(request *v1alpha1.ClusterRequest) *v1alpha1.Cluster {
	w.Helper()
	await.Ready(w, env.Client, request)
	require.Equal(w, v1alpha1.RequestPhaseGranted, request.Status.Phase)
	cluster := &v1alpha1.Cluster{}
	require.NoError(w, env.Client.Get(w.Context(), placement.GrantedCluster(request), cluster))
	require.True(w, placement.Bindings(cluster).Has(request.UID), "%s is granted without a binding", request.Name)
	return cluster
}

func (w *world) allGranted(requests []*v1alpha1.ClusterRequest) {
	w.Helper()
	for _, request := range requests {
		w.granted(request)
	}
}

func (w *world) reason(request *v1alpha1.ClusterRequest, reason string) string {
	w.Helper()
	return await.Reason(w, env.Client, request, reason)
}

func (w *world) delete(obj client.Object) { assert.NoError(w, env.Client.Delete(w.Context(), obj)) }

func (w *world) remove(obj client.Object) {
	w.Helper()
	w.delete(obj)
	await.Gone(w, env.Client, obj)
}

// destroy removes an object behind the scheduler's back.
func (w *world) destroy(obj client.Object) {
	w.delete(obj)
	await.Edit(w, env.Client, obj, func() { obj.SetFinalizers(nil) })
}

func (w *world) hold(cluster *v1alpha1.Cluster, held bool) {
	await.Object(w, env.Client, cluster, func() error { return operator.SetFinalizer(w.Context(), env.Client, cluster, providerFinalizer, held) })
}

func (w *world) setPhase(cluster *v1alpha1.Cluster, phase string) {
	await.Object(w, env.Client, cluster, func() error {
		cluster.Status.Phase = phase
		return env.Client.Status().Update(w.Context(), cluster)
	})
}

func (w *world) label(obj client.Object, key, value string) {
	await.Edit(w, env.Client, obj, func() {
		labels := obj.GetLabels()
		if labels == nil {
			labels = map[string]string{}
		}
		labels[key] = value
		obj.SetLabels(labels)
	})
}

func (w *world) clusters(options ...client.ListOption) []v1alpha1.Cluster {
	var list v1alpha1.ClusterList
	require.NoError(w, env.Client.List(w.Context(), &list, append(options, client.InNamespace(w.namespace))...))
	return list.Items
}

func (w *world) awaitSpares(count int) (spares []v1alpha1.Cluster) {
	w.Helper()
	await.Until(w, "the spares", func() error {
		spares = w.clusters(client.HasLabels{v1alpha1.SpareLabel})
		return await.Equal(count, len(spares))
	})
	return spares
}

// awaitLoads waits until the Clusters have these numbers of bindings, in rising order.
func (w *world) awaitLoads(want ...int) {
	w.Helper()
	await.Until(w, "the Clusters' loads", func() error { return await.Equal(want, w.loads()) })
}

func (w *world) loads() (loads []int) {
	for _, cluster := range w.clusters() {
		loads = append(loads, len(placement.Bindings(&cluster)))
	}
	slices.Sort(loads)
	return loads
}

func (w *world) settled(requests ...*v1alpha1.ClusterRequest) {
	w.Helper()
	for _, request := range requests {
		w.op.RequireSettled(w, request)
	}
	for _, cluster := range w.clusters() {
		w.op.RequireQuiet(w, &cluster)
	}
}

// limits are what guard enforces. A zero one is none.
type limits struct{ tenants, clusters int }

// guard records every version of the namespace's requests and Clusters. The function that it
// returns replays them in the order in which they were stored, and checks the safety rules after each.
func (w *world) guard(limit limits) (check func()) {
	var (
		mu      sync.Mutex
		history []watch.Event
		ends    sync.WaitGroup
	)
	const end = "end-of-history"
	for _, list := range []client.ObjectList{&v1alpha1.ClusterList{}, &v1alpha1.ClusterRequestList{}} {
		require.NoError(w, env.Client.List(w.Context(), list, client.InNamespace(w.namespace)))
		events, err := env.Client.Watch(w.Context(), list, client.InNamespace(w.namespace),
			&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
		require.NoError(w, err)
		ends.Go(func() {
			defer events.Stop()
			for event := range events.ResultChan() {
				if obj, ok := event.Object.(client.Object); !ok || obj.GetName() == end {
					return
				}
				mu.Lock()
				history = append(history, event)
				mu.Unlock()
			}
		})
	}
	return func() {
		w.Helper()
		marks := []client.Object{w.handMade(end, v1alpha1.TenancyExclusive), w.request(end, end, func(request *v1alpha1.ClusterRequest) {
			request.Annotations = map[string]string{v1alpha1.OperationAnnotation: v1alpha1.OperationIgnore}
		})}
		ends.Wait()
		for _, mark := range marks {
			w.delete(mark)
		}
		require.NotEmpty(w, history)
		require.NoError(w, replay(history, limit))
	}
}

func replay(history []watch.Event, limit limits) error {
	slices.SortFunc(history, func(a, b watch.Event) int {
		order, _ := resourceversion.CompareResourceVersion(a.Object.(client.Object).GetResourceVersion(), b.Object.(client.Object).GetResourceVersion())
		return order
	})
	clusters, requests := map[string]*v1alpha1.Cluster{}, map[string]*v1alpha1.ClusterRequest{}
	for _, event := range history {
		switch obj := event.Object.(type) {
		case *v1alpha1.Cluster:
			if clusters[obj.Name] = obj; event.Type == watch.Deleted {
				delete(clusters, obj.Name)
			}
		case *v1alpha1.ClusterRequest:
			if old := requests[obj.Name]; old != nil && old.Status.Phase == v1alpha1.RequestPhaseGranted && obj.Status.Phase != old.Status.Phase {
				return fmt.Errorf("the grant of %s was retracted", obj.Name)
			}
			if requests[obj.Name] = obj; event.Type == watch.Deleted {
				delete(requests, obj.Name)
			}
		}
		if err := checkSafety(clusters, requests, limit); err != nil {
			return err
		}
	}
	return nil
}

func checkSafety(clusters map[string]*v1alpha1.Cluster, requests map[string]*v1alpha1.ClusterRequest, limit limits) error {
	if limit.clusters > 0 && len(clusters) > limit.clusters {
		return errors.New("there are more Clusters than the cap allows")
	}
	holder := map[string]*v1alpha1.Cluster{}
	for _, cluster := range clusters {
		bound := placement.Bindings(cluster)
		if (limit.tenants > 0 && len(bound) > limit.tenants) || (cluster.Spec.Tenancy == v1alpha1.TenancyExclusive && len(bound) > 1) {
			return fmt.Errorf("%s is overbooked", cluster.Name)
		}
		for uid := range bound {
			if holder[string(uid)] != nil {
				return fmt.Errorf("request %s is bound twice", uid)
			}
			holder[string(uid)] = cluster
		}
	}
	for _, request := range requests {
		if request.Status.Cluster == nil || request.DeletionTimestamp != nil {
			continue
		}
		if cluster := holder[string(request.UID)]; cluster == nil || cluster.Name != request.Status.Cluster.Name || cluster.DeletionTimestamp != nil {
			return fmt.Errorf("%s is granted without a binding on a live Cluster", request.Name)
		}
	}
	return nil
}
