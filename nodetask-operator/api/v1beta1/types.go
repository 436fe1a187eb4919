package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeTask joins machines to the cluster over SSH, once. Deleting it leaves their Nodes.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=nt
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Done",type=string,JSONPath=`.status.progress`
// +kubebuilder:printcolumn:name="Ready Nodes",type=integer,JSONPath=`.status.readyNodes`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.nodetaskStatus`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeTask struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NodeTaskSpec `json:"spec"`
	// +optional
	Status NodeTaskStatus `json:"status,omitzero"`
}

// NodeTaskList is a list of NodeTasks.
//
// +kubebuilder:object:root=true
type NodeTaskList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NodeTask `json:"items"`
}

// NodeTaskSpec has two forms. With targetMachines it adds machines and wipes none.
// With nodeNamesOverride alone it wipes each machine and joins it again.
//
// +kubebuilder:validation:XValidation:rule="size(self.?targetMachines.orValue([])) > 0 || size(self.?nodeNamesOverride.orValue({})) > 0",message="give targetMachines to add machines, or nodeNamesOverride to reinstall them"
// +kubebuilder:validation:XValidation:rule="size(self.?targetMachines.orValue([])) == 0 || (has(self.nodeNamePrefix) && size(self.nodeNamePrefix) <= 56 && self.nodeNamePrefix.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?[.])*[a-z0-9][-a-z0-9]*$'))",message="targetMachines needs a nodeNamePrefix of at most 56 lower-case letters, digits, dashes and dots"
// +kubebuilder:validation:XValidation:rule="has(self.targetMachines) == has(oldSelf.targetMachines) && has(self.nodeNamePrefix) == has(oldSelf.nodeNamePrefix) && has(self.nodeLabels) == has(oldSelf.nodeLabels) && has(self.nodeTaints) == has(oldSelf.nodeTaints)",message="targetMachines, nodeNamePrefix, nodeLabels and nodeTaints cannot be added or removed: make a new NodeTask"
type NodeTaskSpec struct {
	// NodeNamePrefix starts the names of added machines: <prefix>-<6 random characters>.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable"
	NodeNamePrefix string `json:"nodeNamePrefix,omitempty"`

	// TargetMachines are the IPv4 addresses of machines to add. A repeated one counts once.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=15
	// +kubebuilder:validation:items:Format=ipv4
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable"
	TargetMachines []string `json:"targetMachines,omitempty"`

	// NodeNamesOverride maps Node names to addresses. Without targetMachines, each of these machines is
	// WIPED and joined under that name. With targetMachines, the operator stores the names that it chose here.
	// +optional
	// +kubebuilder:validation:MaxProperties=1000
	// +kubebuilder:validation:XValidation:rule="size(oldSelf) == 0 || self == oldSelf",message="is immutable"
	// +kubebuilder:validation:XValidation:rule="self.all(name, size(name) <= 63 && name.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'))",message="each key is a Node name of at most 63 lower-case letters, digits, dashes and dots"
	NodeNamesOverride map[string]Address `json:"nodeNamesOverride,omitempty"`

	// ProxyNode names a Node that can reach the machines. The SSH connections start in a pod there.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable"
	ProxyNode string `json:"proxyNode"`

	// SSHCredential names a Secret in the operator's credential namespace, with the key sshkey
	// (and passphrase, if it is encrypted) or passwd. Sudo is given sudoPasswd, or else passwd.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable"
	SSHCredential string `json:"sshCredential"`

	// SSHPort is where the machines' SSH servers listen.
	// +optional
	// +kubebuilder:default=22
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable"
	SSHPort int32 `json:"sshPort,omitempty"`

	// SSHUser logs in; root if unset. Any other user needs sudo.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	SSHUser string `json:"sshUser,omitempty"`

	// Logins take the place of sshCredential and sshUser for some of the machines.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Logins []Login `json:"logins,omitempty"`

	// HostKeys pins SSH host keys by address, and is how a changed key is accepted.
	// For any other machine the first key is remembered.
	// +optional
	// +kubebuilder:validation:MaxProperties=1000
	HostKeys map[string]HostKeys `json:"hostKeys,omitempty"`

	// Parallelism is how many machines are installed or joined at once, and how many Nodes a reinstall takes out of service. It is 5 if unset.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=200
	Parallelism int32 `json:"parallelism,omitempty"`

	// APIServerEndpoint is the host:port at which the machines reach the API server, if not that in kube-public/cluster-info.
	// +optional
	// +kubebuilder:validation:MaxLength=260
	// +kubebuilder:validation:Pattern=`^([a-zA-Z0-9][-.a-zA-Z0-9]*|\[[0-9a-fA-F:]+\]):[0-9]{1,5}$`
	APIServerEndpoint string `json:"apiServerEndpoint,omitempty"`

	// IgnorePreflightErrors names checks of kubeadm's whose failure is only a warning.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	IgnorePreflightErrors []string `json:"ignorePreflightErrors,omitempty"`

	// NodeLabels are put on each Node before it counts as done.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable"
	NodeLabels map[string]LabelValue `json:"nodeLabels,omitempty"`

	// NodeTaints are on each Node from the moment that it registers.
	// +optional
	// +listType=map
	// +listMapKey=key
	// +listMapKey=effect
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable"
	NodeTaints []Taint `json:"nodeTaints,omitempty"`
}

