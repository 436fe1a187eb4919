package apptest

import (
	"net/http"
	"path"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/fault"
)

func TestChaosCrashPoints(t *testing.T) {
	fault.Sweep(t, func(t *testing.T, injector *fault.Injector) census {
		w := prepare(t, injector.Handler)
		if injector.Mode() == fault.LeaderChange {
			// A create that lands after this time makes a twin, which TestLateTwinIsRemoved covers.
			w.config.Pace.Settle = 20 * time.Second
		}
		var (
			demanded atomic.Int32
			// released holds the IDs of what no Machine needs any more.
			released sync.Map
		)
		w.cloud.With(func(s *state) {
			s.Intercept = func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) bool {
				serve(rw, r)
				_, unneeded := released.Load(path.Base(r.URL.Path))
				assert.False(t, r.Method == http.MethodDelete && !unneeded, "%s was deleted while a Machine needs it", r.URL.Path)
				hosts := int(demanded.Load())
				assert.False(t, len(s.Items["ports"]) > hosts || len(s.Items["volumes"]) > 2*hosts || len(s.Items["servers"]) > hosts || len(s.Items["images"]) > 1,
					"%s doubled something", r.URL.Path)
				return true
			}
		})
		release := func(h *osa, shared ...string) {
			for _, id := range append(shared, h.Status.ServerID, h.Status.PortID, h.Status.OSVolumeID, h.Status.DiscoveryVolumeID) {
				released.Store(id, true)
			}
		}
		injector.Start(t, env, w.run)
		demanded.Add(1)
		first := w.ready("a")
		w.editPool(func(s *poolSpec) { s.Template.DiskGiB++ })
		demanded.Add(1)
		last := w.ready("b")
		built := w.cloud.Census()
		release(first)
		w.remove("a")
		w.gone(first)
		assert.Equal(t, oneHost, w.cloud.Census())
		release(last, last.Status.ImageID)
		w.scaleToZero("b", last)
		w.gone(w.Object("Agent", first.Status.ServerID))
		w.gone(w.Object("Agent", last.Status.ServerID))
		w.delete(w.pool)
		w.gone(w.pool)
		injector.Operator().RequireSecretsKept(t, w.Namespace, []string{"marker-"})
		return built
	})
}

func TestChaosStaleCachesDeleteNothing(t *testing.T) {
	t.Parallel()
	w := prepare(t)
	watches := &fault.Watches{Resources: []string{"agents"}}
	run := w.run()
	run.Transport = watches.Transport
	w.operator = env.Start(t, run)
	h := w.demand("a")
	agent := w.boot(h)
	// Unapproved, so that no optimistic lock stands in for the fresh read.
	w.operator.RequireQuiet(t, h)
	w.patch("AgentMachine", "a", `metadata: {annotations: {cluster.x-k8s.io/paused: ""}}`)
	w.reason(h, conditions.ReasonPaused)
	w.patch("Agent", agent, "spec: {approved: false}")
	w.operator.RequireQuiet(t, h)

	watches.Hold()
	w.patch("Agent", agent, "spec: {clusterDeploymentName: {name: guest}}")
	w.remove("a")
	w.reason(h, v1alpha1.ReasonAgentStillBound)
	assert.Equal(t, oneHost, w.cloud.Census())
	watches.Release()
	w.must(w.Release(t.Context(), agent))
	w.requireNothingLeft(h)
}

func TestChaosAgentMachineRecreatedUnderItsName(t *testing.T) {
	w := begin(t)
	h := w.ready("a")
	w.operator.Stop()
	w.delete(w.Object("AgentMachine", "a"))
	w.delete(w.Object("Machine", "a"))
	recreated := w.demand("a")
	w.start()
	await.Object(t, env.Client, h, func() error { return await.Equal(recreated.Name, "osa-"+string(h.Status.HolderRef.UID)) })
	w.operator.RequireSettled(t, h, w.pool)
	assert.Len(t, w.hosts(), 1)
	assert.Zero(t, w.cloud.Count("DELETE"))
}

