//go:build e2e

// Package openstack tests openstack-agentpool-operator on kind, against real OpenStack services and as a plain project member.
package openstack

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quintet.dev/e2e/internal/command"
	"quintet.dev/e2e/internal/lab"
	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/openstacklab"
	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/shared/await"
)

var (
	cloud *openstacklab.Cloud
	suite = labtest.Suite{Operator: openstacklab.Operator, Install: func(ctx context.Context, l *lab.Lab) (err error) {
		cloud, err = openstacklab.Install(ctx, l)
		return err
	}}
)

type census = openstacklab.Census

func hosts(n int) census {
	return census{Servers: n, Volumes: 2 * n, Attachments: 2 * n, Ports: n, Images: 1}
}

type site struct {
	*openstacklab.Site
	t *testing.T
}

// begin puts a proxy in front of OpenStack if drop is given.
func begin(t *testing.T, drop func(*http.Request) bool) site {
	namespace := suite.Begin(t)
	t.Parallel()
	var (
		authURL string
		err     error
	)
	if drop != nil {
		authURL, err = cloud.Proxy(t.Context(), drop)
		require.NoError(t, err)
	}
	started, err := cloud.NewSite(t.Context(), namespace, authURL)
	require.NoError(t, err)
	return site{started, t}
}

func (s site) add(machines ...string) {
	for _, machine := range machines {
		require.NoError(s.t, s.AddMachine(s.t.Context(), machine))
	}
}

func (s site) boot(machine string) *v1alpha1.OpenStackAgent {
	host, err := s.BootHost(s.t.Context(), machine)
	require.NoError(s.t, err)
	return host
}

func (s site) remove(machine string, host *v1alpha1.OpenStackAgent) {
	require.NoError(s.t, s.RemoveMachine(s.t.Context(), machine))
	require.NoError(s.t, s.AwaitGone(s.t.Context(), host))
}

func (s site) requireCensus(want census) {
	s.t.Helper()
	got, err := s.Project.Census(s.t.Context())
	require.NoError(s.t, err)
	require.Equal(s.t, want, got)
}

func (s site) ids(service, plural, filter string) (ids []string) {
	items, err := s.Project.List(s.t.Context(), service+"/"+plural+filter, plural)
	require.NoError(s.t, err)
	for _, item := range items {
		ids = append(ids, item.ID)
	}
	return ids
}

func (s site) activeServers() []string { return s.ids(openstacklab.Nova, "servers", "?status=ACTIVE") }

func TestVMsFollowDemand(t *testing.T) {
	s, ctx := begin(t, nil), t.Context()
	s.add("a", "b", "c")
	a, b, c := s.boot("a"), s.boot("b"), s.boot("c")
	require.ElementsMatch(t, []string{a.Status.ServerID, b.Status.ServerID, c.Status.ServerID}, s.activeServers())
	s.requireCensus(hosts(3))
	assert.EqualValues(t, 1, s.Downloads.Load())
	for _, host := range []*v1alpha1.OpenStackAgent{a, b, c} {
		devices, err := cloud.BlockDevices(ctx, host.Status.ServerID)
		require.NoError(t, err)
		assert.Equal(t, []string{"0 disk virtio " + host.Status.OSVolumeID, "1 cdrom ide " + host.Status.DiscoveryVolumeID}, devices)
		ports, err := s.Project.List(ctx, openstacklab.Neutron+"/ports?device_id="+host.Status.ServerID, "ports")
		require.NoError(t, err)
		require.Len(t, ports, 1)
		assert.Equal(t, []string{"hypershift"}, ports[0].Tags)
		assert.JSONEq(t, "[]", string(ports[0].SecurityGroups))
	}

	// The provider swaps the Agents of b and c, so b's VM is the one that was made for c.
	require.NoError(t, s.Take(ctx, "a", a.Status.ServerID))
	require.NoError(t, s.Bind(ctx, "b", c.Status.ServerID))
	require.NoError(t, s.Bind(ctx, "c", b.Status.ServerID))
	await.Within(t, openstacklab.Patience, "the pool", func() error { return await.IsReady(ctx, s.Client, s.Pool) })
	s.remove("b", c)
	require.Subset(t, s.activeServers(), []string{a.Status.ServerID, b.Status.ServerID})
	require.NotContains(t, s.activeServers(), c.Status.ServerID)
	require.NoError(t, s.AwaitGone(ctx, s.Object("Agent", c.Status.ServerID)))

	require.NoError(t, s.RemoveMachine(ctx, "a"))
	s.remove("c", b)
	require.NoError(t, s.Client.Delete(ctx, s.Pool))
	require.NoError(t, s.AwaitGone(ctx, s.Pool))
	s.requireCensus(census{})
}

