package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Application declares a YuniKorn application and its gang. A pod joins it with the label quintet.dev/application.
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=applications,shortName=app
// +kubebuilder:printcolumn:name="STATE",type=string,JSONPath=`.status.appstatus`
// +kubebuilder:printcolumn:name="QUEUE",type=string,JSONPath=`.status.queue`
// +kubebuilder:printcolumn:name="RUN",type=integer,JSONPath=`.status.run.number`
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="STATUS",type=string,JSONPath=`.status.message`
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="ID",type=string,JSONPath=`.status.appID`,priority=1
type Application struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ApplicationSpec   `json:"spec,omitempty"`
	Status ApplicationStatus `json:"status,omitempty"`
}

// ApplicationList is a list of Application objects.
// +kubebuilder:object:root=true
type ApplicationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Application `json:"items"`
}

// ApplicationSpec is what the members of the next run are given. An edit does not reach a live run.
type ApplicationSpec struct {
	// SchedulingPolicy says what happens when the gang does not fit in time.
	// +optional
	SchedulingPolicy SchedulingPolicy `json:"schedulingPolicy,omitzero"`

	// Queue is the queue to ask for, such as root.batch, in at most 63 characters.
	// The scheduler's placement rules decide; status.queue shows the result.
	// +optional
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9_-]{1,64}([.]{1}[a-zA-Z0-9_-]{1,64})*$`
	Queue string `json:"queue,omitempty"`

	// TaskGroups make up the gang: no member starts until there is room for all groups. Without any, pods start one by one.
	// +optional
	TaskGroups []TaskGroup `json:"taskGroups,omitempty"`
}

// PolicyType chooses between YuniKorn's two gang styles.
type PolicyType string

// The policy types. TryOnce is the Hard style, and the others are Soft.
const (
	TryOnce    PolicyType = "TryOnce"
	MaxRetry   PolicyType = "MaxRetry"
	TryReserve PolicyType = "TryReserve"
	TryPreempt PolicyType = "TryPreempt"
)

// SchedulingPolicy says what happens when the gang does not fit in time.
type SchedulingPolicy struct {
	// Type is TryOnce, which fails the run (Hard), or TryReserve, MaxRetry or TryPreempt, which go on without a gang (Soft, the default).
	// +optional
	Type PolicyType `json:"type,omitempty"`

	// Parameters are gangSchedulingStyle (Hard or Soft; it wins over type) and placeholderTimeoutInSeconds
	// or its alias timeout (900 by default). Other keys are reported as having no effect.
	// +optional
	Parameters map[string]string `json:"parameters,omitempty"`
}

// TaskGroup is a set of pods of one size.
type TaskGroup struct {
	// Name is what members give in the label quintet.dev/task-group. It becomes part of the placeholders' pod names.
	// +optional
	Name string `json:"name,omitempty"`

	// MinMember is how many pods to reserve room for, at least 1.
	// +optional
	MinMember int32 `json:"minMember,omitempty"`

	// MinResource is the room for one pod. It must cover all that a member requests, sidecars and overhead included.
	// +optional
	MinResource corev1.ResourceList `json:"minResource,omitempty"`

	// NodeSelector applies to the placeholders, and is merged into each member's.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Tolerations apply to the placeholders, and are added to each member's.
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// DecodeError says which number passed the schema but cannot be read. It is never stored.
	DecodeError string `json:"-"`
}

// State is an application's state, in YuniKorn's words.
type State string

// The states.
const (
	StateNew        State = "New"
	StateAccepted   State = "Accepted"
	StateResuming   State = "Resuming"
	StateRunning    State = "Running"
	StateCompleting State = "Completing"
	StateCompleted  State = "Completed"
	StateFailing    State = "Failing"
	StateFailed     State = "Failed"
	StateRejected   State = "Rejected"
)

// ApplicationStatus follows the scheduler.
type ApplicationStatus struct {
	// AppID is the application's id in YuniKorn.
	// +optional
	AppID string `json:"appID,omitempty"`

	// AppStatus is New, Accepted, Resuming, Running, Completing, Completed, Failing, Failed or Rejected.
	// +optional
	AppStatus State `json:"appstatus,omitempty"`

	// Message says what the application is doing or waiting for.
	// +optional
	Message string `json:"message,omitempty"`

	// LastUpdate is when this status last changed, in RFC 3339.
	// +optional
	LastUpdate string `json:"lastupdate,omitempty"`

	// Queue is where the scheduler placed the run.
	// +optional
	Queue string `json:"queue,omitempty"`

	// PendingResources is what the run has asked for and not been given.
	// +optional
	PendingResources corev1.ResourceList `json:"pendingResources,omitempty"`

	// TaskGroups is the progress of each group.
	// +optional
	// +listType=map
	// +listMapKey=name
	TaskGroups []TaskGroupStatus `json:"taskGroups,omitempty"`

	// HeldPods counts the members that wait behind the operator's scheduling gate.
	// +optional
	HeldPods int32 `json:"heldPods,omitempty"`

	// Run is the latest run.
	// +optional
	Run Run `json:"run,omitzero"`

	// Definition is what members are given now. It follows the spec whenever no run is live.
	// +optional
	Definition *Definition `json:"definition,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions follow kstatus, and add GangReserved, MembersValid, QueueHonored, SpecApplied and Synced.
	// +optional
	// +patchMergeKey=type
	// +patchStrategy=merge
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
}

// TaskGroupStatus is the progress of one group.
type TaskGroupStatus struct {
	// Name is the group's.
	Name string `json:"name"`
	// Wanted is its minMember.
	Wanted int32 `json:"wanted"`
	// Reserved counts the placeholders that hold room now.
	Reserved int32 `json:"reserved"`
	// Running counts the members that run. Placeholders are not members.
	Running int32 `json:"running"`
	// Unused counts the reservations of a placed gang that no member has taken.
	// +optional
	Unused int32 `json:"unused,omitempty"`
}

// Run is one life of the application in the scheduler, from its first pod to a final state.
type Run struct {
	// Number counts the runs from 1.
	// +optional
	Number int32 `json:"number,omitempty"`

	// PreviousEndedAt is when the run before this one ended.
	// +optional
	PreviousEndedAt *metav1.MicroTime `json:"previousEndedAt,omitempty"`

	// EndedAt is when this run ended.
	// +optional
	EndedAt *metav1.MicroTime `json:"endedAt,omitempty"`

	// Failure is the scheduler's reason for failing or rejecting the run.
	// +optional
	Failure string `json:"failure,omitempty"`

	// Fallback says why the run goes on without a gang: SoftFallback or PlaceholderCreateFailed.
	// +optional
	Fallback string `json:"fallback,omitempty"`

	// Retry is the value of the annotation quintet.dev/retry that has been acted on.
	// +optional
	Retry string `json:"retry,omitempty"`
}

// Definition is a valid spec, in the form that YuniKorn reads from pods.
type Definition struct {
	// Queue is the queue asked for.
	// +optional
	Queue string `json:"queue,omitempty"`

	// Policy is the value of the annotation yunikorn.apache.org/schedulingPolicyParameters.
	// +optional
	Policy string `json:"policy,omitempty"`

	// TaskGroups make up the gang.
	// +optional
	TaskGroups []TaskGroup `json:"taskGroups,omitempty"`
}
