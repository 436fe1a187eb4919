package discovery

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// transfer carries one revision's ISO to Glance in the background, for all the hosts that wait for it.
// Its namespace's lock guards it.
type transfer struct {
	ctx     context.Context
	cancel  context.CancelFunc
	waiters map[types.NamespacedName]bool

	// busy says what runs now, if anything.
	busy string
	iso  *iso
	// url is the one last tried, and failure how that went.
	url      string
	failure  error
	failedAt time.Time
}

// space is one namespace's transfers by revision. Its lock also orders this process's writes to the namespace's entries.
type space struct {
	sync.Mutex
	transfers map[string]*transfer
}

func (c *Cache) lock(namespace string) *space {
	found, _ := c.spaces.LoadOrStore(namespace, &space{transfers: map[string]*transfer{}})
	s := found.(*space)
	s.Lock()
	return s
}

// await makes a host a waiter for one revision, and for no other.
func (s *space) await(ctx context.Context, revision string, host types.NamespacedName) *transfer {
	s.leave(host, revision)
	if s.transfers[revision] == nil {
		ctx, cancel := context.WithCancel(ctx)
		s.transfers[revision] = &transfer{ctx: ctx, cancel: cancel, waiters: map[types.NamespacedName]bool{}}
	}
	s.transfers[revision].waiters[host] = true
	return s.transfers[revision]
}

// leave ends the transfers that only this host still waited for.
func (s *space) leave(host types.NamespacedName, except string) {
	for revision, t := range s.transfers {
		if revision == except {
			continue
		}
		if delete(t.waiters, host); len(t.waiters) == 0 {
			t.cancel()
			t.dropISO()
			delete(s.transfers, revision)
		}
	}
}

func (t *transfer) dropISO() {
	if t.iso != nil {
		_ = t.iso.file.Close()
		t.iso = nil
	}
}

func (t *transfer) fail(err error) error {
	t.failure, t.failedAt = err, time.Now()
	return err
}

// start runs a step, whose result is the ISO that later steps need, and then wakes the waiters.
func (c *Cache) start(s *space, t *transfer, activity string, step func(context.Context) (*iso, error)) {
	t.busy = activity
	go func() {
		result, err := step(t.ctx)
		s.Lock()
		defer s.Unlock()
		if result != t.iso {
			t.dropISO()
		}
		t.busy, t.iso = "", result
		_ = t.fail(err)
		if t.ctx.Err() != nil {
			t.dropISO()
		}
		for host := range t.waiters {
			c.wake(host)
		}
	}()
}

// Awaited returns the verdict for a host whose transfer is running, which until its end has nothing to ask the cloud.
func (c *Cache) Awaited(host types.NamespacedName) error {
	s := c.lock(host.Namespace)
	defer s.Unlock()
	for _, t := range s.transfers {
		if t.waiters[host] && t.busy != "" {
			return preparing(t.busy)
		}
	}
	return nil
}
