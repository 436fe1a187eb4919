package apptest

// Each test here is something that went wrong for users of similar systems.

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/cloud"
	"quintet.dev/openstack-agentpool-operator/internal/cloud/cloudtest"
	"quintet.dev/shared/await"
)

const cloudWrites = `^(POST|PUT|DELETE) /(compute|network|volume|image)`

func TestNoValidHostLeaksNoPorts(t *testing.T) {
	w := begin(t)
	w.cloud.With(func(s *state) { s.NoValidHost = true })
	h := w.demand("a")
	assert.Contains(t, w.reason(w.pool, v1alpha1.ReasonInfrastructureResourceFailed), "No valid host")
	for range 7 { // Three passes each.
		w.operator.RequireQuiet(t, h)
	}
	assert.Equal(t, oneHost, w.cloud.Census())
	w.awaitEvent(v1alpha1.ReasonInfrastructureResourceFailed, "No valid host")
	w.operator.RequireSecretsKept(t, w.Namespace, []string{"marker-"}, w.pool, h)
	w.scaleToZero("a", h)
}

func TestBadPlacementCreatesNothing(t *testing.T) {
	for reason, change := range map[string]func(*poolSpec){
		v1alpha1.ReasonFlavorNotUnique:       func(s *poolSpec) { s.OpenStack.FlavorName = "work" },
		v1alpha1.ReasonNetworkNotUnique:      func(s *poolSpec) { s.OpenStack.NetworkName = "work" },
		v1alpha1.ReasonSubnetDHCPMismatch:    func(s *poolSpec) { s.OpenStack.SubnetID, s.OpenStack.DHCPEnabled = "subnet", new(true) },
		v1alpha1.ReasonConfigurationRejected: func(s *poolSpec) { s.OpenStack.Region = "elsewhere" },
	} {
		t.Run(reason, func(t *testing.T) {
			w := begin(t)
			w.editPool(change)
			h := w.demand("a")
			w.reason(h, reason)
			w.operator.RequireSettled(t, h)
			w.scaleToZero("a", h)
			assert.Zero(t, w.cloud.Count(cloudWrites))
		})
	}
}

func TestCreateAnswered503(t *testing.T) {
	for plural, clean := range map[string]int{"ports": 1, "volumes": 2, "servers": 1} {
		for name, stored := range map[string]bool{"stored and hidden": true, "not stored": false} {
			t.Run(plural+" "+name, func(t *testing.T) {
				t.Parallel()
				w, posts := prepare(t), clean+1
				if stored {
					w.config.Pace.Settle, posts = time.Hour, clean
				}
				w.failOnce(http.MethodPost, "/"+plural, http.StatusServiceUnavailable, stored)
				h := w.start().ready("a")
				assert.Equal(t, oneHost, w.cloud.Census())
				assert.Equal(t, posts, w.cloud.Count("POST .*/"+plural+"$"))
				w.scaleToZero("a", h)
			})
		}
	}
}

func TestLateTwinIsRemoved(t *testing.T) {
	w := begin(t)
	w.cloud.With(func(s *state) {
		attempts := 0
		s.Intercept = func(rw http.ResponseWriter, r *http.Request, serve http.HandlerFunc) bool {
			if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/ports") {
				return false
			}
			if attempts++; attempts == 1 {
				rw.WriteHeader(http.StatusGatewayTimeout)
				return true
			}
			// The first request's port turns up only beside the second's.
			serve(rw, r)
			port := slices.Collect(maps.Values(s.Items["ports"]))[0]
			s.Add("ports", cloudtest.Item{Name: port.Name, Description: port.Description})
			return true
		}
	})
	h := w.ready("a")
	assert.Equal(t, oneHost, w.cloud.Census())
	assert.True(t, w.exists("ports", h.Status.PortID))
	w.scaleToZero("a", h)
}

func TestProxyAnswering404IsNotAbsence(t *testing.T) {
	w := begin(t)
	h := w.ready("a")
	server := h.Status.ServerID
	breakNova := func(s *state) {
		s.Intercept = func(rw http.ResponseWriter, r *http.Request, _ http.HandlerFunc) bool {
			if !strings.HasPrefix(r.URL.Path, "/compute") {
				return false
			}
			http.Error(rw, "<html>"+r.URL.Path+" was not found</html>", http.StatusNotFound)
			return true
		}
	}
	w.cloud.With(breakNova)
	w.reason(h, v1alpha1.ReasonOpenStackRequestFailed)
	w.cloud.With(func(s *state) { s.Intercept = nil })
	await.Ready(t, env.Client, h)

	w.cloud.With(breakNova)
	w.remove("a")
	await.Object(t, env.Client, h, func() error { return await.Equal(true, h.Status.CleanupStartedAt != nil) })
	w.operator.RequireSettled(t, h)
	assert.Equal(t, server, h.Status.ServerID)
	assert.Equal(t, oneHost, w.cloud.Census())
	w.cloud.With(func(s *state) { s.Intercept = nil })
	w.requireNothingLeft(h)
	assert.Equal(t, 1, w.cloud.Count("POST .*/servers$"))
}