func TestRetainPolicies(t *testing.T) {
	s := begin(t, nil)
	s.add("a", "b")
	a, b := s.boot("a"), s.boot("b")
	await.Edit(t, s.Client, s.Pool, func() { s.Pool.Spec.Template.OSVolumePolicy = v1alpha1.PolicyRetain })
	s.remove("a", a)
	await.Edit(t, s.Client, s.Pool, func() { s.Pool.Spec.CleanupPolicy = v1alpha1.PolicyRetain })
	s.remove("b", b)

	s.requireCensus(census{Servers: 1, Volumes: 3, Attachments: 2, Ports: 1, Images: 1})
	assert.Equal(t, []string{a.Status.OSVolumeID}, s.ids(openstacklab.Cinder, "volumes", "?status=available"))
	assert.Equal(t, []string{b.Status.ServerID}, s.activeServers())
	require.ErrorContains(t, s.Approved(t.Context(), b.Status.ServerID), "not approved")
}

func TestQuotas(t *testing.T) {
	s := begin(t, nil)
	quotas := []struct{ service, path, body string }{
		{"Neutron", openstacklab.Neutron + "/quotas/", `{"quota": {"port": %d}}`},
		{"Cinder", openstacklab.Cinder + "/os-quota-sets/", `{"quota_set": {"volumes": %d}}`},
		{"Nova", openstacklab.Nova + "/os-quota-sets/", `{"quota_set": {"instances": %d}}`},
	}
	set := func(i, limit int) {
		require.NoError(t, cloud.Admin.Call(t.Context(), http.MethodPut, quotas[i].path+s.Project.ID, fmt.Sprintf(quotas[i].body, limit), nil))
	}
	for i := range quotas {
		set(i, 0)
	}
	s.add("a")
	for i, quota := range quotas {
		host, err := s.AwaitHost(t.Context(), "a", v1alpha1.ReasonQuotaExceeded, quota.service)
		require.NoError(t, err)
		t.Log(await.Reason(t, s.Client, s.Pool, v1alpha1.ReasonQuotaExceeded))
		assert.Empty(t, host.Status.ServerID)
		set(i, 10)
	}
	host := s.boot("a")
	s.requireCensus(hosts(1))
	s.remove("a", host)
	s.requireCensus(census{})
}

// disturbCreates builds and removes a host, with the reply to every create lost after disturb has run.
func disturbCreates(t *testing.T, disturb func()) {
	var (
		mu      sync.Mutex
		dropped = map[string]int{}
	)
	want := map[string]int{"images": 1, "file": 1, "ports": 1, "volumes": 2, "servers": 1}
	s := begin(t, func(r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		kind := path.Base(r.URL.Path)
		if r.Method == http.MethodGet || want[kind] == 0 {
			return false
		}
		dropped[kind]++
		disturb()
		return true
	})
	s.add("a")
	host := s.boot("a")
	s.requireCensus(hosts(1))
	s.remove("a", host)
	s.requireCensus(census{})
	mu.Lock()
	defer mu.Unlock()
	assert.Equal(t, want, dropped)
}

func TestLostReplies(t *testing.T) { disturbCreates(t, func() {}) }

// TestStandInKeepsTheContract runs the test that the stand-in cloud passes against the real one.
func TestStandInKeepsTheContract(t *testing.T) {
	s, binary := begin(t, nil), filepath.Join(t.TempDir(), "contract")
	_, err := command.Output(t.Context(), "go", "test", "-C", suite.Path(openstacklab.Operator), "-c", "-o", binary, "./internal/cloud")
	require.NoError(t, err)
	secret, err := json.Marshal(s.Project.Secret)
	require.NoError(t, err)
	contract := suite.Engine.Command(t.Context(), binary, "-test.run=^TestContract$", "-test.v")
	contract.Env = append(os.Environ(), "NO_PROXY="+cloud.IP, "QUINTET_OPENSTACK_SECRET="+string(secret))
	output, err := command.Run(contract)
	require.NoError(t, err)
	assert.Contains(t, output, "--- PASS: TestContract")
}

func TestKilledInMidCreate(t *testing.T) {
	// A killed operator would spoil the other tests' counts, so the parallel part is one level down.
	t.Run("after each create", func(t *testing.T) {
		disturbCreates(t, func() {
			_, err := suite.Kubectl(t.Context(), "delete", "pods", "--all", "--force", "--grace-period=0", "--namespace", openstacklab.Operator)
			assert.NoError(t, err)
		})
	})
}
