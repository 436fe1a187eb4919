// Package fault disturbs an operator under test: it crashes it between writes, loses
// replies and delays its watches, so that a test can compare the result with a clean run's.
package fault

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"quintet.dev/shared/testenv"
)

// Mode is what happens at the chosen write, which is always applied.
type Mode string

// The modes.
const (
	// Clean disturbs nothing.
	Clean Mode = "clean"
	// Crash lets nothing more through until the operator has been stopped and started anew.
	Crash Mode = "crash"
	// LostReply gives the operator an error in place of the reply.
	LostReply Mode = "lost-reply"
)

// ErrInjected is what the operator gets in place of a reply.
var ErrInjected = errors.New("connection lost (injected)")

// Injector numbers one run's writes, to Kubernetes and to the outside system alike, and disturbs one of them.
type Injector struct {
	mode Mode
	at   int
	// crashed tells Start's supervisor to restart the operator.
	crashed chan struct{}

	mu       sync.Mutex
	writes   []string
	down     bool
	operator *testenv.Operator
	// restarted is closed while no restart is under way.
	restarted chan struct{}
}

// NewInjector disturbs the write with the given number, counted from 1.
func NewInjector(mode Mode, at int) *Injector {
	restarted := make(chan struct{})
	close(restarted)
	return &Injector{mode: mode, at: at, crashed: make(chan struct{}, 1), restarted: restarted}
}

// Writes lists the writes so far.
func (i *Injector) Writes() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.writes)
}

// Write passes one write through the injector, for an outside system that does not speak HTTP.
// It returns ErrInjected if the caller must drop the connection, whether or not apply was called.
func (i *Injector) Write(description string, apply func()) error {
	i.mu.Lock()
	if i.down {
		i.mu.Unlock()
		return ErrInjected
	}
	i.writes = append(i.writes, description)
	disturbed := i.mode != Clean && len(i.writes) == i.at
	if disturbed && i.mode == Crash {
		i.down, i.restarted = true, make(chan struct{})
		defer func() { i.crashed <- struct{}{} }()
	}
	i.mu.Unlock()
	apply()
	if disturbed {
		return ErrInjected
	}
	return nil
}

func (i *Injector) transport(next http.RoundTripper) http.RoundTripper {
	return testenv.RoundTripFunc(func(r *http.Request) (response *http.Response, err error) {
		if !testenv.IsWrite(r) {
			return next.RoundTrip(r)
		}
		//nolint:bodyclose // The caller closes the reply that it gets.
		if injected := i.Write(r.Method+" "+r.URL.Path, func() { response, err = next.RoundTrip(r) }); injected != nil {
			if response != nil {
				_ = response.Body.Close()
			}
			return nil, injected
		}
		return response, err
	})
}

// Handler wraps the stand-in for an outside system, whose writes then count like the API server's.
func (i *Injector) Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			next.ServeHTTP(w, r)
			return
		}
		reply := httptest.NewRecorder()
		if i.Write(r.Method+" "+r.URL.Path, func() { next.ServeHTTP(reply, r) }) != nil {
			panic(http.ErrAbortHandler)
		}
		for name, values := range reply.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
}

// Start runs an operator, and another in its place after a crash. It calls run for each,
// since a new process shares no memory with the old one.
func (i *Injector) Start(t testing.TB, env *testenv.Env, run func() testenv.Run) {
	t.Helper()
	start := func() *testenv.Operator {
		settings := run()
		own := settings.Transport
		settings.Transport = func(next http.RoundTripper) http.RoundTripper {
			if own != nil {
				next = own(next)
			}
			return i.transport(next)
		}
		return env.Start(t, settings)
	}
	first := start()
	i.mu.Lock()
	i.operator = first
	i.mu.Unlock()

	var supervisor sync.WaitGroup
	t.Cleanup(supervisor.Wait)
	supervisor.Go(func() {
		select {
		case <-t.Context().Done():
			return
		case <-i.crashed:
		}
		first.Stop()
		i.mu.Lock()
		i.down = false
		restarted := i.restarted
		i.mu.Unlock()
		defer close(restarted)
		second := start()
		i.mu.Lock()
		defer i.mu.Unlock()
		i.operator = second
	})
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

func (i *Injector) String() string { return fmt.Sprintf("%s-at-%d", i.mode, i.at) }
