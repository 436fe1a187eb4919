package fault

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"quintet.dev/shared/testenv"
)

// Start runs an operator, and another in its place after a crash or a leader change. It calls run
// for each, since a new process shares no memory with the old one.
func (i *Injector) Start(t testing.TB, env *testenv.Env, run func() testenv.Run) {
	t.Helper()
	served := env
	var replica *testenv.Replica
	if i.mode == APIRestart {
		replica = env.StartReplica(t)
		served = replica.Env
	}
	start := func() {
		settings := run()
		own := settings.Transport
		settings.Transport = func(next http.RoundTripper) http.RoundTripper {
			if own != nil {
				next = own(next)
			}
			return i.transport(env, i.watches.Transport(next))
		}
		started := served.Start(t, settings)
		i.mu.Lock()
		defer i.mu.Unlock()
		i.operator = started
	}
	start()

	var supervisor sync.WaitGroup
	t.Cleanup(func() {
		supervisor.Wait()
		i.overtake()
	})
	supervisor.Go(func() {
		select {
		case <-t.Context().Done():
		case <-i.struck:
			if replica != nil {
				assert.NoError(t, replica.Restart())
			} else {
				i.replace(start)
			}
		}
	})
}

func (i *Injector) replace(start func()) {
	i.mu.Lock()
	first, restarted := i.operator, i.restarted
	i.mu.Unlock()
	defer close(restarted)
	first.Stop()
	i.mu.Lock()
	i.down = false
	i.mu.Unlock()
	start()
	time.AfterFunc(delay, i.overtake)
}

// Operator returns the operator that runs now, waiting for a restart that is under way.
func (i *Injector) Operator() *testenv.Operator {
	i.mu.Lock()
	restarted := i.restarted
	i.mu.Unlock()
	<-restarted
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.operator
}
