// Package bench measures an operator as a process of its own, against a real etcd and kube-apiserver.
package bench

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"quintet.dev/shared/await"
	"quintet.dev/shared/testenv"
)

// The audit log counts writes, so that any program is measured alike. Events and Leases are left out.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    resources: [{group: "", resources: [events]}, {group: events.k8s.io}, {group: coordination.k8s.io}]
  - level: Metadata
    users: [measured]
    verbs: [create, update, patch, delete, deletecollection]
`

// writers is enough to keep the API server busy.
const writers = 32

// Rig is a fresh API server.
type Rig struct {
	*testenv.Env
	// Measured is a client with the identity of the program under test, for measuring the limit.
	Measured client.Client

	b                    *testing.B
	kubeconfig, auditLog string
}

// Start starts a Rig for the length of a benchmark.
func Start(b *testing.B, config testenv.Config) *Rig {
	b.Helper()
	dir := b.TempDir()
	r := &Rig{b: b, kubeconfig: filepath.Join(dir, "kubeconfig"), auditLog: filepath.Join(dir, "audit.log")}
	policy := filepath.Join(dir, "policy.yaml")
	require.NoError(b, os.WriteFile(policy, []byte(auditPolicy), 0o600))
	config.Flags = map[string]string{"audit-policy-file": policy, "audit-log-path": r.auditLog, "audit-log-maxsize": "10000"}
	var err error
	r.Env, err = testenv.Start(config)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, r.Server.Stop()) })

	// Another program needs other rights than our chart grants.
	user, err := r.Server.AddUser(envtest.User{Name: "measured", Groups: []string{"system:masters"}}, nil)
	require.NoError(b, err)
	kubeconfig, err := user.KubeConfig()
	require.NoError(b, err)
	require.NoError(b, os.WriteFile(r.kubeconfig, kubeconfig, 0o600))
	measured := user.Config()
	measured.QPS = -1
	r.Measured, err = client.New(measured, client.Options{Scheme: r.Client.Scheme()})
	require.NoError(b, err)
	return r
}

// Writes counts the write requests of the measured identity so far, failed ones too.
func (r *Rig) Writes() int {
	log, err := os.ReadFile(r.auditLog)
	if !os.IsNotExist(err) {
		require.NoError(r.b, err)
	}
	return bytes.Count(log, []byte("\n"))
}

// InParallel calls write for 0 to n-1 as fast as the API server allows, and returns how long that took.
func (r *Rig) InParallel(n int, write func(ctx context.Context, i int) error) time.Duration {
	r.b.Helper()
	start := time.Now()
	group, ctx := errgroup.WithContext(r.b.Context())
	group.SetLimit(writers)
	for i := range n {
		group.Go(func() error { return write(ctx, i) })
	}
	require.NoError(r.b, group.Wait())
	return time.Since(start)
}

// Until returns when check passes. It asks often, so check must be cheap: a counter that a watch keeps, or one object.
func (r *Rig) Until(what string, check func() error) {
	r.b.Helper()
	const round = 10 * time.Second // Poll asks at least a hundred times in it.
	var err error
	for range 180 {
		if err = await.Poll(r.b.Context(), round, check); err == nil {
			return
		}
	}
	r.b.Fatalf("waiting for %s: %v", what, err)
}