// restore replaces an object as a backup tool would: with a new UID, and without status or owners.
func (w *world) restore(obj client.Object) {
	w.must(await.Reread(w.t.Context(), env.Client, obj))
	saved := obj.DeepCopyObject().(client.Object)
	await.Edit(w.t, env.Client, obj, func() { obj.SetFinalizers(nil) })
	w.delete(obj)
	saved.SetUID("")
	saved.SetResourceVersion("")
	saved.SetOwnerReferences(nil)
	w.must(env.Client.Create(w.t.Context(), saved))
}

func TestChaosRestoredBackup(t *testing.T) {
	w := begin(t)
	h := w.ready("a")
	before := h.Status
	w.operator.Stop()
	writes := w.cloud.Count(cloudWrites)
	w.restore(w.pool)
	w.restore(h)
	w.delete(w.Object("AgentMachine", "a"))
	w.delete(w.Object("Machine", "a"))
	w.delete(w.Object("Agent", before.ServerID))

	// Cluster API's and Assisted Installer's objects come back later.
	w.start().reason(h, v1alpha1.ReasonAwaitingRestore)
	w.demand("a")
	w.must(w.Boot(t.Context(), before.ServerID, before.MACAddress, before.OSVolumeID))
	w.must(w.Bind(t.Context(), "a", before.ServerID))
	await.Ready(t, env.Client, h)
	w.operator.RequireSettled(t, h)
	assert.Equal(t, before.ServerID, h.Status.ServerID)
	w.must(await.Reread(t.Context(), env.Client, w.pool))
	await.Object(t, env.Client, h, func() error { return await.Equal(true, metav1.IsControlledBy(h, w.pool)) })
	assert.Equal(t, writes, w.cloud.Count(cloudWrites))
	w.scaleToZero("a", h)
}

func TestHostOfTheReplacedOperatorIsTakenOver(t *testing.T) {
	w := begin(t)
	h := w.ready("a")
	w.operator.Stop()
	await.Edit(t, env.Client, h, func() { h.Annotations = nil })
	h.Status.ScopeHash, h.Status.HolderRef, h.Status.MachineRef, h.Status.Conditions = "computed-otherwise", nil, nil, nil
	w.must(env.Client.Status().Update(t.Context(), h))
	await.Ready(w.start().t, env.Client, h)
	assert.Equal(t, oneHost, w.cloud.Census())
	w.scaleToZero("a", h)
}

func TestChaosSpecWalk(t *testing.T) {
	w := begin(t)
	h := w.ready("a")
	sound, writes := *w.pool.Spec.DeepCopy(), w.cloud.Count(cloudWrites)
	edits := []func(*poolSpec){
		func(s *poolSpec) { s.Agent.Role = "gpu" },
		func(s *poolSpec) { s.Agent.Labels = map[string]string{"$(x)": "'"} },
		func(s *poolSpec) { s.OpenStack.CredentialsSecretRef.Name = "missing" },
		func(s *poolSpec) { s.OpenStack.Region, s.OpenStack.FlavorName = "a&b", "../x" },
		func(s *poolSpec) { s.Template.DiskGiB, s.CleanupPolicy = 65536, v1alpha1.PolicyRetain },
		func(s *poolSpec) { *s = *sound.DeepCopy() },
	}
	random, steps := fault.Random(t), 8
	if fault.Thorough() {
		steps = 80
	}
	for range steps {
		w.editPool(edits[random.IntN(len(edits))])
		w.operator.RequireSettled(t, h, w.pool)
	}
	w.editPool(edits[len(edits)-1])
	await.Ready(t, env.Client, w.pool)
	assert.Equal(t, writes, w.cloud.Count(cloudWrites))
	w.scaleToZero("a", h)
}

func TestChaosSafeguards(t *testing.T) {
	t.Parallel()
	fault.RequireNeeded(t, fault.Safeguard{
		Name: "the fresh read before a delete", File: "../host/cleanup.go",
		Code: "p.API.Live", Without: "p.API.Cached",
		Test: "TestChaosStaleCachesDeleteNothing", Says: "to report AgentStillBound",
	}, fault.Safeguard{
		Name: "the look-up before a create", File: "../host/create.go",
		Code: "stranger, err := p.adopt(ctx, kind)", Without: `stranger, err := "", error(nil)`,
		Test: "TestCreateAnswered503/ports_stored_and_hidden", Says: "CreateOutcomeUnknown",
	})
}