// Login is how to log in to some machines.
type Login struct {
	// Machines are addresses that the task lists.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	Machines []Address `json:"machines"`
	// SSHCredential names a Secret like the task's own.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	SSHCredential string `json:"sshCredential"`
	// SSHUser logs in; root if unset.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	SSHUser string `json:"sshUser,omitempty"`
}

// Address is a machine's IPv4 address.
//
// +kubebuilder:validation:MaxLength=15
// +kubebuilder:validation:Format=ipv4
type Address string

// HostKeys has one key a line: a public key, a line of ssh-keyscan's, or a SHA256: fingerprint.
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=4096
type HostKeys string

// LabelValue is the value of a label or a taint.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^([a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?)?$`
type LabelValue string

// Taint is a taint for a Node.
type Taint struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Key string `json:"key"`
	// +optional
	Value LabelValue `json:"value,omitempty"`
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule;NoExecute
	Effect corev1.TaintEffect `json:"effect"`
}

// NodeTaskStatus says how far each machine is.
type NodeTaskStatus struct {
	// NodeStatus maps the Node names of machines that are still outstanding to their addresses.
	// +optional
	NodeStatus map[string]string `json:"nodeStatus,omitempty"`
	// NodeTaskStatus is creating while any machine is outstanding, and then ready for good.
	// +optional
	NodeTaskStatus Phase `json:"nodetaskStatus,omitempty"`
	// RunID is the value of the label app.superedge.io/node-label on this task's Nodes.
	// +optional
	RunID string `json:"runID,omitempty"`
	// Progress counts the machines that are done, such as 7/10.
	// +optional
	Progress string `json:"progress,omitempty"`
	// ReadyNodes counts the machines that are done and whose Node is Ready now.
	// +optional
	ReadyNodes int32 `json:"readyNodes"`
	// +optional
	// +listType=atomic
	Machines []MachineStatus `json:"machines,omitempty"`
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Phase is the state of a whole task.
//
// +kubebuilder:validation:Enum=creating;ready
type Phase string

// The phases.
const (
	PhaseCreating Phase = "creating"
	PhaseReady    Phase = "ready"
)

// MachineStatus is one machine's progress.
type MachineStatus struct {
	// Name is that of its Node.
	Name    string `json:"name"`
	Address string `json:"address"`
	// Step is what it is doing, or what it was doing when it failed.
	Step Step `json:"step"`
	// Attempts counts the tries, including the one under way.
	// +optional
	Attempts int32 `json:"attempts,omitempty"`
	// Reason classifies LastError.
	// +optional
	Reason string `json:"reason,omitempty"`
	// LastError says why it waits or last failed, with the end of the command's output.
	// +optional
	LastError string `json:"lastError,omitempty"`
	// NodeReady is true if it is done and its Node is Ready now.
	// +optional
	NodeReady bool `json:"nodeReady,omitempty"`
}

// Step is a stage of a machine's way into the cluster.
type Step string

// The steps, in order. Only a reinstall drains and resets.
const (
	StepPending     Step = "Pending"
	StepConnecting  Step = "Connecting"
	StepChecking    Step = "Checking"
	StepQueued      Step = "Queued"
	StepDraining    Step = "Draining"
	StepInstalling  Step = "Installing"
	StepResetting   Step = "Resetting"
	StepJoining     Step = "Joining"
	StepRegistering Step = "Registering"
	StepDone        Step = "Done"
)
