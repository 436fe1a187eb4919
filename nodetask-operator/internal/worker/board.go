package worker

import (
	"context"
	"maps"
	"sync"

	"quintet.dev/nodetask-operator/internal/exchange"
	"quintet.dev/nodetask-operator/internal/remote"
)

// briefing is one version of the orders. It is never changed.
type briefing struct {
	exchange.Orders
	// logins has each of Orders.Logins, ready for use.
	logins []remote.Login
	// superseded is closed when there is a newer one.
	superseded chan struct{}
}

// board is what the machines' goroutines share: the orders, the reports and the slots.
type board struct {
	// unsent has an element while the reports differ from those that were last written.
	unsent chan struct{}

	mu      sync.Mutex
	current *briefing
	reports exchange.Reports
	busy    int
	// queue has those who wait for a slot, in order. Closing an element gives it one.
	queue []chan struct{}
}

func newBoard(reports exchange.Reports) *board {
	return &board{unsent: make(chan struct{}, 1), current: &briefing{superseded: make(chan struct{})}, reports: reports}
}

func (b *board) briefing() *briefing {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.current
}

// post replaces the orders, and drops the reports on machines that they no longer list.
// Empty orders only interrupt the work, so the reports stay.
func (b *board) post(orders exchange.Orders, logins []remote.Login) {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.current.superseded)
	b.current = &briefing{orders, logins, make(chan struct{})}
	for address := range b.reports {
		if _, listed := orders.Machines[address]; !listed && orders.RunID != "" {
			delete(b.reports, address)
			b.markUnsent()
		}
	}
	b.admit()
}

// report changes one machine's report, and returns the result.
func (b *board) report(address string, change func(*exchange.Report)) exchange.Report {
	b.mu.Lock()
	defer b.mu.Unlock()
	report := b.reports[address]
	change(&report)
	if _, listed := b.current.Machines[address]; listed && report != b.reports[address] {
		b.reports[address] = report
		b.markUnsent()
	}
	return report
}

func (b *board) markUnsent() {
	select {
	case b.unsent <- struct{}{}:
	default:
	}
}

func (b *board) snapshot() exchange.Reports {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.reports)
}

// takeSlot waits until fewer machines than the parallelism are being changed. The caller calls release, even after an error.
func (b *board) takeSlot(ctx context.Context) (release func(), err error) {
	granted := make(chan struct{})
	b.mu.Lock()
	b.queue = append(b.queue, granted)
	b.admit()
	b.mu.Unlock()
	giveBack := func() {
		<-granted
		b.mu.Lock()
		defer b.mu.Unlock()
		b.busy--
		b.admit()
	}
	select {
	case <-granted:
		return giveBack, nil
	case <-ctx.Done():
		return func() { go giveBack() }, context.Cause(ctx)
	}
}

func (b *board) admit() {
	for ; len(b.queue) > 0 && b.busy < b.current.Parallelism; b.busy++ {
		close(b.queue[0])
		b.queue = b.queue[1:]
	}
}
