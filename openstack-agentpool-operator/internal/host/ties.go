package host

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/hypershift"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
)

// Holder is the AgentMachine that a host lives and goes with.
func Holder(host *v1alpha1.OpenStackAgent) *corev1.ObjectReference {
	return cmp.Or(host.Status.HolderRef, &host.Spec.AgentMachineRef)
}

// ties is how a host stands to Cluster API and Assisted Installer.
type ties struct {
	// agents match the VM, or once did.
	agents []*hypershift.Agent
	// takers hold one of those agents.
	takers []*hypershift.AgentMachine
	// holder has the name of the host's holder, and is nil if nothing has.
	holder *hypershift.AgentMachine
	// replaced says that it has only the name, and another UID.
	replaced bool
	// machine is the holder's, if it exists.
	machine  *hypershift.Machine
	wasBound bool
}

func (t ties) holderPresent() bool { return t.holder != nil && !t.replaced }

// agent is nil unless exactly one matches.
func (t ties) agent() *hypershift.Agent {
	if len(t.agents) != 1 {
		return nil
	}
	return t.agents[0]
}

func (t ties) leaving() bool {
	return t.holder.Deleting() || (t.machine != nil && t.machine.Deleting())
}

// released reports whether the holder is done with the Agent. The provider lets go of it
// while the AgentMachine still exists, and until then another could take it.
func (t ties) released() bool {
	return t.agent() != nil && !t.agent().Bound() && (t.leaving() || (t.wasBound && !t.holder.WantsHost()))
}

// restored reports whether the host has come from a backup, and has not found its AgentMachine since.
func (p *pass) restored() bool { return p.owner() != string(p.host.UID) && p.status.HolderRef == nil }

// observeTies reads the ties, and records the holder and its Machine in the status.
func (p *pass) observeTies(ctx context.Context, reader hypershift.Reader) (t ties, err error) {
	if err := p.API.Watch(ctx); err != nil {
		return t, err
	}
	if t.agents, err = p.findAgents(ctx, reader); err != nil {
		return t, err
	}
	for _, agent := range t.agents {
		takers, err := p.findTakers(ctx, reader, agent)
		if err != nil {
			return t, err
		}
		t.takers = append(t.takers, takers...)
		if agent.Bound() && p.status.BoundAt == nil {
			p.status.BoundAt = new(metav1.Now())
		}
	}
	if name := p.host.Annotations[v1alpha1.AnnotationAgent]; len(t.agents) == 0 && name != "" {
		// After a restore, an AgentMachine may hold an Agent whose object is missing.
		missing := &hypershift.Agent{}
		missing.Namespace, missing.Name = p.host.Namespace, name
		if t.takers, err = p.findTakers(ctx, reader, missing); err != nil {
			return t, err
		}
	}
	t.wasBound = p.status.BoundAt != nil
	recorded := Holder(p.host)
	if t.holder = p.chooseHolder(t); t.holder == nil {
		if t.holder, err = hypershift.Get[*hypershift.AgentMachine](ctx, reader, recorded.Namespace, recorded.Name); err != nil {
			return t, err
		}
		t.replaced = t.holder != nil && t.holder.UID != recorded.UID && !p.restored()
	}
	if t.holderPresent() {
		if t.holder.UID != recorded.UID {
			p.status.MachineRef = nil
		}
		p.status.HolderRef, p.status.MachineRef = t.holder.Ref(), cmp.Or(t.holder.MachineRef(), p.status.MachineRef)
	}
	t.machine, err = p.findMachine(ctx, reader)
	return t, err
}

// chooseHolder picks the pool's AgentMachine that really has the Agent, which need not be the one that it was made for.
// One that merely has the name in a stale label does not count.
func (p *pass) chooseHolder(t ties) (chosen *hypershift.AgentMachine) {
	agent := t.agent()
	for _, taker := range t.takers {
		if agent == nil || !p.inPool(taker) || (!agent.InCluster() && !taker.References(agent.Namespace, agent.Name)) {
			continue
		}
		if agent.Names(taker) {
			return taker
		}
		if chosen == nil || taker.UID == Holder(p.host).UID {
			chosen = taker
		}
	}
	return chosen
}

func (p *pass) inPool(m *hypershift.AgentMachine) bool {
	return m.Namespace == p.config.ControlPlaneNamespace && m.BelongsTo(p.host.Namespace, p.config.NodePoolRef.Name)
}

