package task

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
	"quintet.dev/nodetask-operator/internal/remote"
	"quintet.dev/shared/conditions"
)

// KnownHosts is the ConfigMap that remembers one key for each <address>_<port>. It outlasts the tasks.
const KnownHosts = "nodetask-known-hosts"

func (p *pass) hostRecord(address string) string {
	return fmt.Sprintf("%s_%d", address, p.task.Spec.SSHPort)
}

// rememberHostKeys records the keys that were seen first or that the user has accepted, and returns all records.
func (p *pass) rememberHostKeys(ctx context.Context) (map[string]string, error) {
	known := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: p.CredentialNamespace, Name: KnownHosts}}
	err := p.live.Get(ctx, client.ObjectKeyFromObject(known), known)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	exists, changed := !apierrors.IsNotFound(err), false
	if known.Data == nil {
		known.Data = map[string]string{}
	}
	for _, machine := range p.decisions {
		seen, unreadable := remote.ParseHostKeys(p.snapshot.Reports[machine.Address].HostKey.String())
		if unreadable != nil {
			continue
		}
		record, pins := known.Data[p.hostRecord(machine.Address)], p.access.Pins[machine.Address]
		// Only the task that holds a machine replaces its record, or two with different pins would take turns.
		accepted := remote.Trusts(pins, seen[0]) && (record == "" || machine.Mark.Holds() || machine.Finish != nil)
		if record != seen[0].String() && (accepted || (record == "" && len(pins) == 0)) {
			known.Data[p.hostRecord(machine.Address)], changed = seen[0].String(), true
		}
	}
	switch {
	case !changed:
		return known.Data, nil
	case exists:
		err = p.cached.Update(ctx, known)
	default:
		err = p.cached.Create(ctx, known)
	}
	if err != nil {
		return nil, fmt.Errorf("storing host keys in ConfigMap %s/%s: %w", known.Namespace, KnownHosts, err)
	}
	return known.Data, nil
}

func (p *pass) trustedKeys(knownHosts map[string]string, address string) ([]exchange.HostKey, error) {
	record := knownHosts[p.hostRecord(address)]
	if pins := p.access.Pins[address]; len(pins) > 0 || record == "" {
		return pins, nil
	}
	keys, err := remote.ParseHostKeys(record)
	if err != nil {
		return nil, conditions.Stall(v1beta1.ReasonHostKeyChanged, "Correct or remove %s in ConfigMap %s/%s: %v", p.hostRecord(address), p.CredentialNamespace, KnownHosts, err)
	}
	return keys, nil
}
