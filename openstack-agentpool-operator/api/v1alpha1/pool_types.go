package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// OpenStackAgentPool makes one VM for each AgentMachine of a NodePool that finds no Agent.
//
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=osap
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=`.status.desiredReplicas`
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type OpenStackAgentPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   OpenStackAgentPoolSpec   `json:"spec,omitempty"`
	Status OpenStackAgentPoolStatus `json:"status,omitempty"`
}

// OpenStackAgentPoolList is a list of pools.
//
// +kubebuilder:object:root=true
type OpenStackAgentPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OpenStackAgentPool `json:"items"`
}

// LocalObjectReference names an object in the pool's namespace.
type LocalObjectReference struct {
	// Name is the object's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`
}

// Policy says what becomes of something that is no longer needed.
//
// +kubebuilder:validation:Enum=Delete;Retain
type Policy string

// The policies.
const (
	PolicyDelete Policy = "Delete"
	PolicyRetain Policy = "Retain"
)

// OpenStackAgentPoolSpec says whose demand to follow, and what the VMs look like. An edit reaches only
// later hosts, except for the two policies and the Secret's name.
type OpenStackAgentPoolSpec struct {
	// HostedClusterRef names the HostedCluster that the NodePool belongs to.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="hostedClusterRef is immutable"
	HostedClusterRef LocalObjectReference `json:"hostedClusterRef"`

	// NodePoolRef names the NodePool whose AgentMachines get VMs.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="nodePoolRef is immutable"
	NodePoolRef LocalObjectReference `json:"nodePoolRef"`

	// InfraEnvRef names the InfraEnv whose discovery ISO the VMs boot.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="infraEnvRef is immutable"
	InfraEnvRef LocalObjectReference `json:"infraEnvRef"`

	// ControlPlaneNamespace holds the AgentMachines. It is usually <namespace>-<HostedCluster name>.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="controlPlaneNamespace is immutable"
	ControlPlaneNamespace string `json:"controlPlaneNamespace"`

	// OpenStack says where the VMs run.
	OpenStack OpenStackPlacementSpec `json:"openstack"`

	// Template describes their disks.
	Template OpenStackTemplateSpec `json:"template"`

	// Agent says how their Agents are prepared.
	Agent AgentBindingSpec `json:"agent"`

	// CleanupPolicy Retain leaves a host's server, volumes, port, image and Agent in place when the host goes.
	// +kubebuilder:default=Delete
	CleanupPolicy Policy `json:"cleanupPolicy,omitempty"`

	// DiscoveryTimeoutSeconds is how long a volume, a server or an Agent may take before the host reports it. Nothing is deleted then.
	// +kubebuilder:default=1800
	// +kubebuilder:validation:Minimum=60
	DiscoveryTimeoutSeconds int32 `json:"discoveryTimeoutSeconds,omitempty"`
}

// OpenStackPlacementSpec selects a project, a region, a network and a flavor.
//
// +kubebuilder:validation:XValidation:rule="!has(self.dhcpEnabled) || has(self.subnetID)",message="dhcpEnabled requires subnetID"
// +kubebuilder:validation:XValidation:rule="has(self.networkID) != has(self.networkName)",message="set exactly one of networkID or networkName"
// +kubebuilder:validation:XValidation:rule="has(self.flavorID) != has(self.flavorName)",message="set exactly one of flavorID or flavorName"
// +kubebuilder:validation:XValidation:rule="!has(self.portSecurityEnabled) || self.portSecurityEnabled || !has(self.securityGroupIDs) || size(self.securityGroupIDs) == 0",message="security groups require port security"
type OpenStackPlacementSpec struct {
	// CredentialsSecretRef names the Secret with an application credential. Nothing else is used to log in.
	CredentialsSecretRef LocalObjectReference `json:"credentialsSecretRef"`

	// Region selects the public endpoints from the catalog.
	// +kubebuilder:validation:MinLength=1
	Region string `json:"region"`

	// AvailabilityZone is the servers' zone.
	AvailabilityZone string `json:"availabilityZone,omitempty"`

	// NetworkID selects the ports' network.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	NetworkID string `json:"networkID,omitempty"`

	// NetworkName selects it by a name that only one visible network has.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	NetworkName string `json:"networkName,omitempty"`

	// SubnetID is the subnet that addresses come from.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	SubnetID string `json:"subnetID,omitempty"`

	// DHCPEnabled is the DHCP setting that the subnet must have. It is checked, never changed.
	DHCPEnabled *bool `json:"dhcpEnabled,omitempty"`

	// FlavorID selects the servers' flavor.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	FlavorID string `json:"flavorID,omitempty"`

	// FlavorName selects it by name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	FlavorName string `json:"flavorName,omitempty"`

	// PortSecurityEnabled turns Neutron's filtering on for the ports.
	// +kubebuilder:default=true
	PortSecurityEnabled *bool `json:"portSecurityEnabled,omitempty"`

	// SecurityGroupIDs are the ports' groups. Left out, a port has none, not the project's default group.
	SecurityGroupIDs []string `json:"securityGroupIDs,omitempty"`

	// PortTags are put on each port.
	// +kubebuilder:validation:MaxItems=40
	PortTags []string `json:"portTags,omitempty"`

	// APITimeoutSeconds bounds each call to OpenStack but the ISO's upload.
	// +kubebuilder:default=60
	// +kubebuilder:validation:Minimum=5
	// +kubebuilder:validation:Maximum=600
	APITimeoutSeconds int32 `json:"apiTimeoutSeconds,omitempty"`
}

