package worker

import (
	"context"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
	"quintet.dev/nodetask-operator/internal/machine"
	"quintet.dev/nodetask-operator/internal/remote"
)

// visit is an errand while it is logged in.
type visit struct {
	*errand
	machine machine.Machine
	// joined says that this visit has run the join.
	joined bool
}

// advance looks at the machine and takes its next step. It starts from what it
// finds and never from what it remembers, so a new worker carries on like the old one.
func (v *visit) advance(ctx context.Context) error {
	orders := v.board.briefing()
	state, err := v.machine.Inspect(orders.Cluster)
	if err != nil {
		return err
	}
	v.report(func(r *exchange.Report) { r.Facts = state.Facts })
	if v.joined && !state.Joined {
		return exchange.Fail(v1beta1.ReasonNodeNotRegistered, "kubeadm join ended well but left no kubelet.conf. The kubelet says: %s", v.machine.KubeletLog())
	}
	// A member is not checked while it is to join: only its Node is missing.
	order := orders.Machines[v.address]
	if order.Permit == exchange.PermitJoin && state.IsMember(order.Name) {
		return v.awaitNode(ctx, order.Name)
	}
	install, err := state.Check(v.BundleRoot, orders.Cluster.Version)
	if err != nil {
		return err
	}
	if err := v.machine.CheckAPIServer(ctx, orders.Cluster); err != nil {
		return err
	}

	// Waiting takes no slot, and keeps the connection so that a machine which dies is noticed before its Node is drained.
	v.report(func(r *exchange.Report) {
		if r.Step = v1beta1.StepQueued; !r.Failure.CameAfterChecks() {
			r.Failure = exchange.Failure{}
		}
	})
	distrusted := func(b *briefing) bool {
		keys := b.Machines[v.address].HostKeys
		return len(keys) > 0 && !remote.Trusts(keys, v.machine.HostKey)
	}
	if distrusted(orders) {
		return exchange.Fail(v1beta1.ReasonConnectionLost, "The trusted host keys changed, so the worker connects again")
	}
	stale := func(b *briefing) bool { return distrusted(b) || b.Revision(v.address) != orders.Revision(v.address) }
	next := v.await(ctx, v.Pace.Recheck, func(b *briefing) bool { return stale(b) || v.permit(b, state) != "" })
	if next == nil || stale(next) {
		return context.Cause(ctx)
	}
	if v.permit(next, state) == exchange.PermitJoin && state.Joined {
		return nil
	}
	release, err := v.board.takeSlot(ctx)
	defer release()
	if err != nil {
		return err
	}
	return v.change(state, install)
}

// permit returns the permit that the orders give for the machine as it was found, if that leaves anything to do.
func (v *visit) permit(orders *briefing, state machine.State) exchange.Permit {
	order := orders.Machines[v.address]
	switch {
	case order.MachineID != state.MachineID || state.ControlPlane || !remote.Trusts(order.HostKeys, v.machine.HostKey):
	case order.Permit == exchange.PermitReset && !state.WasReset:
		return exchange.PermitReset
	case order.Permit == exchange.PermitJoin && (state.IsMember(order.Name) || (!state.Joined && orders.Cluster.Token != "")):
		return exchange.PermitJoin
	}
	return ""
}

// change reads the permit again before each step, since waiting and installing take long.
func (v *visit) change(state machine.State, install machine.Installation) error {
	for _, part := range install.Parts {
		if v.permit(v.board.briefing(), state) == "" {
			return nil
		}
		v.enter(v1beta1.StepInstalling)
		v.Log.Info("Installing", "address", v.address, "part", part)
		if err := v.machine.Install(install.Bundle, part); err != nil {
			return err
		}
	}
	orders := v.board.briefing()
	switch v.permit(orders, state) {
	case exchange.PermitReset:
		v.enter(v1beta1.StepResetting)
		v.Log.Info("Resetting", "address", v.address)
		return v.machine.Reset(state)
	case exchange.PermitJoin:
		v.enter(v1beta1.StepJoining)
		v.Log.Info("Joining", "address", v.address)
		v.joined = true
		return v.machine.Join(orders.Orders, orders.Machines[v.address].Name)
	}
	return nil
}

func (v *visit) awaitNode(ctx context.Context, name string) error {
	v.enter(v1beta1.StepRegistering)
	withdrawn := v.await(ctx, v.Pace.Registration, func(b *briefing) bool { return b.Machines[v.address].Permit != exchange.PermitJoin })
	if withdrawn != nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return exchange.Fail(v1beta1.ReasonNodeNotRegistered, "The machine has joined, but no Node %s has appeared. Restart its kubelet, or delete this task and reinstall the machine with a new one. The kubelet says: %s",
		name, v.machine.KubeletLog())
}
