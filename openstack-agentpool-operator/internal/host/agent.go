package host

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/hypershift"
	"quintet.dev/shared/conditions"
)

// minSerialLength is what virtio keeps of a volume's ID.
const minSerialLength = 20

// prepareAgent makes the VM's Agent fit for the provider to take, and says how far it has come.
func (p *pass) prepareAgent(ctx context.Context, t ties) error {
	agent, err := p.identify(t)
	if err != nil {
		return err
	}
	// The name is stored before the Agent can be taken, so that cleanup always knows whom to ask.
	if err := p.annotate(ctx, v1alpha1.AnnotationAgent, agent.Name); err != nil {
		return err
	}
	p.status.AgentRef = agent.Ref()
	switch {
	case agent.Bound():
		return judgeBound(agent, t.holder)
	case t.released():
		return conditions.Waiting(v1alpha1.ReasonAgentReleased, "Agent %s is released; the VM stays until AgentMachine %s and its Machine are gone", agent.Name, t.holder.Name)
	case t.holder.Paused():
		return pausedByClusterAPI(t.holder)
	}
	if err := p.configure(ctx, agent, t.holder); err != nil {
		return err
	}
	validated := agent.Status.Conditions.Get("Validated")
	switch {
	case t.holder.AgentName() != "" && t.holder.AgentName() != agent.Name:
		return spare(t.holder)
	case validated.Status == "False":
		return conditions.Waiting(v1alpha1.ReasonAgentValidationFailed, "The provider will not take Agent %s: %s", agent.Name, validated.Message)
	case agent.Status.Conditions.Get("Connected").Status == "False":
		return conditions.Waiting(v1alpha1.ReasonAgentValidationFailed, "The provider will not take Agent %s, which has lost its connection", agent.Name)
	case !p.approves() && !agent.Spec.Approved:
		return conditions.Waiting(v1alpha1.PhaseWaitingForAgent, "Agent %s waits for someone to approve it", agent.Name)
	}
	return conditions.Waiting(v1alpha1.PhaseWaitingForAgent, "Agent %s waits for AgentMachine %s to take it", agent.Name, t.holder.Name)
}

func (p *pass) approves() bool { return p.config.Agent.Approve == nil || *p.config.Agent.Approve }

func (p *pass) identify(t ties) (*hypershift.Agent, error) {
	if len(t.agents) == 0 {
		return nil, p.timed(conditions.Waiting(v1alpha1.PhaseWaitingForDiscovery, "Server %s runs, but no Agent has its MAC address %s", p.status.ServerID, p.status.MACAddress))
	}
	if len(t.agents) > 1 {
		reason := v1alpha1.ReasonAmbiguousAgentIdentity
		if slices.ContainsFunc(t.agents, func(agent *hypershift.Agent) bool { return !p.matches(agent) }) {
			reason = v1alpha1.ReasonAgentIdentityChanged
		}
		return nil, conditions.Stall(reason, "Agents %s and %s both stand for server %s; delete the stale one", t.agents[0].Name, t.agents[1].Name, p.status.ServerID)
	}
	agent := t.agents[0]
	switch {
	case agent.Deleting():
		return nil, conditions.Stall(v1alpha1.ReasonAgentIdentityConflict, "Agent %s is being deleted", agent.Name)
	case !agent.From(p.config.InfraEnvRef.Name):
		return nil, conditions.Stall(v1alpha1.ReasonAgentIdentityConflict, "Agent %s matches the VM, but does not come from InfraEnv %s", agent.Name, p.config.InfraEnvRef.Name)
	case len(agent.Fingerprints()) > 0 && !p.matches(agent):
		return nil, conditions.Stall(v1alpha1.ReasonAgentIdentityChanged, "Agent %s no longer has the MAC address or serial number of server %s", agent.Name, p.status.ServerID)
	}
	return agent, nil
}

func (p *pass) matches(agent *hypershift.Agent) bool {
	ours := hypershift.Fingerprints(p.status.MACAddress, p.status.ServerID)
	return slices.ContainsFunc(agent.Fingerprints(), func(fingerprint string) bool { return slices.Contains(ours, fingerprint) })
}

