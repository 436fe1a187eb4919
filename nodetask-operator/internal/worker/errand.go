package worker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
	"quintet.dev/nodetask-operator/internal/machine"
	"quintet.dev/nodetask-operator/internal/remote"
)

// errand is the work on one machine. It ends when the orders no longer list the machine.
type errand struct {
	*Worker
	board   *board
	address string
}

func (e *errand) report(change func(*exchange.Report)) exchange.Report {
	return e.board.report(e.address, change)
}

func (e *errand) enter(step v1beta1.Step) {
	e.report(func(r *exchange.Report) { r.Step = step })
}

// input stands for all that a user can change to mend this machine's failure.
func (e *errand) input(b *briefing, failure exchange.Failure) string {
	if failure.Reason != v1beta1.ReasonHostKeyChanged {
		return b.Revision(e.address)
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, b.Revision(e.address), b.Machines[e.address].HostKeys)))
}

// await waits for orders that satisfy done. It returns nil if the time runs out first; zero is no limit.
func (e *errand) await(ctx context.Context, limit time.Duration, done func(*briefing) bool) *briefing {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	for ctx.Err() == nil {
		current := e.board.briefing()
		if done(current) {
			return current
		}
		select {
		case <-ctx.Done():
		case <-current.superseded:
		}
	}
	return nil
}

func (e *errand) pursue(ctx context.Context) {
	for pause := e.Pace.FirstRetry; ; pause = min(2*pause, e.Pace.LastRetry) {
		last := e.report(func(*exchange.Report) {})
		orders := e.await(ctx, 0, func(b *briefing) bool {
			_, listed := b.Machines[e.address]
			return listed && e.input(b, last.Failure) != last.BlockedOn
		})
		if orders == nil {
			return
		}
		e.report(func(r *exchange.Report) {
			r.Step, r.Attempts, r.BlockedOn = v1beta1.StepConnecting, r.Attempts+1, ""
			if r.Failure.NeedsNewInput() {
				r.Failure = exchange.Failure{}
			}
		})
		err := e.attempt(ctx, orders)
		if ctx.Err() != nil {
			return
		}
		failure := exchange.Failure{Reason: v1beta1.ReasonConnectionLost, Message: err.Error()}
		errors.As(err, &failure)
		failure.Message = exchange.Fit(failure.Message, len(orders.Machines))
		report := e.report(func(r *exchange.Report) {
			if r.Failure = failure; failure.NeedsNewInput() {
				r.BlockedOn = e.input(orders, failure)
			}
		})
		e.Log.Info("Attempt failed", "address", e.address, "step", report.Step, "attempt", report.Attempts, "reason", failure.Reason, "error", failure.Message)
		mended := func(b *briefing) bool { return b.Revision(e.address) != orders.Revision(e.address) }
		if failure.NeedsNewInput() || e.await(ctx, wait.Jitter(pause, 0.2), mended) != nil {
			pause = e.Pace.FirstRetry / 2
		}
	}
}

// attempt is one connection's worth of work. It returns only on failure: success shows as the end of ctx.
func (e *errand) attempt(ctx context.Context, orders *briefing) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	trusted := orders.Machines[e.address].HostKeys
	if seen := e.report(func(*exchange.Report) {}).HostKey; len(trusted) == 0 && seen.Fingerprint != "" {
		trusted = []exchange.HostKey{seen}
	}
	connection, err := remote.Dial(ctx, remote.Target{
		Address: net.JoinHostPort(e.address, strconv.Itoa(int(orders.Port))), HostKeys: trusted,
		Login: orders.logins[orders.Machines[e.address].Login], Timeouts: e.Pace.Timeouts,
	})
	if err != nil {
		return err
	}
	go func() {
		<-connection.Closed()
		cancel(exchange.Fail(v1beta1.ReasonConnectionLost, "The connection to the machine broke"))
	}()
	e.report(func(r *exchange.Report) { r.Step, r.HostKey = v1beta1.StepChecking, connection.HostKey })
	if err := connection.BecomeRoot(); err != nil {
		return err
	}
	visit := visit{errand: e, machine: machine.Machine{Connection: connection, RunID: e.RunID}}
	for {
		if err := visit.advance(ctx); err != nil {
			return err
		}
	}
}
