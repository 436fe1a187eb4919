// Package fault disturbs an operator under test: it crashes it between writes, loses replies,
// delays watches and restarts its API server, so that a test can compare the result with a clean run's.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"quintet.dev/shared/testenv"
)

// Mode is what happens at the chosen write.
type Mode string

// The modes.
const (
	// Clean disturbs nothing.
	Clean Mode = "clean"
	// Crash applies the write, and lets nothing more through until the operator has been stopped and started anew.
	Crash Mode = "crash"
	// LostReply applies the write, and gives the operator an error in place of the reply.
	LostReply Mode = "lost-reply"
	// Conflict has someone else change the object first. A write with no such object fails without being applied.
	Conflict Mode = "conflict"
	// StaleWatches holds all watch events back for a while, that of the write included.
	StaleWatches Mode = "stale-watches"
	// LeaderChange replaces the operator while the write is under way. It lands after the successor's first.
	LeaderChange Mode = "leader-change"
	// APIRestart applies the write, and then kills and restarts the operator's API server. The test's own stays up.
	APIRestart Mode = "api-restart"
)

// delay is how long watches are held back, and how long a late write waits for a successor that writes nothing.
const delay = 1500 * time.Millisecond

// ErrInjected is what the operator gets in place of a reply.
var ErrInjected = errors.New("connection lost (injected)")

// Injector numbers one run's writes, to Kubernetes and to the outside system alike, and disturbs one of them.
type Injector struct {
	mode    Mode
	at      int
	watches Watches
	// struck is closed to call Start's supervisor, and landed once a late write has been applied.
	struck, landed chan struct{}
	// overtaken is closed by overtake, and lets a late write go.
	overtaken chan struct{}
	overtake  func()

	mu       sync.Mutex
	writes   []string
	down     bool
	operator *testenv.Operator
	// restarted is closed while no restart is under way.
	restarted chan struct{}
}

// NewInjector disturbs the write with the given number, counted from 1.
func NewInjector(mode Mode, at int) *Injector {
	i := &Injector{
		mode: mode, at: at,
		struck: make(chan struct{}), landed: make(chan struct{}), overtaken: make(chan struct{}), restarted: make(chan struct{}),
	}
	i.overtake = sync.OnceFunc(func() { close(i.overtaken) })
	close(i.restarted)
	return i
}

// Mode returns what happens at the chosen write.
func (i *Injector) Mode() Mode { return i.mode }

// Writes lists the writes so far.
func (i *Injector) Writes() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.writes)
}

// Write passes one write through the injector, for an outside system that does not speak HTTP.
// It returns ErrInjected if the caller must drop the connection, whether or not apply was called.
func (i *Injector) Write(description string, apply func()) error {
	return i.write(description, apply, func() bool { return false })
}

// write is Write with a way to change the object first, which reports whether there was one.
func (i *Injector) write(description string, apply func(), interfere func() bool) error {
	number, admitted := i.admit(description)
	if !admitted {
		return ErrInjected
	}
	if number != i.at {
		apply()
		if i.mode == LeaderChange && number > i.at {
			i.overtake()
			<-i.landed
		}
		return nil
	}
	switch i.mode {
	case Clean:
	case Conflict:
		if !interfere() {
			return ErrInjected
		}
	case StaleWatches:
		i.watches.Hold()
		time.AfterFunc(delay, i.watches.Release)
	case LeaderChange:
		close(i.struck)
		<-i.overtaken
		defer close(i.landed)
	case Crash, APIRestart:
		defer close(i.struck)
	}
	apply()
	if i.mode == Clean || i.mode == Conflict || i.mode == StaleWatches {
		return nil
	}
	return ErrInjected
}

// admit numbers a write, unless it comes from an operator that counts as dead.
func (i *Injector) admit(description string) (number int, admitted bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.down {
		return 0, false
	}
	i.writes = append(i.writes, description)
	if len(i.writes) == i.at && (i.mode == Crash || i.mode == LeaderChange) {
		i.down, i.restarted = true, make(chan struct{})
	}
	return len(i.writes), true
}

func (i *Injector) String() string { return fmt.Sprintf("%s-at-%d", i.mode, i.at) }
