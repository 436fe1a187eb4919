// Package bench measures an operator as a process of its own, against a real etcd and kube-apiserver.
package bench

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"quintet.dev/shared/await"
	"quintet.dev/shared/testenv"
)

const (
	// writers is enough to keep the API server busy.
	writers = 32
	// patience is enough for a program that makes a few writes a second.
	patience = 30 * time.Minute
)

// Rig is a fresh API server.
type Rig struct {
	*testenv.Env
	// Measured is a client with the identity of the program under test, for measuring the limit.
	Measured client.Client

	b        *testing.B
	operator string
	// asInstalled runs the operator with what its chart turns on, which counts when there is no work.
	asInstalled bool
	kubeconfig  string
	audit       auditLog
}

// Start starts a Rig for the length of a benchmark.
func Start(b *testing.B, config testenv.Config) *Rig {
	b.Helper()
	dir := b.TempDir()
	r := &Rig{b: b, operator: filepath.Base(config.Chart), kubeconfig: filepath.Join(dir, "kubeconfig"), audit: auditLog{path: filepath.Join(dir, "audit.log"), total: Requests{}}}
	policy := filepath.Join(dir, "policy.yaml")
	require.NoError(b, os.WriteFile(policy, []byte(auditPolicy), 0o600))
	config.Flags = map[string]string{"audit-policy-file": policy, "audit-log-path": r.audit.path, "audit-log-maxsize": "10000"}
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
	const round = 2 * time.Second // Poll asks at least a hundred times in it.
	var err error
	for start := time.Now(); time.Since(start) < patience && !r.b.Failed(); {
		if err = await.Poll(r.b.Context(), round, check); err == nil {
			return
		}
	}
	r.b.Fatalf("waiting for %s: %v", what, err)
}

// Follow calls see with each new version of a namespace's objects of one kind, one at a time, until the benchmark ends.
func Follow[T client.Object](r *Rig, kind T, namespace string, see func(T)) {
	r.b.Helper()
	ctx := r.b.Context()
	informers, err := cache.New(r.Config, cache.Options{Scheme: r.Client.Scheme(), DefaultNamespaces: map[string]cache.Config{namespace: {}}})
	require.NoError(r.b, err)
	informer, err := informers.GetInformer(ctx, kind)
	require.NoError(r.b, err)
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { see(obj.(T)) }, UpdateFunc: func(_, obj any) { see(obj.(T)) },
	})
	require.NoError(r.b, err)
	r.Go(func() error { return informers.Start(ctx) })
	require.True(r.b, informers.WaitForCacheSync(ctx))
}

// Count follows a namespace's objects. The function that it returns waits until so many of them are done.
func Count[T client.Object](r *Rig, kind T, namespace string, isDone func(T) bool) (reach func(int)) {
	r.b.Helper()
	var mu sync.Mutex
	done := map[types.UID]bool{}
	Follow(r, kind, namespace, func(obj T) {
		mu.Lock()
		defer mu.Unlock()
		if delete(done, obj.GetUID()); isDone(obj) {
			done[obj.GetUID()] = true
		}
	})
	return func(want int) {
		r.b.Helper()
		r.Until("the objects to be done", func() error {
			mu.Lock()
			defer mu.Unlock()
			return await.Equal(want, len(done))
		})
	}
}

// Go runs a stand-in's step in the background. An error before the benchmark's end fails it.
func (r *Rig) Go(step func() error) {
	ctx := r.b.Context()
	go func() {
		if err := step(); err != nil && ctx.Err() == nil {
			r.b.Error(err)
		}
	}()
}

// FreeAddress returns a loopback address for the program under test to listen on.
func (r *Rig) FreeAddress() string {
	r.b.Helper()
	listener, err := new(net.ListenConfig).Listen(r.b.Context(), "tcp", "127.0.0.1:0")
	require.NoError(r.b, err)
	defer listener.Close()
	return listener.Addr().String()
}

// Tenfold runs a benchmark at a size and at ten times that. The second also reports how time and memory have grown.
func Tenfold(b *testing.B, size int, run func(b *testing.B, size int) Cost) {
	var small Cost
	b.Run(strconv.Itoa(size), func(b *testing.B) { small = run(b, size) })
	b.Run(strconv.Itoa(10*size), func(b *testing.B) {
		if large := run(b, 10*size); small.Took > 0 {
			b.ReportMetric(large.Took.Seconds()/small.Took.Seconds(), "x-time")
			b.ReportMetric(large.PeakMiB/small.PeakMiB, "x-memory")
		}
	})
}
