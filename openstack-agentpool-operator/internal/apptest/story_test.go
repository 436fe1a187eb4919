package apptest

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/cloud/cloudtest"
	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/manifest"
	"quintet.dev/shared/testenv"
)

type poolSpec = v1alpha1.OpenStackAgentPoolSpec

func (w *world) agentSpec(agent, field string) string {
	obj, err := w.Get(w.t.Context(), "Agent", agent)
	w.must(err)
	value, _, _ := unstructured.NestedString(obj.Object, "spec", field)
	return value
}

func TestVMsFollowDemand(t *testing.T) {
	w := begin(t)
	a, b, c := w.demand("a"), w.demand("b"), w.demand("c")
	w.install("a", a)
	w.install("b", b)
	w.install("c", c)
	await.Ready(t, env.Client, w.pool)
	assert.EqualValues(t, 3, w.pool.Status.ReadyReplicas)
	assert.Equal(t, census{Ports: 3, Volumes: 6, Servers: 3, Images: 1}, w.cloud.Census())
	assert.EqualValues(t, 1, w.downloads.Load())
	assert.Equal(t, "b", w.agentSpec(b.Status.ServerID, "hostname"))
	assert.Equal(t, "/dev/disk/by-path/os", w.agentSpec(b.Status.ServerID, "installation_disk_id"))
	w.cloud.With(func(s *state) {
		assert.Equal(t, []cloudtest.Device{
			{UUID: b.Status.OSVolumeID, Type: "disk", Bus: "virtio"}, {UUID: b.Status.DiscoveryVolumeID, Type: "cdrom", Bus: "ide", BootIndex: 1},
		}, s.Items["servers"][b.Status.ServerID].Devices)
		assert.Equal(t, []string{"hypershift"}, s.Items["ports"][b.Status.PortID].Tags)
		assert.Equal(t, &[]string{}, s.Items["ports"][b.Status.PortID].SecurityGroups)
		assert.EqualValues(t, 120, s.Items["volumes"][b.Status.OSVolumeID].Size)
	})
	w.operator.RequireSettled(t, w.pool, a, b, c)
	calls := w.cloud.Count(`/(ports|volumes|images)|/servers/[0-9a-f]{8}`)
	w.operator.RequireQuiet(t, a)
	assert.Equal(t, calls, w.cloud.Count(`/(ports|volumes|images)|/servers/[0-9a-f]{8}`), "at rest one list serves all hosts")
	w.operator.RequireSecretsKept(t, w.Namespace, []string{"marker-"}, w.pool, a)

	w.remove("b")
	w.gone(b)
	w.gone(w.Object("Agent", b.Status.ServerID))
	assert.True(t, w.exists("servers", a.Status.ServerID) && w.exists("servers", c.Status.ServerID))
	assert.Equal(t, census{Ports: 2, Volumes: 4, Servers: 2, Images: 1}, w.cloud.Census())
	w.remove("a")
	w.gone(a)
	w.scaleToZero("c", c)
}

func TestHostFollowsTheAgentMachineThatTookItsAgent(t *testing.T) {
	w := begin(t)
	first := w.demand("a")
	agent := w.boot(first)
	w.operator.Stop()
	w.demand("b")
	w.must(w.Take(t.Context(), "b", agent))
	w.start()

	second := &osa{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: first.Name + "-2"}}
	w.install("a", second)
	assert.Equal(t, "a-2", w.agentSpec(second.Status.ServerID, "hostname"))
	w.remove("a")
	w.gone(second)
	await.Ready(t, env.Client, first)
	assert.Equal(t, "b", first.Status.HolderRef.Name)
	assert.Equal(t, oneHost, w.cloud.Census())
	w.scaleToZero("b", first)
}

func TestReleasedAgentIsUnapprovedAndGivenTimeToDeprovision(t *testing.T) {
	w := begin(t)
	h := w.ready("a")
	agent := h.Status.ServerID
	w.patch("Agent", agent, "status: {deprovision_info: {node_name: a}}")
	w.must(w.Release(t.Context(), agent))
	w.reason(h, v1alpha1.ReasonAgentReleased)
	require.ErrorContains(t, w.Approved(t.Context(), agent), "not approved")
	assert.Equal(t, oneHost, w.cloud.Census())

	w.remove("a")
	w.reason(h, v1alpha1.ReasonAgentDeprovisioning)
	w.operator.Stop()
	w.config.Pace.Deprovision = time.Millisecond
	w.start().requireNothingLeft(h)
}