// findAgents goes by MAC address and serial number, and by the recorded name, since a restored Agent has no inventory.
func (p *pass) findAgents(ctx context.Context, reader hypershift.Reader) (agents []*hypershift.Agent, err error) {
	names := []string{p.host.Annotations[v1alpha1.AnnotationAgent]}
	if p.status.AgentRef != nil {
		names = append(names, p.status.AgentRef.Name)
	}
	for _, fingerprint := range hypershift.Fingerprints(p.status.MACAddress, p.status.ServerID) {
		matches, err := hypershift.List[*hypershift.Agent](ctx, p.API.Cached, client.InNamespace(p.host.Namespace), hypershift.Linked(fingerprint))
		if err != nil {
			return nil, err
		}
		for _, agent := range matches {
			names = append(names, agent.Name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name == "" {
			continue
		}
		agent, err := hypershift.Get[*hypershift.Agent](ctx, reader, p.host.Namespace, name)
		if err != nil {
			return nil, err
		}
		if agent != nil {
			agents = append(agents, agent)
		}
	}
	return agents, nil
}

func (p *pass) findTakers(ctx context.Context, reader hypershift.Reader, agent *hypershift.Agent) (takers []*hypershift.AgentMachine, err error) {
	for _, key := range []string{agent.Name, agent.HolderLabel()} {
		if key == "" {
			continue
		}
		linked, err := hypershift.List[*hypershift.AgentMachine](ctx, p.API.Cached, hypershift.Linked(key))
		if err != nil {
			return nil, err
		}
		takers = append(takers, linked...)
	}
	if reader == p.API.Live {
		for _, namespace := range slices.Compact([]string{p.config.ControlPlaneNamespace, cmp.Or(agent.HolderNamespace(), p.config.ControlPlaneNamespace)}) {
			fresh, err := hypershift.List[*hypershift.AgentMachine](ctx, reader, client.InNamespace(namespace))
			if err != nil {
				return nil, err
			}
			takers = append(slices.DeleteFunc(takers, func(m *hypershift.AgentMachine) bool { return m.Namespace == namespace }), fresh...)
		}
	}
	return slices.DeleteFunc(takers, func(m *hypershift.AgentMachine) bool { return !agent.HeldBy(m) }), nil
}

func (p *pass) findMachine(ctx context.Context, reader hypershift.Reader) (*hypershift.Machine, error) {
	holder, ref := Holder(p.host), p.status.MachineRef
	if ref == nil && holder.UID == p.host.Spec.AgentMachineRef.UID && !p.restored() {
		ref = p.host.Spec.MachineRef
	}
	if ref != nil {
		machine, err := hypershift.Get[*hypershift.Machine](ctx, reader, holder.Namespace, ref.Name)
		if machine != nil && ref.UID != "" && machine.UID != ref.UID {
			machine = nil
		}
		return machine, err
	}
	// No Machine owned the AgentMachine when it was last seen, but one may have since.
	machines, err := hypershift.List[*hypershift.Machine](ctx, reader, client.InNamespace(holder.Namespace))
	if i := slices.IndexFunc(machines, func(m *hypershift.Machine) bool { return m.Spec.InfrastructureRef.Name == holder.Name }); i >= 0 {
		return machines[i], nil
	}
	return nil, err
}

// awaitRestore holds a restored host back: its AgentMachine and Agent may be missing only because they come later.
func (p *pass) awaitRestore() error {
	if until := p.host.CreationTimestamp.Add(p.Pace.Restore); p.restored() && time.Now().Before(until) {
		return conditions.Waiting(v1alpha1.ReasonAwaitingRestore, "This host was restored; AgentMachine %s has until %s to be restored too",
			Holder(p.host).Name, until.UTC().Format(time.RFC3339))
	}
	return nil
}

// retire deletes a host whose AgentMachine a fresh read has not found.
func (p *pass) retire(ctx context.Context, t ties) error {
	if err := p.awaitRestore(); err != nil {
		return err
	}
	if (t.replaced || p.restored()) && slices.ContainsFunc(t.agents, (*hypershift.Agent).InCluster) {
		return stillBound(t.agents[0])
	}
	if err := operator.DeleteExactly(ctx, p.GetClient(), p.host); err != nil {
		return err
	}
	p.finished = true
	return conditions.Waiting(v1alpha1.PhaseDeleting, "AgentMachine %s is gone", Holder(p.host).Name)
}

func stillBound(agent *hypershift.Agent) error {
	return conditions.Waiting(v1alpha1.ReasonAgentStillBound, "Agent %s is still bound to a cluster; the VM stays until its spec.clusterDeploymentName is cleared", agent.Name)
}
