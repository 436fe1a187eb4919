// Package apptest runs the whole operator against a real API server, and stand-ins for OpenStack and HyperShift.
package apptest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/app"
	"quintet.dev/openstack-agentpool-operator/internal/cloud/cloudtest"
	"quintet.dev/openstack-agentpool-operator/internal/host"
	"quintet.dev/shared/await"
	"quintet.dev/shared/hypershifttest"
	"quintet.dev/shared/manifest"
	"quintet.dev/shared/testenv"
)

var env *testenv.Env

func TestMain(m *testing.M) {
	testenv.Main(m, &env, testenv.Config{
		Definition: app.DefaultConfig().Definition(), Chart: "../../../deploy/charts/openstack-agentpool-operator", CRDs: hypershifttest.CRDs("../../.."),
	})
}

type (
	state  = cloudtest.State
	census = cloudtest.Census
	osa    = v1alpha1.OpenStackAgent
)

var oneHost = census{Ports: 1, Volumes: 2, Servers: 1, Images: 1}

// world is one test's namespaces, cloud and image service.
type world struct {
	hypershifttest.Cluster
	t        *testing.T
	cloud    *cloudtest.Cloud
	config   *app.Config
	operator *testenv.Operator
	pool     *v1alpha1.OpenStackAgentPool
	secret   *corev1.Secret

	iso       atomic.Pointer[http.HandlerFunc]
	downloads atomic.Int32
}

func example(t *testing.T, file string, into client.Object) {
	objects, err := manifest.Read("../../examples/" + file)
	require.NoError(t, err)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(objects[0].Object, into, true))
}

// prepare makes everything but the operator. The wrappers go around the cloud.
func prepare(t *testing.T, wrappers ...func(http.Handler) http.Handler) *world {
	w := &world{
		Cluster: hypershifttest.Cluster{Client: env.Client, Namespace: env.Namespace(t), ControlPlane: env.Namespace(t)},
		t:       t, cloud: cloudtest.New(), config: app.DefaultConfig(), pool: &v1alpha1.OpenStackAgentPool{}, secret: &corev1.Secret{},
	}
	w.config.ISODir = t.TempDir()
	w.config.Pace = host.Pace{Poll: 50 * time.Millisecond, Check: 400 * time.Millisecond, Settle: time.Second, Deprovision: time.Hour, Restore: time.Hour}
	var handler http.Handler = w.cloud
	for _, wrap := range wrappers {
		handler = wrap(handler)
	}
	w.serveISO("first ISO")
	openstack := httptest.NewServer(handler)
	imageService := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		w.downloads.Add(1)
		(*w.iso.Load())(rw, r)
	}))
	t.Cleanup(openstack.Close)
	t.Cleanup(imageService.Close)
	w.must(w.Create(t.Context(), imageService.URL+"/bytoken/marker-iso/full.iso"))

	example(t, "credentials.yaml", w.secret)
	example(t, "pool.yaml", w.pool)
	w.secret.Namespace, w.pool.Namespace, w.pool.Spec.ControlPlaneNamespace = w.Namespace, w.Namespace, w.ControlPlane
	w.secret.StringData = map[string]string{
		"auth-url": openstack.URL + "/identity/v3", "allow-insecure-http": "true", "project-id": "project",
		"application-credential-id": "project", "application-credential-secret": cloudtest.Secret + "\n",
	}
	w.must(env.Client.Create(t.Context(), w.secret))
	w.must(env.Client.Create(t.Context(), w.pool))
	return w
}

func (w *world) run() testenv.Run {
	return testenv.Run{Definition: w.config.Definition(), Namespaces: []string{w.Namespace, w.ControlPlane}}
}

func (w *world) start() *world {
	w.operator = env.Start(w.t, w.run())
	return w
}

func begin(t *testing.T) *world {
	t.Parallel()
	return prepare(t).start()
}

func (w *world) must(err error) {
	w.t.Helper()
	require.NoError(w.t, err)
}

func (w *world) serveISO(content string) {
	w.iso.Store(new(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { fmt.Fprint(rw, content) })))
}

func (w *world) patch(kind, name, format string, args ...any) {
	w.t.Helper()
	w.must(w.Patch(w.t.Context(), kind, name, format, args...))
}

func (w *world) delete(obj client.Object) {
	w.t.Helper()
	w.must(env.Client.Delete(w.t.Context(), obj))
}