func TestDeletedPoolKillsNoNodeAndRetainCountsWhenSetLate(t *testing.T) {
	w := begin(t)
	h := w.ready("a")
	w.delete(w.pool)
	assert.Contains(t, w.reason(w.pool, v1alpha1.ReasonAgentMachineStillPresent), "scale the NodePool down")
	w.operator.RequireSettled(t, w.pool, h)

	w.delete(w.secret)
	await.Edit(t, env.Client, w.pool, func() { w.pool.Spec.CleanupPolicy = v1alpha1.PolicyRetain })
	w.gone(w.pool)
	assert.Equal(t, oneHost, w.cloud.Census())
	w.must(w.Approved(t.Context(), h.Status.ServerID))
	w.awaitEvent("Retained", h.Status.ServerID)
}

func TestRetainUnapprovesAFreeAgent(t *testing.T) {
	w := begin(t)
	h := w.demand("a")
	agent := w.boot(h)
	w.editPool(func(s *poolSpec) { s.CleanupPolicy = v1alpha1.PolicyRetain })
	w.remove("a")
	w.gone(h)
	require.ErrorContains(t, w.Approved(t.Context(), agent), "not approved")
	assert.Equal(t, oneHost, w.cloud.Census())
}

func TestQuotasAreReportedAndRecover(t *testing.T) {
	w := begin(t)
	w.cloud.With(func(s *state) { s.Quota = map[string]int{"images": 0, "ports": 0, "volumes": 1, "servers": 0} })
	h := w.demand("a")
	for _, step := range [][2]string{{"images", "Glance"}, {"ports", "Neutron"}, {"volumes", "Cinder"}, {"servers", "Nova"}} {
		await.Until(t, step[1]+"'s quota", func() error {
			return await.Equal(true, strings.Contains(w.reason(w.pool, v1alpha1.ReasonQuotaExceeded), step[1]))
		})
		w.cloud.With(func(s *state) { delete(s.Quota, step[0]) })
	}
	w.scaleToZero("a", w.install("a", h))
}

func TestPoolChecksItsSurroundings(t *testing.T) {
	t.Parallel()
	w := prepare(t)
	w.patch("InfraEnv", "discovery", "spec: {clusterRef: {name: other}}")
	h := w.demand("a")
	w.start().reason(w.pool, v1alpha1.ReasonInfraEnvUnsuitable)
	w.patch("NodePool", "workers", "spec: {platform: {agent: {agentLabelSelector: {matchLabels: {rack: r1}}}}}")
	w.editPool(func(s *poolSpec) { s.Agent.Labels["rack"] = "not a label" })
	w.reason(w.pool, conditions.ReasonInvalidSpec)
	w.patch("InfraEnv", "discovery", "spec: {clusterRef: null}")
	w.editPool(func(s *poolSpec) { s.Agent.Labels["rack"] = "r2" })
	assert.Contains(t, w.reason(w.pool, v1alpha1.ReasonAgentLabelsMismatch), "rack=r1")

	rival := &v1alpha1.OpenStackAgentPool{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: "rival"}, Spec: w.pool.Spec}
	w.must(env.Client.Create(t.Context(), rival))
	w.editPool(func(s *poolSpec) { s.Agent.Labels["rack"] = "r1" })
	w.reason(w.pool, v1alpha1.ReasonDemandConflict)
	w.patch("AgentMachine", "a", `metadata: {annotations: {cluster.x-k8s.io/paused: "", %s: OpenStackAgentPool/%s}}`, v1alpha1.AnnotationDemandOwner, rival.UID)
	w.delete(rival)
	w.gone(rival)
	await.Until(t, "the pause to show", func() error {
		return await.Equal(true, strings.Contains(w.reason(w.pool, v1alpha1.ReasonCapacityObserved), "paused"))
	})
	assert.Empty(t, w.hosts())

	w.patch("AgentMachine", "a", "metadata: {annotations: {cluster.x-k8s.io/paused: null}}")
	w.install("a", h)
	w.operator.RequireSettled(t, w.pool, h)
}

