package scheduler

import (
	"sync"

	"quintet.dev/cluster-scheduler/internal/ledger"
)

// lanes limits the workers that one purpose occupies, so that a purpose whose
// writes hang, say in its provider's webhook, leaves some to the others.
type lanes struct {
	width int
	wake  func(ledger.Key)

	mu   sync.Mutex
	busy map[string]int
	// lines holds the Clusters that wait for a place, by purpose.
	lines map[string][]ledger.Key
	// places says in which lane a Cluster waits, and whether it has been handed a place there.
	places map[ledger.Key]place
}

type place struct {
	purpose string
	handed  bool
}

func newLanes(width int, wake func(ledger.Key)) *lanes {
	return &lanes{width: width, wake: wake, busy: map[string]int{}, lines: map[string][]ledger.Key{}, places: map[ledger.Key]place{}}
}

// enter takes a place. If there is none, the Cluster is woken when it is its turn.
func (l *lanes) enter(purpose string, key ledger.Key) (leave func(), entered bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch held, inLine := l.places[key]; {
	case held.handed:
		purpose = held.purpose
		delete(l.places, key)
	case inLine:
		return nil, false
	case l.busy[purpose] >= l.width:
		l.lines[purpose], l.places[key] = append(l.lines[purpose], key), place{purpose: purpose}
		return nil, false
	default:
		l.busy[purpose]++
	}
	return func() { l.leave(purpose) }, true
}

func (l *lanes) leave(purpose string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if line := l.lines[purpose]; len(line) > 0 {
		l.lines[purpose], l.places[line[0]] = line[1:], place{purpose: purpose, handed: true}
		l.wake(line[0])
		return
	}
	delete(l.lines, purpose)
	if l.busy[purpose]--; l.busy[purpose] == 0 {
		delete(l.busy, purpose)
	}
}
