package yunikorn

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
)

// Pace says how often the lists are read.
type Pace struct {
	// Gap is the least time between two readings, however many events come.
	Gap time.Duration
	// Blind is the period without an event stream, and Idle the period with one.
	Blind, Idle time.Duration
}

// DefaultPace suits a real scheduler.
var DefaultPace = Pace{Gap: time.Second, Blind: 5 * time.Second, Idle: 30 * time.Second}

// View is the latest reading. It is never modified.
type View struct {
	// At is when the reading began. It is zero before the first, and during an Outage.
	At   time.Time
	Runs map[string][]Run
	// Outage is the first error since the scheduler last answered, so that it does not change with each try.
	Outage string
}

// Follower keeps a View current. The event stream only wakes it: the lists are the truth.
type Follower struct {
	Client *Client
	Pace   Pace
	Log    logr.Logger
	// Changed is told the ids whose runs changed. Everything is true when the scheduler came or went.
	Changed func(ctx context.Context, ids []string, everything bool)

	view      atomic.Pointer[View]
	streaming atomic.Bool
}

// View returns the latest reading.
func (f *Follower) View() View {
	if view := f.view.Load(); view != nil {
		return *view
	}
	return View{}
}

// Start follows the scheduler until ctx ends.
func (f *Follower) Start(ctx context.Context) error {
	defer f.Client.http.CloseIdleConnections()
	wake := make(chan struct{}, 1)
	var stream sync.WaitGroup
	defer stream.Wait()
	stream.Go(func() { f.listen(ctx, wake) })

	for failures := 0; ctx.Err() == nil; {
		began := time.Now()
		runs, err := f.Client.Runs(ctx)
		period := f.Pace.Blind
		if err == nil {
			failures = 0
			f.publish(ctx, View{At: began, Runs: runs})
			if f.streaming.Load() {
				period = f.Pace.Idle
			}
		} else if failures++; failures == 1 {
			// One lost call is not worth a write to every live Application.
			period = 0
		} else if failures == 2 && ctx.Err() == nil {
			f.Log.Error(err, "YuniKorn does not answer; status is stale")
			f.publish(ctx, View{Outage: err.Error()})
		}
		// Long lists are read less often, so that we take at most a fifth of the scheduler's time.
		pause(ctx, min(max(f.Pace.Gap, 4*time.Since(began)), f.Pace.Idle), nil)
		pause(ctx, period, wake)
	}
	return nil
}

func (f *Follower) listen(ctx context.Context, wake chan<- struct{}) {
	signal := func() {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	for ctx.Err() == nil {
		err := f.Client.Stream(ctx, func() {
			f.streaming.Store(true)
			signal()
		})
		if f.streaming.Swap(false) && ctx.Err() == nil {
			f.Log.Info("YuniKorn's event stream ended; polling until it is back", "cause", err.Error())
			signal()
		}
		pause(ctx, f.Pace.Blind, nil)
	}
}

func (f *Follower) publish(ctx context.Context, view View) {
	old := f.View()
	f.view.Store(&view)
	if old.At.IsZero() || view.At.IsZero() {
		f.Changed(ctx, nil, true)
		return
	}
	var ids []string
	for id, runs := range view.Runs {
		if !reflect.DeepEqual(runs, old.Runs[id]) {
			ids = append(ids, id)
		}
	}
	for id := range old.Runs {
		if view.Runs[id] == nil {
			ids = append(ids, id)
		}
	}
	f.Changed(ctx, ids, false)
}

func pause(ctx context.Context, duration time.Duration, wake <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(duration):
	}
}
