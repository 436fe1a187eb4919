package slurm_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/slurm/slurmtest"
)

var key = []byte("key")

func connect(t *testing.T, handler http.Handler) *slurm.Cluster {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	pool := slurm.NewPool(t.Context(), slurm.Pace{AtRest: time.Hour, Urgent: time.Hour})
	pool.Connect(types.NamespacedName{}, server.URL, key)
	return pool.Cluster(types.NamespacedName{})
}

func TestEachAPIVersionIsFoundByAsking(t *testing.T) {
	for version, setsTopology := range map[string]bool{"v0.0.42": false, "v0.0.43": true, "v0.0.44": true, "v0.0.45": true} {
		standIn := slurmtest.New(key)
		standIn.Version = version
		view := connect(t, standIn).Refresh(t.Context())
		require.NoError(t, view.Err)
		assert.Equal(t, setsTopology, view.SetsTopology, version)
	}
	old := slurmtest.New(key)
	old.Version = "v0.0.40"
	assert.ErrorContains(t, connect(t, old).Refresh(t.Context()).Err, "24.11 or later")
}

func TestASuspendedJobKeepsItsIdleNodeBusy(t *testing.T) {
	standIn := slurmtest.New(key)
	standIn.Register(slurmtest.Node{Name: "a"})
	standIn.SetJobState(standIn.Submit(slurmtest.Job{Nodes: []string{"a"}, Limit: time.Hour}), "SUSPENDED")
	cluster := connect(t, standIn)
	require.NoError(t, cluster.Client().Drain(t.Context(), []string{"a"}, slurm.ReasonPrefix+" test"))

	node := cluster.Refresh(t.Context()).Nodes["a"]
	assert.True(t, node.State.Any(slurm.Idle) && node.Draining() && node.OurReason())
	assert.False(t, node.Drained())
	assert.ErrorAs(t, cluster.Client().Drain(t.Context(), []string{"unknown"}, "x"), &slurm.RefusedError{})
}

// repeated is far longer than any limit, yet ends if a limit is missing.
func repeated(item string) io.Reader {
	return strings.NewReader(strings.Repeat(item, (8<<20)/len(item)))
}

func TestAReplyThatIsNoNodeListLeavesTheStateUnknown(t *testing.T) {
	for says, body := range map[string]func() io.Reader{
		"no nodes":       func() io.Reader { return strings.NewReader(`{}`) },
		"no JSON object": func() io.Reader { return strings.NewReader(`<html>`) },
		"EOF":            func() io.Reader { return strings.NewReader(`{"nodes":[{"name":"a","state":["IDLE"]}`) },
		"no state":       func() io.Reader { return strings.NewReader(`{"nodes":[{"name":"a"}]}`) },
		"away":           func() io.Reader { return strings.NewReader(`{"nodes":[],"errors":[{"error":"away"}]}`) },
		"larger than":    func() io.Reader { return io.MultiReader(strings.NewReader(`{"nodes":[{"name":"`), repeated("x")) },
		"more than": func() io.Reader {
			return io.MultiReader(strings.NewReader(`{"nodes":[`), repeated(`{"name":"a","state":["IDLE"]},`))
		},
	} {
		view := connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/ping/") {
				_, _ = io.WriteString(w, "{}")
				return
			}
			_, _ = io.Copy(w, body())
		})).Refresh(t.Context())
		assert.ErrorContains(t, view.Err, says)
	}
	assert.ErrorContains(t, connect(t, slurmtest.New([]byte("another"))).Refresh(t.Context()).Err, "JWT key")
}
