package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// NodeSet is a group of like Slurm workers, one slurmd pod each.
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:resource:path=nodesets,shortName=nodesets;nss;slurmd
// +kubebuilder:printcolumn:name="DESIRED",type=integer,JSONPath=`.status.desired`
// +kubebuilder:printcolumn:name="REPLICAS",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="UPDATED",type=integer,JSONPath=`.status.updatedReplicas`
// +kubebuilder:printcolumn:name="READY",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="IDLE",type=integer,JSONPath=`.status.slurmIdle`,priority=1
// +kubebuilder:printcolumn:name="ALLOCATED",type=integer,JSONPath=`.status.slurmAllocated`,priority=1
// +kubebuilder:printcolumn:name="DOWN",type=integer,JSONPath=`.status.slurmDown`,priority=1
// +kubebuilder:printcolumn:name="DRAIN",type=integer,JSONPath=`.status.slurmDrain`,priority=1
// +kubebuilder:printcolumn:name="STATUS",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   NodeSetSpec   `json:"spec,omitempty"`
	Status NodeSetStatus `json:"status,omitempty"`
}

// NodeSetList is a list of NodeSet objects.
// +kubebuilder:object:root=true
type NodeSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NodeSet `json:"items"`
}

// NodeSetSpec describes the workers.
// +kubebuilder:validation:XValidation:rule="!has(self.autoscaling) || !has(self.scalingMode) || self.scalingMode != 'DaemonSet'",message="autoscaling needs scalingMode StatefulSet"
type NodeSetSpec struct {
	// ControllerRef names the Controller of the cluster to be part of.
	// +required
	// +kubebuilder:validation:XValidation:rule="has(self.name) && size(self.name) > 0",message="controllerRef.name must not be empty"
	// +kubebuilder:validation:XValidation:rule="!has(oldSelf.name) || (has(self.name) && self.name == oldSelf.name)",message="controllerRef.name cannot be changed"
	// +kubebuilder:validation:XValidation:rule="(has(self.__namespace__) ? self.__namespace__ : '') == (has(oldSelf.__namespace__) ? oldSelf.__namespace__ : '')",message="controllerRef.namespace cannot be changed"
	ControllerRef ObjectReference `json:"controllerRef"`

	// Replicas is the number of workers in StatefulSet mode, unless autoscaling is set.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65536
	Replicas *int32 `json:"replicas,omitempty"`

	// ScalingMode is StatefulSet for a number of workers, or DaemonSet for one on each matching Node.
	// +optional
	// +kubebuilder:validation:Enum=DaemonSet;StatefulSet
	// +kubebuilder:default=StatefulSet
	ScalingMode ScalingModeType `json:"scalingMode,omitempty"`

	// Slurmd adjusts the main container. Its limits become the node's CPUs, memory and GPUs.
	// +optional
	Slurmd ContainerWrapper `json:"slurmd,omitempty"`

	// Ssh lets users log in to workers on which they have a job.
	// +optional
	Ssh NodeSetSsh `json:"ssh,omitzero"`

	// LogFile adjusts the sidecar that prints slurmd's log.
	// +optional
	LogFile ContainerWrapper `json:"logfile,omitzero"`

	// Template adjusts the pods.
	// +optional
	Template PodTemplate `json:"template,omitempty"`

	// ExtraConf holds node parameters for slurmd's --conf, as Key=Value separated by spaces.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	// +kubebuilder:validation:XValidation:rule="self.matches('^[[:space:]]*([A-Za-z]+=[^[:space:]]*[[:space:]]*)*$')",message="extraConf must be Key=Value items separated by spaces"
	ExtraConf string `json:"extraConf,omitzero"`

	// Partition gives these workers a Slurm partition of their own.
	// +optional
	Partition NodeSetPartition `json:"partition,omitzero"`

	// VolumeClaimTemplates gives each worker its own claims. One replaces a volume of the same name.
	// +nullable
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	// +kubebuilder:validation:Schemaless
	VolumeClaimTemplates []corev1.PersistentVolumeClaim `json:"volumeClaimTemplates,omitempty"`

	// UpdateStrategy is how workers are replaced after a change.
	// +optional
	UpdateStrategy NodeSetUpdateStrategy `json:"updateStrategy,omitempty"`

	// RevisionHistoryLimit is how many ControllerRevisions to keep beyond those in use.
	// +optional
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	RevisionHistoryLimit int32 `json:"revisionHistoryLimit,omitempty"`

	// PersistentVolumeClaimRetentionPolicy says when the workers' claims are deleted.
	// +optional
	PersistentVolumeClaimRetentionPolicy NodeSetPersistentVolumeClaimRetentionPolicy `json:"persistentVolumeClaimRetentionPolicy,omitempty"`

	// MinReadySeconds is how long a pod must be ready before it counts as available.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MinReadySeconds int32 `json:"minReadySeconds,omitempty"`

	// OrdinalPadding is the least number of digits in an ordinal, in StatefulSet mode.
	// +optional
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=32
	OrdinalPadding uint `json:"ordinalPadding,omitempty"`

	// TaintKubeNodes keeps other pods off the workers' Nodes with a NoExecute taint.
	// The operator must run with --allow-taint-kube-nodes.
	// +optional
	// +kubebuilder:default=false
	TaintKubeNodes bool `json:"taintKubeNodes,omitempty"`

	// WorkloadDisruptionProtection blocks a worker's eviction until Slurm has drained it.
	// +optional
	// +kubebuilder:default=true
	WorkloadDisruptionProtection *bool `json:"workloadDisruptionProtection,omitempty"`

	// DrainDeadlineSeconds bounds the wait for a worker's jobs before its pod is removed.
	// Jobs still running then are killed. Without it, the wait has no limit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	DrainDeadlineSeconds *int32 `json:"drainDeadlineSeconds,omitempty"`

	// Autoscaling has the number of workers follow Slurm's queue, in place of replicas.
	// +optional
	Autoscaling *NodeSetAutoscaling `json:"autoscaling,omitempty"`

	// DecodeError says why volumeClaimTemplates is not a list of claims. It is never stored.
	DecodeError string `json:"-"`
}