func judgeBound(agent *hypershift.Agent, holder *hypershift.AgentMachine) error {
	installed := agent.Status.Conditions.Get("Installed")
	switch {
	case !agent.HeldBy(holder):
		return conditions.Stall(v1alpha1.ReasonAgentBindingConflict, "Agent %s is bound, but to no AgentMachine of this NodePool; the VM stays while it is", agent.Name)
	case installed.Status == "True":
		return conditions.Done(v1alpha1.PhaseReady, "Agent %s is installed for AgentMachine %s", agent.Name, holder.Name)
	case installed.Reason == "InstallationFailed":
		return conditions.Stall(v1alpha1.ReasonAgentInstallationFailed, "Agent %s failed to install, and its conditions say why; %s", agent.Name, replaceHint)
	}
	return conditions.Waiting(v1alpha1.PhaseWaitingForInstallation, "Agent %s is being installed for AgentMachine %s", agent.Name, holder.Name)
}

// AgentLabels are those that all of a pool's Agents get.
func AgentLabels(spec v1alpha1.AgentBindingSpec) labels.Set {
	return labels.Merge(spec.Labels, labels.Set{hypershift.LabelRole: spec.Role})
}

func (p *pass) configure(ctx context.Context, agent *hypershift.Agent, holder *hypershift.AgentMachine) error {
	pin := hypershift.LabelValue(holder.Name)
	if other := agent.Labels[v1alpha1.LabelAgentMachine]; other != "" && other != pin && other != hypershift.LabelValue(p.host.Spec.AgentMachineRef.Name) {
		return conditions.Stall(v1alpha1.ReasonAgentClaimConflict, "Agent %s is labelled for AgentMachine %s; remove its label %s", agent.Name, other, v1alpha1.LabelAgentMachine)
	}
	diskID, err := installationDisk(agent, p.config.Template.InstallationDisk, p.status.OSVolumeID)
	if err != nil {
		return err
	}
	wanted := labels.Merge(AgentLabels(p.config.Agent), labels.Set{v1alpha1.LabelAgentMachine: pin})
	settings := hypershift.AgentSettings{
		Approved: agent.Spec.Approved || p.approves(), Role: p.config.Agent.Role, Hostname: hostname(p.host), InstallationDiskID: diskID,
	}
	if settings == agent.Spec.AgentSettings && maps.Equal(labels.Merge(agent.Labels, wanted), agent.Labels) {
		return nil
	}
	return p.API.Configure(ctx, agent, wanted, settings)
}

// Name is that of an AgentMachine's first host. A later one, for when another took the first one's Agent, adds -2, -3 and so on.
func Name(agentMachineUID string) string { return "osa-" + agentMachineUID }

// hostname repeats the suffix of a later host's name, since the first one's VM still runs under the plain name.
func hostname(host *v1alpha1.OpenStackAgent) string {
	suffix, generated := strings.CutPrefix(host.Name, Name(string(host.Spec.AgentMachineRef.UID)))
	if !generated {
		suffix = ""
	}
	return hypershift.LabelValue(strings.ReplaceAll(host.Spec.AgentMachineRef.Name+suffix, ".", "-"))
}

// installationDisk returns the ID of the disk at path, if it is beyond doubt the OS volume.
func installationDisk(agent *hypershift.Agent, path, volumeID string) (string, error) {
	disks := slices.DeleteFunc(slices.Clone(agent.Status.Inventory.Disks), func(disk hypershift.Disk) bool { return disk.Path != path })
	var fault string
	switch {
	case len(disks) != 1:
		fault = "is not in its inventory exactly once; with a bus other than virtio, installationDisk is usually /dev/sda"
	case strings.EqualFold(disks[0].DriveType, "ODD"):
		fault = "is an optical drive"
	case disks[0].ID == "" || !disks[0].Eligibility.Eligible:
		fault = "is not eligible for installation; check diskGiB"
	case disks[0].Serial == "" || (disks[0].Serial != volumeID && (len(disks[0].Serial) < minSerialLength || !strings.HasPrefix(volumeID, disks[0].Serial))):
		fault = "does not have the serial number of OS volume " + volumeID
	default:
		return disks[0].ID, nil
	}
	return "", conditions.Stall(v1alpha1.ReasonInstallationDiskNotVerified, "Agent %s is not approved: disk %s %s", agent.Name, path, fault)
}