func TestHostMadeByHandCounts(t *testing.T) {
	t.Parallel()
	w := prepare(t)
	w.demand("a")
	machine, err := w.Get(t.Context(), "AgentMachine", "a")
	w.must(err)
	h := &osa{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: "fixed"}}
	h.Spec = v1alpha1.OpenStackAgentSpec{PoolRef: v1alpha1.LocalObjectReference{Name: w.pool.Name}, PoolUID: w.pool.UID, Configuration: w.pool.Spec, FixedIPAddress: "192.0.2.7"}
	require.ErrorContains(t, env.Client.Create(t.Context(), h), "needs name, namespace and uid")
	h.Spec.AgentMachineRef.Name, h.Spec.AgentMachineRef.Namespace, h.Spec.AgentMachineRef.UID = "a", w.ControlPlane, machine.GetUID()
	w.must(env.Client.Create(t.Context(), h))
	w.start().install("a", h)
	assert.Len(t, w.hosts(), 1)
	w.cloud.With(func(s *state) { assert.Equal(t, "192.0.2.7", s.Items["ports"][h.Status.PortID].FixedIPs[0].Address) })
	require.ErrorContains(t, env.Client.Patch(t.Context(), h, client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"fixedIPAddress":null}}`))), "immutable")
	w.scaleToZero("a", h)
}

func TestSchemaRefusesBadPools(t *testing.T) {
	t.Parallel()
	w := prepare(t)
	for patch, want := range map[string]string{
		`{"controlPlaneNamespace":"other"}`:                                    "controlPlaneNamespace is immutable",
		`{"nodePoolRef":{"name":"other"}}`:                                     "nodePoolRef is immutable",
		`{"openstack":{"dhcpEnabled":true}}`:                                   "dhcpEnabled requires subnetID",
		`{"openstack":{"networkID":"n"}}`:                                      "exactly one of networkID",
		`{"openstack":{"flavorName":null}}`:                                    "exactly one of flavorID",
		`{"openstack":{"portSecurityEnabled":false,"securityGroupIDs":["g"]}}`: "require port security",
	} {
		assert.ErrorContains(t, env.Client.Patch(t.Context(), w.pool, client.RawPatch("application/merge-patch+json", []byte(`{"spec":`+patch+`}`))), want)
	}
}

func TestReferenceManifestIsAccepted(t *testing.T) {
	objects, err := manifest.Read(testenv.CompatDir(t, "openstack", "openstackagentpool.yaml"))
	require.NoError(t, err)
	require.NoError(t, manifest.Create(t.Context(), env.Client, env.Namespace(t), objects...))
}

func TestTimeoutAndServerStatesAreShownButDeleteNothing(t *testing.T) {
	w := begin(t)
	h := w.demand("a")
	w.reason(h, v1alpha1.PhaseWaitingForDiscovery)
	w.must(env.Client.Status().Patch(t.Context(), h, client.RawPatch("application/merge-patch+json", []byte(`{"status":{"instanceCreatedAt":"2001-01-01T00:00:00Z"}}`))))
	for _, step := range [][2]string{
		{"SHUTOFF", v1alpha1.ReasonServerNotRunning}, {"BUILD", v1alpha1.ReasonAgentDiscoveryTimeout},
		{"MIGRATING", v1alpha1.ReasonServerMigrating}, {"ACTIVE", v1alpha1.ReasonAgentDiscoveryTimeout},
	} {
		w.cloud.With(func(s *state) { s.Items["servers"][h.Status.ServerID].Status = step[0] })
		w.reason(h, step[1])
	}
	w.must(w.Boot(t.Context(), "late", h.Status.MACAddress, h.Status.OSVolumeID))
	w.reason(h, v1alpha1.PhaseWaitingForAgent)
	w.patch("Agent", "late", `status: {conditions: [{type: Validated, status: "False", message: Too little RAM}]}`)
	assert.Contains(t, w.reason(w.pool, v1alpha1.ReasonAgentValidationFailed), "Too little RAM")
	w.must(w.Boot(t.Context(), "double", h.Status.MACAddress, h.Status.OSVolumeID))
	w.reason(h, v1alpha1.ReasonAmbiguousAgentIdentity)

	w.cloud.With(func(s *state) { delete(s.Items["servers"], h.Status.ServerID) })
	w.reason(h, v1alpha1.ReasonResourceNotFound)
	w.operator.RequireSettled(t, h)
	assert.Equal(t, 1, w.cloud.Count("POST .*/servers$"))
}

func TestBadISOCreatesNothing(t *testing.T) {
	w := begin(t)
	w.serveISO("")
	h := w.demand("a")
	w.reason(h, v1alpha1.ReasonEmptyDiscoveryImage)
	for length, want := range map[string]string{"99999999999": "larger than", "100": "ended early"} {
		w.iso.Store(new(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { rw.Header().Set("Content-Length", length) })))
		await.Until(t, want, func() error {
			return await.Equal(true, strings.Contains(w.reason(h, v1alpha1.ReasonISODownloadFailed), want))
		})
	}
	assert.Zero(t, w.cloud.Census())
	w.operator.RequireSecretsKept(t, w.Namespace, []string{"marker-"}, w.pool, h)
	w.serveISO("sound")
	w.scaleToZero("a", w.install("a", h))
}

func TestUnusableImageIsReplaced(t *testing.T) {
	for name, spoil := range map[string]func(*world, *cloudtest.Item){
		"stuck in saving": func(_ *world, image *cloudtest.Item) { image.Status = "saving" },
		"wrong hash":      func(_ *world, image *cloudtest.Item) { image.Hash = "00" },
		"queued, and the ISO has changed": func(w *world, image *cloudtest.Item) {
			image.Status = "queued"
			w.serveISO("second ISO")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := begin(t)
			var spoiled string
			w.cloud.With(func(s *state) {
				s.Intercept = func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) bool {
					if serve(rw, r); strings.HasSuffix(r.URL.Path, "/file") {
						s.Intercept, spoiled = nil, strings.Split(r.URL.Path, "/")[4]
						spoil(w, s.Items["images"][spoiled])
					}
					return true
				}
			})
			h := w.ready("a")
			w.cloud.With(func(s *state) { assert.NotContains(t, s.Items["images"], spoiled) })
			assert.Equal(t, oneHost, w.cloud.Census())
			w.scaleToZero("a", h)
		})
	}
}

func TestNewISOReachesOnlyNewHosts(t *testing.T) {
	w := begin(t)
	a := w.ready("a")
	w.serveISO("second ISO")
	w.operator.Stop()
	w.patch("InfraEnv", "discovery", `status: {createdTime: "2040-01-01T00:00:00Z"}`)
	b := w.start().ready("b")
	assert.NotEqual(t, a.Status.ImageID, b.Status.ImageID)
	w.remove("a")
	w.gone(a)
	assert.Equal(t, oneHost, w.cloud.Census())
	w.scaleToZero("b", b)
}

func TestBlockedVolumesAreNamed(t *testing.T) {
	w := begin(t)
	h := w.ready("a")
	w.cloud.With(func(s *state) { s.Add("snapshots", cloudtest.Item{ID: "backup", VolumeID: h.Status.OSVolumeID}) })
	w.remove("a")
	assert.Contains(t, w.reason(h, v1alpha1.ReasonVolumeHasSnapshots), "backup")
	w.cloud.With(func(s *state) {
		s.Items["snapshots"], s.Items["volumes"][h.Status.OSVolumeID].Status = nil, "error_deleting"
	})
	w.reason(h, v1alpha1.ReasonVolumeDeletionFailed)
	// What a rejected server create leaves behind.
	w.cloud.With(func(s *state) {
		s.Items["volumes"][h.Status.OSVolumeID].Status = "reserved"
		s.Add("attachments", cloudtest.Item{VolumeID: h.Status.OSVolumeID, Status: "reserved", Instance: "never-made"})
	})
	w.requireNothingLeft(h)
}