// NodeSetAutoscaling bounds the number of workers that follow the queue.
// +kubebuilder:validation:XValidation:rule="!has(self.minReplicas) || self.minReplicas <= self.maxReplicas",message="minReplicas must not be above maxReplicas"
type NodeSetAutoscaling struct {
	// MinReplicas is how many workers stay without any job.
	// +optional
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	MinReplicas int32 `json:"minReplicas,omitempty"`

	// MaxReplicas is the most workers, and so the largest job that Slurm accepts for them.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16384
	MaxReplicas int32 `json:"maxReplicas"`

	// IdleTimeout is how long a worker stays after its last job, such as 90s or 1h.
	// +optional
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')",message="idleTimeout must be a duration of at least 1s, in units of s, m and h"
	IdleTimeout *metav1.Duration `json:"idleTimeout,omitempty"`
}

// NodeSetAutoscalingStatus reports the autoscaler's decision.
type NodeSetAutoscalingStatus struct {
	// Replicas is the number of workers decided on.
	Replicas int32 `json:"replicas"`

	// Message says why that number last changed, and for which jobs.
	// +optional
	Message string `json:"message,omitempty"`

	// Frozen is true while the NodeSet can make no pods, so that others of its partitions grow instead.
	// +optional
	Frozen bool `json:"frozen,omitempty"`

	// WorkerCPUs is what a worker last offered Slurm, which sizes the set while it has none.
	// +optional
	WorkerCPUs int64 `json:"workerCPUs,omitempty"`

	// WorkerMemoryMiB is the same for memory.
	// +optional
	WorkerMemoryMiB int64 `json:"workerMemoryMiB,omitempty"`

	// WorkerRevision is the nodeSetHash of that worker. The two figures hold only for it.
	// +optional
	WorkerRevision string `json:"workerRevision,omitempty"`
}

// ScalingModeType says what decides the number of workers.
type ScalingModeType string

// The scaling modes.
const (
	ScalingModeStatefulSet ScalingModeType = "StatefulSet"
	ScalingModeDaemonSet   ScalingModeType = "DaemonSet"
)

// NodeSetSsh describes SSH access to workers.
// +kubebuilder:validation:XValidation:rule="!self.enabled || size(self.sssdConfRef.name) > 0",message="sssdConfRef.name is required when ssh is enabled"
type NodeSetSsh struct {
	// Enabled opens port 22 on each worker.
	// +kubebuilder:default=false
	Enabled bool `json:"enabled"`

	// ExtraSshdConfig is sshd_config text that overrides the operator's settings.
	// +optional
	// +kubebuilder:validation:MaxLength=262144
	ExtraSshdConfig string `json:"extraSshdConfig,omitzero"`

	// SssdConfRef holds sssd.conf, which connects the pods to a user directory.
	// +required
	SssdConfRef corev1.SecretKeySelector `json:"sssdConfRef,omitzero"`
}

// NodeSetPartition describes a NodeSet's own partition.
type NodeSetPartition struct {
	// Enabled puts the partition into slurm.conf.
	// +kubebuilder:default=false
	Enabled bool `json:"enabled"`

	// Config holds further parameters for its line, such as "Default=YES MaxTime=60".
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	// +kubebuilder:validation:Pattern=`^[^\r\n]*\s*$`
	Config string `json:"config,omitzero"`
}

