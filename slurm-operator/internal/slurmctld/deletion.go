package slurmctld

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/store"
)

func keySecrets(controller *v1beta1.Controller) []string {
	names := []string{controller.Spec.SlurmKeyRef.Name}
	if ref := jwtKey(controller); ref != nil {
		names = append(names, ref.Name)
	}
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// holdKeys puts a finalizer on the key Secrets that ask for one, or takes it off. Draining needs
// the keys, and an uninstall deletes them together with the NodeSets.
func (p *pass) holdKeys(ctx context.Context, hold bool) error {
	for _, name := range keySecrets(p.controller) {
		key := client.ObjectKey{Namespace: p.controller.Namespace, Name: name}
		var secret corev1.Secret
		if err := p.Store.Get(ctx, key, &secret); err != nil {
			if client.IgnoreNotFound(err) != nil {
				return err
			}
			continue
		}
		if hold && (secret.Labels[v1beta1.LabelHoldWhileInUse] != "true" || secret.DeletionTimestamp != nil) {
			continue
		}
		if !hold {
			needed, err := p.othersNeed(ctx, key)
			if err != nil {
				return err
			}
			if needed {
				continue
			}
		}
		if err := operator.SetFinalizer(ctx, p.Store.Client, &secret, v1beta1.FinalizerInUse, hold); err != nil {
			return err
		}
	}
	return nil
}

// othersNeed ignores Controllers that are about to be released too, or two could each leave the key to the other.
func (p *pass) othersNeed(ctx context.Context, secret client.ObjectKey) (bool, error) {
	var users v1beta1.ControllerList
	if err := p.Store.Client.List(ctx, &users, store.DependingOn("Secret", secret)); err != nil {
		return false, err
	}
	for i := range users.Items {
		other := &users.Items[i]
		if other.UID == p.controller.UID || !slices.Contains(keySecrets(other), secret.Name) {
			continue
		}
		sets, err := member.NodeSets(ctx, p.Store.Client, other)
		if err != nil || other.DeletionTimestamp == nil || len(sets) > 0 {
			return true, err
		}
	}
	return false, nil
}

// releaseIfUnused lets a deleted Controller go once its last NodeSet has.
func (p *pass) releaseIfUnused(ctx context.Context) (released bool, err error) {
	if len(p.nodeSets) > 0 {
		return false, nil
	}
	// A NodeSet made a moment ago may not be in the cache, and its event will bring another pass.
	var live v1beta1.NodeSetList
	if err := p.Store.Live.List(ctx, &live, client.InNamespace(p.controller.Namespace)); err != nil {
		return false, err
	}
	for _, set := range live.Items {
		if set.Spec.ControllerRef.From(set.Namespace) == client.ObjectKeyFromObject(p.controller) {
			p.nodeSets = append(p.nodeSets, set)
			return false, nil
		}
	}
	if err := p.holdKeys(ctx, false); err != nil {
		return false, err
	}
	return true, operator.SetFinalizer(ctx, p.Store.Client, p.controller, v1beta1.FinalizerInUse, false)
}

func (p *pass) inUse() conditions.Verdict {
	var names []string
	for _, set := range p.nodeSets {
		names = append(names, set.Namespace+"/"+set.Name)
	}
	return conditions.Waiting(member.ReasonInUse, "Deletion waits until these NodeSets are deleted and drained: %s", conditions.Names(names, 5))
}