// OpenStackTemplateSpec describes a VM's two volumes.
type OpenStackTemplateSpec struct {
	// DiskGiB is the size of the OS volume. Assisted Installer normally wants 100 GB.
	// +kubebuilder:default=120
	// +kubebuilder:validation:Minimum=20
	// +kubebuilder:validation:Maximum=65536
	DiskGiB int32 `json:"diskGiB,omitempty"`

	// VolumeType is the OS volume's type.
	VolumeType string `json:"volumeType,omitempty"`

	// VolumeAvailabilityZone is the zone of both volumes.
	VolumeAvailabilityZone string `json:"volumeAvailabilityZone,omitempty"`

	// VolumeMetadata is put on both volumes.
	VolumeMetadata map[string]string `json:"volumeMetadata,omitempty"`

	// DiscoveryVolumeMinGiB is the least size of the volume that holds the ISO.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65536
	DiscoveryVolumeMinGiB int32 `json:"discoveryVolumeMinGiB,omitempty"`

	// DiscoveryVolumeType is that volume's type.
	DiscoveryVolumeType string `json:"discoveryVolumeType,omitempty"`

	// OSDiskBus attaches the OS volume. With any bus but virtio, set installationDisk to /dev/sda.
	// +kubebuilder:default=virtio
	// +kubebuilder:validation:Enum=virtio;scsi;sata;ide
	OSDiskBus string `json:"osDiskBus,omitempty"`

	// DiscoveryDiskBus attaches the ISO as a CD. The q35 machine type has no IDE bus; use sata there.
	// +kubebuilder:default=ide
	// +kubebuilder:validation:Enum=ide;scsi;sata
	DiscoveryDiskBus string `json:"discoveryDiskBus,omitempty"`

	// InstallationDisk is the path at which the Agent must see the OS volume.
	// +kubebuilder:default=/dev/vda
	// +kubebuilder:validation:Pattern=`^/dev/[a-zA-Z0-9/_-]+$`
	InstallationDisk string `json:"installationDisk,omitempty"`

	// OSVolumePolicy Retain keeps the OS volume when the rest of a host is deleted.
	// +kubebuilder:default=Delete
	OSVolumePolicy Policy `json:"osVolumePolicy,omitempty"`
}

// AgentBindingSpec says what is written to a VM's Agent, so that the NodePool can take it.
type AgentBindingSpec struct {
	// Labels must satisfy the NodePool's agentLabelSelector.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=32
	Labels map[string]string `json:"labels"`

	// Role is the Agent's role: worker, master, arbiter, bootstrap or auto-assign.
	// +kubebuilder:default=worker
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?$`
	Role string `json:"role,omitempty"`

	// Approve false leaves approval to someone else.
	// +kubebuilder:default=true
	Approve *bool `json:"approve,omitempty"`
}

// OpenStackAgentPoolStatus compares demand with supply. The counts never create or delete anything.
type OpenStackAgentPoolStatus struct {
	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// DesiredReplicas counts the NodePool's AgentMachines that are not being deleted.
	// +optional
	DesiredReplicas int32 `json:"desiredReplicas"`

	// ReadyReplicas counts the Ready hosts.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// Conditions follow kstatus: Ready, and Reconciling or Stalled while it is false.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