// NodeSetUpdateStrategy describes how workers are replaced.
type NodeSetUpdateStrategy struct {
	// Type is RollingUpdate, or OnDelete to replace only pods that someone deletes.
	// +optional
	// +kubebuilder:validation:Enum=RollingUpdate;OnDelete
	// +kubebuilder:default=RollingUpdate
	Type NodeSetUpdateStrategyType `json:"type,omitempty"`

	// RollingUpdate sets the pace of that type.
	// +optional
	RollingUpdate RollingUpdateNodeSetStrategy `json:"rollingUpdate,omitempty"`
}

// NodeSetUpdateStrategyType names a way to replace workers.
type NodeSetUpdateStrategyType string

// The update strategies.
const (
	RollingUpdateNodeSetStrategyType NodeSetUpdateStrategyType = "RollingUpdate"
	OnDeleteNodeSetStrategyType      NodeSetUpdateStrategyType = "OnDelete"
)

// RollingUpdateNodeSetStrategy sets the pace of a rolling update.
type RollingUpdateNodeSetStrategy struct {
	// MaxUnavailable is how many workers may be draining, missing or unavailable at once:
	// a number, or a percentage of the desired workers, rounded up.
	// +optional
	// +kubebuilder:default="25%"
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self > 0 : self.matches('^0*[1-9][0-9]{0,5}%$')",message="maxUnavailable must be a number or a percentage above 0"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
}

// NodeSetPersistentVolumeClaimRetentionPolicy says when the workers' claims are deleted.
type NodeSetPersistentVolumeClaimRetentionPolicy struct {
	// WhenDeleted applies when the NodeSet is deleted.
	// +kubebuilder:validation:Enum=Retain;Delete
	// +kubebuilder:default=Retain
	WhenDeleted PersistentVolumeClaimRetentionPolicyType `json:"whenDeleted,omitempty"`

	// WhenScaled applies to workers removed by a scale-in, and never to those that an update replaces.
	// +kubebuilder:validation:Enum=Retain;Delete
	// +kubebuilder:default=Retain
	WhenScaled PersistentVolumeClaimRetentionPolicyType `json:"whenScaled,omitempty"`
}

// PersistentVolumeClaimRetentionPolicyType says whether a claim is kept.
type PersistentVolumeClaimRetentionPolicyType string

// The retention policies.
const (
	RetainPersistentVolumeClaimRetentionPolicyType PersistentVolumeClaimRetentionPolicyType = "Retain"
	DeletePersistentVolumeClaimRetentionPolicyType PersistentVolumeClaimRetentionPolicyType = "Delete"
)

// NodeSetStatus reports on the workers.
type NodeSetStatus struct {
	// Replicas counts the pods that have not ended.
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// UpdatedReplicas counts those of the newest revision.
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas,omitempty"`

	// ReadyReplicas counts those that are ready.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas,omitempty"`

	// AvailableReplicas counts those that have been ready for minReadySeconds.
	// +optional
	AvailableReplicas int32 `json:"availableReplicas,omitempty"`

	// UnavailableReplicas is how many available pods are lacking from the desired number.
	// +optional
	UnavailableReplicas int32 `json:"unavailableReplicas,omitempty"`

	// Desired is the number of workers there should be.
	// +optional
	Desired int32 `json:"desired,omitempty"`

	// SlurmIdle counts the workers that Slurm calls IDLE.
	// +optional
	SlurmIdle int32 `json:"slurmIdle,omitempty"`

	// SlurmAllocated counts those that it calls ALLOCATED or MIXED.
	// +optional
	SlurmAllocated int32 `json:"slurmAllocated,omitempty"`

	// SlurmDown counts those that it calls DOWN.
	// +optional
	SlurmDown int32 `json:"slurmDown,omitempty"`

	// SlurmDrain counts those with the DRAIN flag, which are in another count too.
	// +optional
	SlurmDrain int32 `json:"slurmDrain,omitempty"`

	// Autoscaling is present while spec.autoscaling is.
	// +optional
	Autoscaling *NodeSetAutoscalingStatus `json:"autoscaling,omitempty"`

	// NodeSetHash is the controller-revision-hash label of the newest revision.
	NodeSetHash string `json:"nodeSetHash"`

	// CollisionCount is mixed into that hash after two revisions had the same one.
	// +optional
	CollisionCount *int32 `json:"collisionCount,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions follow kstatus: Ready, and Reconciling or Stalled while it is false.
	// +optional
	// +patchMergeKey=type
	// +patchStrategy=merge
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`

	// Selector selects the pods, for the scale subresource.
	Selector string `json:"selector"`
}