// editPool returns once the operator has seen the change.
func (w *world) editPool(change func(*v1alpha1.OpenStackAgentPoolSpec)) {
	await.Edit(w.t, env.Client, w.pool, func() { change(&w.pool.Spec) })
	env.RequireStatusRules(w.t, w.pool)
}

func (w *world) editSecret(pairs ...string) {
	await.Edit(w.t, env.Client, w.secret, func() {
		for i := 0; i < len(pairs); i += 2 {
			w.secret.Data[pairs[i]] = []byte(pairs[i+1])
		}
	})
}

// hostOf returns a handle on an AgentMachine's first host.
func (w *world) hostOf(machine string) *osa {
	obj, err := w.Get(w.t.Context(), "AgentMachine", machine)
	w.must(err)
	return &osa{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: host.Name(string(obj.GetUID()))}}
}

func (w *world) demand(machine string) *osa {
	w.must(w.AddMachine(w.t.Context(), machine))
	return w.hostOf(machine)
}

func (w *world) reason(obj client.Object, reason string) string {
	w.t.Helper()
	return await.Reason(w.t, env.Client, obj, reason)
}

// boot waits for the server and registers its Agent, named like the server, until that is approved.
func (w *world) boot(h *osa) (agent string) {
	w.t.Helper()
	w.reason(h, v1alpha1.PhaseWaitingForDiscovery)
	w.must(w.Boot(w.t.Context(), h.Status.ServerID, strings.ToUpper(h.Status.MACAddress), h.Status.OSVolumeID[:20]))
	w.reason(h, v1alpha1.PhaseWaitingForAgent)
	return h.Status.ServerID
}

func (w *world) install(machine string, h *osa) *osa {
	w.t.Helper()
	w.must(w.Take(w.t.Context(), machine, w.boot(h)))
	await.Ready(w.t, env.Client, h)
	return h
}

func (w *world) ready(machine string) *osa {
	w.t.Helper()
	return w.install(machine, w.demand(machine))
}

func (w *world) remove(machine string) { w.must(w.RemoveMachine(w.t.Context(), machine)) }

func (w *world) gone(obj client.Object) {
	w.t.Helper()
	await.Gone(w.t, env.Client, obj)
}

// scaleToZero removes the last Machine, and requires that nothing is left.
func (w *world) scaleToZero(machine string, h *osa) {
	w.t.Helper()
	w.remove(machine)
	w.requireNothingLeft(h)
}

func (w *world) requireNothingLeft(h *osa) {
	w.t.Helper()
	w.gone(h)
	require.Zero(w.t, w.cloud.Census())
	var entries corev1.ConfigMapList
	w.must(env.Client.List(w.t.Context(), &entries, client.InNamespace(w.Namespace)))
	require.Empty(w.t, entries.Items)
	if w.operator != nil {
		w.operator.RequireSettled(w.t, w.pool)
	}
}

func (w *world) hosts() []osa {
	var list v1alpha1.OpenStackAgentList
	w.must(env.Client.List(w.t.Context(), &list, client.InNamespace(w.Namespace)))
	return list.Items
}

func (w *world) exists(plural, id string) (exists bool) {
	w.cloud.With(func(s *state) { exists = s.Items[plural][id] != nil })
	return exists
}

func (w *world) awaitEvent(reason, text string) {
	w.t.Helper()
	await.Until(w.t, "an Event "+reason, func() error {
		var events eventsv1.EventList
		w.must(env.Client.List(w.t.Context(), &events, client.InNamespace(w.Namespace)))
		for _, event := range events.Items {
			if event.Reason == reason && strings.Contains(event.Note, text) {
				return nil
			}
		}
		return fmt.Errorf("none mentions %q", text)
	})
}

// failOnce answers the first call that matches with a status, after serving it if stored is set.
func (w *world) failOnce(method, pathPart string, status int, stored bool) {
	w.cloud.With(func(s *state) {
		s.Intercept = func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) bool {
			if r.Method != method || !strings.Contains(r.URL.Path, pathPart) {
				return false
			}
			if s.Intercept = nil; stored {
				s.Hide = 2
				serve(httptest.NewRecorder(), r)
				s.Hide = 0
			}
			rw.WriteHeader(status)
			return true
		}
	})
}