func TestSecretSwappedOrRotated(t *testing.T) {
	w := begin(t)
	h := w.ready("a")
	w.cloud.With(func(s *state) { s.Secret = "marker-rotated" })
	w.reason(h, v1alpha1.ReasonCredentialsUnavailable)
	w.editSecret("application-credential-secret", "marker-rotated")
	await.Ready(t, env.Client, h)
	w.editSecret("application-credential-id", "projectstaging")
	w.reason(h, v1alpha1.ReasonProjectScopeMismatch)

	writes := w.cloud.Count(cloudWrites)
	w.editSecret("project-id", "projectstaging")
	w.remove("a")
	await.Object(t, env.Client, h, func() error { return await.Equal(true, h.Status.CleanupStartedAt != nil) })
	w.reason(h, v1alpha1.ReasonCloudScopeChanged)
	w.operator.RequireSettled(t, h)
	assert.Equal(t, writes, w.cloud.Count(cloudWrites))
	w.editSecret("project-id", "project", "application-credential-id", "project")
	w.requireNothingLeft(h)
}

func TestStrangersWithSimilarNamesAreLeftAlone(t *testing.T) {
	w := begin(t)
	w.cloud.With(func(s *state) { s.PageSize, s.Quota["ports"] = 1, 0 })
	h := w.demand("a")
	w.reason(h, v1alpha1.ReasonQuotaExceeded)
	w.cloud.With(func(s *state) {
		name := cloud.Server.Name(string(h.UID))
		s.Add("servers", cloudtest.Item{ID: "1-old", Name: name + "-old", Metadata: map[string]string{"agent_forge_owner": string(h.UID)}})
		s.Add("servers", cloudtest.Item{ID: "2-unmarked", Name: name})
		delete(s.Quota, "ports")
	})
	assert.Contains(t, w.reason(h, v1alpha1.ReasonResourceOwnershipMismatch), "2-unmarked")
	w.remove("a")
	w.gone(h)
	assert.Equal(t, census{Servers: 2}, w.cloud.Census())
}

func TestSlowVolumesAreSeenOut(t *testing.T) {
	for policy, left := range map[v1alpha1.Policy]census{v1alpha1.PolicyDelete: {}, v1alpha1.PolicyRetain: {Volumes: 1}} {
		t.Run(string(policy), func(t *testing.T) {
			w := begin(t)
			h := w.ready("a")
			w.editPool(func(s *poolSpec) { s.Template.OSVolumePolicy = policy })
			w.cloud.With(func(s *state) { s.Detaching = 3 })
			w.failOnce(http.MethodDelete, "/volumes/", http.StatusInternalServerError, false)
			w.remove("a")
			w.gone(h)
			assert.Equal(t, left, w.cloud.Census())
			if policy == v1alpha1.PolicyRetain {
				assert.True(t, w.exists("volumes", h.Status.OSVolumeID))
				w.awaitEvent("Retained", h.Status.OSVolumeID)
			}
		})
	}
}

func TestSoftDeletedServerIsForced(t *testing.T) {
	w := begin(t)
	w.cloud.With(func(s *state) { s.SoftDelete = true })
	w.scaleToZero("a", w.ready("a"))
	assert.Equal(t, 1, w.cloud.Count("DELETE /compute"))
}

func TestSecretAndPoolDeletedTogether(t *testing.T) {
	t.Run("with a running host", func(t *testing.T) {
		w := begin(t)
		w.ready("a")
		w.delete(w.secret)
		w.delete(w.pool)
		w.remove("a")
		assert.Contains(t, w.reason(w.pool, v1alpha1.ReasonCredentialsUnavailable), "Waiting for credentials")
		w.secret.ResourceVersion, w.secret.UID = "", ""
		w.must(env.Client.Create(t.Context(), w.secret))
		w.gone(w.pool)
		assert.Zero(t, w.cloud.Census())
	})
	t.Run("never logged in", func(t *testing.T) {
		w := begin(t)
		w.delete(w.secret)
		w.reason(w.demand("a"), v1alpha1.ReasonCredentialsUnavailable)
		w.delete(w.pool)
		w.gone(w.pool)
		assert.Zero(t, w.cloud.Count("."))
	})
}

func TestDiskSerials(t *testing.T) {
	w := begin(t)
	h := w.demand("a")
	w.reason(h, v1alpha1.PhaseWaitingForDiscovery)
	id := h.Status.OSVolumeID
	for serial, approved := range map[string]bool{id[:20]: true, id: true, id[:19]: false, "": false, h.Status.DiscoveryVolumeID[:20]: false} {
		w.must(w.Boot(t.Context(), "agent", h.Status.MACAddress, serial))
		if approved {
			w.reason(h, v1alpha1.PhaseWaitingForAgent)
			w.must(w.Approved(t.Context(), "agent"))
		} else {
			w.reason(h, v1alpha1.ReasonInstallationDiskNotVerified)
			require.ErrorContains(t, w.Approved(t.Context(), "agent"), "not approved")
		}
		w.delete(w.Object("Agent", "agent"))
		w.reason(h, v1alpha1.PhaseWaitingForDiscovery)
	}
}

func TestLingeringMachineAndStaleLabel(t *testing.T) {
	w := begin(t)
	h := w.ready("a")
	w.delete(w.Object("AgentMachine", "a"))
	assert.Contains(t, w.reason(h, v1alpha1.ReasonMachineStillPresent), "Machine a")
	w.delete(w.Object("Machine", "a"))
	w.reason(h, v1alpha1.ReasonAgentStillBound)
	w.operator.RequireSettled(t, h)
	assert.Equal(t, oneHost, w.cloud.Census())

	w.patch("Agent", h.Status.ServerID, "spec: {clusterDeploymentName: null}")
	w.requireNothingLeft(h)
	w.gone(w.Object("Agent", h.Status.ServerID))
}
