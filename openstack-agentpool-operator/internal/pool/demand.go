package pool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/host"
	"quintet.dev/openstack-agentpool-operator/internal/hypershift"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
)

const (
	poolKind    = "OpenStackAgentPool"
	claimPrefix = poolKind + "/"
)

// supply is the hosts of a namespace, by their holders' namespaces and names.
type supply map[client.ObjectKey][]*v1alpha1.OpenStackAgent

func newSupply(hosts []v1alpha1.OpenStackAgent) supply {
	s := supply{}
	for i := range hosts {
		holder := host.Holder(&hosts[i])
		key := client.ObjectKey{Namespace: holder.Namespace, Name: holder.Name}
		s[key] = append(s[key], &hosts[i])
	}
	return s
}

// serves goes by name as well as UID, since a restore changes UIDs. A host
// that belongs to an earlier AgentMachine of that name will see so and delete itself.
func (s supply) serves(m *hypershift.AgentMachine) bool {
	return slices.ContainsFunc(s[client.ObjectKey{Namespace: m.Namespace, Name: m.Name}], func(h *v1alpha1.OpenStackAgent) bool {
		return host.Holder(h).UID == m.UID || h.DeletionTimestamp == nil
	})
}

func (r *Reconciler) meetDemand(ctx context.Context, pool *v1alpha1.OpenStackAgentPool, machines []*hypershift.AgentMachine, hosts []v1alpha1.OpenStackAgent) error {
	if err := r.preflight(ctx, pool); err != nil {
		return err
	}
	claim, cached := claimPrefix+string(pool.UID), newSupply(hosts)
	pending := slices.DeleteFunc(slices.Clone(machines), func(m *hypershift.AgentMachine) bool {
		return !m.WantsHost() || m.Paused() || (cached.serves(m) && m.Pinned() && m.Annotations[v1alpha1.AnnotationDemandOwner] == claim)
	})
	if len(pending) == 0 {
		return nil
	}
	// A VM is costly, so neither a host nor a rival may be overlooked for being new.
	var pools v1alpha1.OpenStackAgentPoolList
	if err := r.GetAPIReader().List(ctx, &pools, client.InNamespace(pool.Namespace)); err != nil {
		return err
	}
	if !slices.ContainsFunc(pools.Items, func(p v1alpha1.OpenStackAgentPool) bool { return p.UID == pool.UID && p.DeletionTimestamp == nil }) {
		return nil
	}
	if err := checkRivals(pool, pools.Items); err != nil {
		return err
	}
	hosts, err := listHosts(ctx, r.GetAPIReader(), pool.Namespace)
	if err != nil {
		return err
	}
	fresh := newSupply(hosts)
	var faults []error
	for _, m := range pending {
		err := checkClaim(m, claim, pools.Items)
		if err == nil {
			// The patch fails for an old copy, so it also confirms the demand.
			err = r.API.Claim(ctx, m, claim)
		}
		if err == nil && !fresh.serves(m) {
			err = r.GetClient().Create(ctx, newHost(pool, m, hosts))
		}
		faults = append(faults, client.IgnoreNotFound(err))
	}
	return errors.Join(faults...)
}

// checkClaim lets a pool take over the claim of one that no longer exists.
func checkClaim(m *hypershift.AgentMachine, claim string, pools []v1alpha1.OpenStackAgentPool) error {
	present := m.Annotations[v1alpha1.AnnotationDemandOwner]
	uid, ofOurKind := strings.CutPrefix(present, claimPrefix)
	if present == "" || present == claim || (ofOurKind && !slices.ContainsFunc(pools, func(p v1alpha1.OpenStackAgentPool) bool { return string(p.UID) == uid })) {
		return nil
	}
	return conditions.Stall(v1alpha1.ReasonDemandConflict, "AgentMachine %s is claimed by %s; remove that pool, or the annotation %s", m.Name, present, v1alpha1.AnnotationDemandOwner)
}

func newHost(pool *v1alpha1.OpenStackAgentPool, m *hypershift.AgentMachine, existing []v1alpha1.OpenStackAgent) *v1alpha1.OpenStackAgent {
	name := host.Name(string(m.UID))
	for n := 2; slices.ContainsFunc(existing, func(h v1alpha1.OpenStackAgent) bool { return h.Name == name }); n++ {
		name = fmt.Sprintf("%s-%d", host.Name(string(m.UID)), n)
	}
	created := &v1alpha1.OpenStackAgent{
		ObjectMeta: metav1.ObjectMeta{Namespace: pool.Namespace, Name: name, Finalizers: []string{v1alpha1.Finalizer}},
		Spec: v1alpha1.OpenStackAgentSpec{
			PoolRef: v1alpha1.LocalObjectReference{Name: pool.Name}, PoolUID: pool.UID,
			AgentMachineRef: *m.Ref(), MachineRef: m.MachineRef(), Configuration: *pool.Spec.DeepCopy(),
		},
	}
	mark(pool, created)
	return created
}

// mark gives a host its labels and its owner, and reports whether it lacked any.
func mark(pool *v1alpha1.OpenStackAgentPool, h *v1alpha1.OpenStackAgent) bool {
	wanted := labels.Merge(h.Labels, labels.Set{
		v1alpha1.LabelPool: hypershift.LabelValue(pool.Name), v1alpha1.LabelAgentMachine: hypershift.LabelValue(h.Spec.AgentMachineRef.Name),
	})
	changed := !maps.Equal(wanted, h.Labels)
	h.Labels = wanted
	if owner := metav1.GetControllerOf(h); owner == nil || (owner.Kind == poolKind && owner.UID != pool.UID) {
		others := slices.DeleteFunc(h.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.Kind == poolKind })
		h.OwnerReferences, changed = append(others, *metav1.NewControllerRef(pool, v1alpha1.SchemeGroupVersion.WithKind(poolKind))), true
	}
	return changed
}

// adoptHosts takes in those that were made by hand or restored.
func (r *Reconciler) adoptHosts(ctx context.Context, pool *v1alpha1.OpenStackAgentPool, hosts []v1alpha1.OpenStackAgent) error {
	for _, h := range hosts {
		if marked := h.DeepCopy(); h.DeletionTimestamp == nil && mark(pool, marked) {
			if err := operator.Patch(ctx, r.GetClient(), &h, marked); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}
