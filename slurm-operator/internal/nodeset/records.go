package nodeset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/workload"
)

// sendOrders changes the state of Slurm's records, and has the next pass read the result.
func (p *pass) sendOrders(ctx context.Context) error {
	orders := p.plan.Orders
	if orders.Empty() {
		return nil
	}
	// The same orders again mean that they had no effect, which must not become a hot loop.
	key := workload.Hash(orders)
	if p.memory.repeats.IsInBackOffSinceUpdate(key, time.Now()) {
		p.recheckIn(p.memory.repeats.Get(key))
		return nil
	}
	repeated := p.memory.repeats.Get(key) > 0
	p.memory.repeats.Next(key, time.Now())
	defer p.toldSlurm()
	p.recheckIn(soon)

	client := p.cluster.Client()
	var failures []error
	note := func(action string, names []string, err error) {
		// A first refusal is usually about a record that its pod has just deleted.
		if err != nil && (repeated || !isRefusal(err)) {
			failures = append(failures, fmt.Errorf("%s %s: %w", action, conditions.Names(names, 3), err))
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(orders.Drain)) {
		names := orders.Drain[reason]
		err := client.Drain(ctx, names, reason)
		if note("draining", names, err); err == nil {
			p.Runtime.Event(p.set, corev1.EventTypeNormal, ReasonDraining, "Draining "+conditions.Names(names, 5)+" in Slurm")
		}
	}
	note("undraining", orders.Undrain, client.Undrain(ctx, orders.Undrain))
	note("resuming", orders.Resume, client.Resume(ctx, orders.Resume))
	err := client.DeleteNodes(ctx, orders.Delete)
	if repeated && isRefusal(err) {
		for _, name := range orders.Delete {
			p.memory.undeletable[name] = time.Now()
		}
	}
	note("deleting the records", orders.Delete, err)
	return errors.Join(failures...)
}

func isRefusal(err error) bool { return errors.As(err, &slurm.RefusedError{}) }

func (p *pass) toldSlurm() { p.memory.toldSlurmAt = time.Now() }

// describeRecords sets comments and topology. It skips a view from before our last write, which would ask for the same again.
func (p *pass) describeRecords(ctx context.Context) error {
	topologies := maps.Clone(p.plan.Topology)
	maps.DeleteFunc(topologies, func(topology string, _ []string) bool { return p.memory.refusedTopologies[topology].err != nil })
	if len(p.plan.Place)+len(topologies) == 0 {
		return nil
	}
	p.urgent = true
	if !p.snapshot.Slurm.At.After(p.memory.toldSlurmAt) {
		p.recheckIn(time.Second)
		return nil
	}
	defer p.toldSlurm()
	client := p.cluster.Client()
	for names := range slices.Chunk(slices.Sorted(maps.Keys(p.plan.Place)), maxWritesPerStep) {
		if _, err := inBatches(p, names, func(name string) error {
			if err := client.SetPlacement(ctx, name, p.plan.Place[name]); !isRefusal(err) {
				return err
			}
			return nil
		}); err != nil {
			return fmt.Errorf("recording pods in their nodes' comments: %w", err)
		}
	}
	for topology, names := range topologies {
		if err := client.SetTopology(ctx, names, topology); isRefusal(err) {
			p.memory.refusedTopologies[topology] = refusal{time.Now(), err}
		} else if err != nil {
			return fmt.Errorf("setting the topology of %s: %w", conditions.Names(names, 3), err)
		}
	}
	return nil
}
