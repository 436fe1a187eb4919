package testenv

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/operator"
)

// Run says how to start an operator.
type Run struct {
	Definition operator.Definition
	// Namespaces to watch. Tests that each watch their own can share an API server.
	Namespaces []string
	// Transport, if set, wraps the operator's connection to the API server, to inject faults.
	Transport func(http.RoundTripper) http.RoundTripper
}

// Operator is an operator that runs inside the test process.
type Operator struct {
	env  *Env
	stop func()
	logs syncBuffer

	// passes is held for reading by the operator's own passes, and for writing by RequireQuiet's.
	passes      sync.RWMutex
	reconcilers map[string]reconcile.Reconciler

	mu     sync.Mutex
	writes []string
	// invalid counts the writes that the API server refused for their content.
	invalid int
	denied  []string
}

// Start runs an operator until Stop or the end of the test. The test fails if the
// operator panics or is denied a request, and a failed test prints its log.
func (e *Env) Start(t testing.TB, run Run) *Operator {
	t.Helper()
	op := &Operator{env: e, reconcilers: map[string]reconcile.Reconciler{}}
	config := rest.CopyConfig(e.OperatorConfig)
	config.Wrap(op.record)
	config.Wrap(run.Transport)

	definition := run.Definition
	definition.Configure = func(options operator.Options, settings *manager.Options) error {
		settings.Logger = zap.New(zap.WriteTo(&op.logs))
		if run.Definition.Configure == nil {
			return nil
		}
		return run.Definition.Configure(options, settings)
	}
	rt, err := operator.New(definition, config, operator.Options{
		MetricsAddress: "0", ProbeAddress: "0", MaxConcurrentReconciles: definition.DefaultWorkers(),
		WatchNamespaces: run.Namespaces, Namespace: OperatorNamespace,
	})
	require.NoError(t, err)
	rt.Intercept = op.intercept

	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	require.NoError(t, definition.Setup(ctx, rt))
	stopped := make(chan error, 1)
	go func() { stopped <- rt.Start(ctx) }()
	op.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-stopped; err != nil {
			t.Logf("the operator stopped with: %v", err)
		}
	})
	t.Cleanup(func() {
		op.Stop()
		if !e.restarts {
			assert.Empty(t, op.deniedRequests(), "the chart's RBAC does not allow these requests")
		}
		assert.False(t, strings.Contains(op.Log(), "Observed a panic"), "a reconciler panicked")
		if t.Failed() {
			t.Logf("end of the operator's log:\n%s", tail(op.Log(), 8000))
		}
	})
	return op
}

// Stop ends the operator and waits for it.
func (o *Operator) Stop() { o.stop() }

// Log returns all that the operator has logged.
func (o *Operator) Log() string { return o.logs.String() }

func (o *Operator) intercept(kind string, next reconcile.Reconciler) reconcile.Reconciler {
	o.reconcilers[kind] = next
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		o.passes.RLock()
		defer o.passes.RUnlock()
		return next.Reconcile(ctx, request)
	})
}

func tail(text string, size int) string { return text[max(0, len(text)-size):] }

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
