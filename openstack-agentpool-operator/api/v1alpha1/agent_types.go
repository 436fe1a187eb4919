package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// OpenStackAgent is one host: a VM with its port and volumes, and the Agent that it registers.
//
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=osa
// +kubebuilder:printcolumn:name=Pool,type=string,JSONPath=`.spec.poolRef.name`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Holder,type=string,JSONPath=`.status.holderRef.name`
// +kubebuilder:printcolumn:name=Server,type=string,JSONPath=`.status.serverID`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type OpenStackAgent struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="spec is immutable"
	Spec   OpenStackAgentSpec   `json:"spec"`
	Status OpenStackAgentStatus `json:"status,omitempty"`
}

// OpenStackAgentList is a list of hosts.
//
// +kubebuilder:object:root=true
type OpenStackAgentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OpenStackAgent `json:"items"`
}

// OpenStackAgentSpec says for whom a host was made, and how.
type OpenStackAgentSpec struct {
	// PoolRef names its pool.
	PoolRef LocalObjectReference `json:"poolRef"`

	// PoolUID is the pool's UID when the host was made. It is a record: a restored pool finds its hosts by name.
	PoolUID types.UID `json:"poolUID"`

	// AgentMachineRef is the AgentMachine that it was made for.
	// +kubebuilder:validation:XValidation:rule="has(self.name) && has(self.__namespace__) && has(self.uid) && size(self.name) > 0 && size(self.__namespace__) > 0 && size(self.uid) > 0",message="agentMachineRef needs name, namespace and uid"
	AgentMachineRef corev1.ObjectReference `json:"agentMachineRef"`

	// MachineRef is the Machine that owned the AgentMachine then, if one did.
	MachineRef *corev1.ObjectReference `json:"machineRef,omitempty"`

	// Configuration is a copy of the pool's spec.
	Configuration OpenStackAgentPoolSpec `json:"configuration"`

	// FixedIPAddress is the port's address. Left out, Neutron picks one.
	// +kubebuilder:validation:MaxLength=45
	FixedIPAddress string `json:"fixedIPAddress,omitempty"`
}

// OpenStackAgentStatus records what exists for a host.
type OpenStackAgentStatus struct {
	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Phase is the step that the host is at. Failed is not final.
	Phase string `json:"phase,omitempty"`

	// ScopeHash identifies the Keystone, project and region that hold its resources.
	ScopeHash string `json:"scopeHash,omitempty"`

	// PendingCreate is the kind of resource whose creation was asked for, with no known outcome yet.
	PendingCreate string `json:"pendingCreate,omitempty"`

	// CreateRequestedAt is when a creation was last asked for.
	CreateRequestedAt *metav1.MicroTime `json:"createRequestedAt,omitempty"`

	// CreateRepeatedAt is when a creation of unknown outcome was repeated. While it is set, late twins are looked for.
	CreateRepeatedAt *metav1.MicroTime `json:"createRepeatedAt,omitempty"`

	// PortID is the Neutron port.
	PortID string `json:"portID,omitempty"`

	// MACAddress is the port's, by which the Agent is recognised.
	MACAddress string `json:"macAddress,omitempty"`

	// OSVolumeID is the volume that the system is installed on.
	OSVolumeID string `json:"osVolumeID,omitempty"`

	// DiscoveryVolumeID is the volume that holds the ISO.
	DiscoveryVolumeID string `json:"discoveryVolumeID,omitempty"`

	// ServerID is the Nova server.
	ServerID string `json:"serverID,omitempty"`

	// InstanceCreatedAt starts the wait for an Agent.
	InstanceCreatedAt *metav1.Time `json:"instanceCreatedAt,omitempty"`

	// AgentRef is the Agent that the VM registered.
	AgentRef *corev1.ObjectReference `json:"agentRef,omitempty"`

	// HolderRef is the AgentMachine that the host lives and goes with: the one that took its Agent, else the one that it was made for.
	HolderRef *corev1.ObjectReference `json:"holderRef,omitempty"`

	// MachineRef is the holder's Machine.
	MachineRef *corev1.ObjectReference `json:"machineRef,omitempty"`

	// BoundAt is when the Agent was first seen bound.
	BoundAt *metav1.Time `json:"boundAt,omitempty"`

	// CleanupStartedAt is when nothing needed the VM any longer.
	CleanupStartedAt *metav1.Time `json:"cleanupStartedAt,omitempty"`

	// ImageID is the Glance image with the ISO.
	ImageID string `json:"imageID,omitempty"`

	// ImageCacheName is the ConfigMap that counts the image's users.
	ImageCacheName string `json:"imageCacheName,omitempty"`

	// ISOSHA256 is the ISO's digest.
	ISOSHA256 string `json:"isoSHA256,omitempty"`

	// ISOSizeBytes is its size.
	ISOSizeBytes int64 `json:"isoSizeBytes,omitempty"`

	// InfraEnvUID is the InfraEnv that it came from.
	InfraEnvUID types.UID `json:"infraEnvUID,omitempty"`

	// Conditions follow kstatus: Ready, and Reconciling or Stalled while it is false.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
