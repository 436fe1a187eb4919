package v1alpha1

// Keys that users set.
const (
	// ApplicationLabel on a pod names the Application, in the pod's namespace, that it joins.
	ApplicationLabel = "quintet.dev/application"
	// TaskGroupLabel on a pod names its task group. It is optional if there is only one.
	TaskGroupLabel = "quintet.dev/task-group"
	// RetryAnnotation on an Application starts another run after a failed one, each time its value changes.
	RetryAnnotation = "quintet.dev/retry"
)

// Keys that the operator sets on pods.
const (
	// SchedulingGate holds a member until it can be given its settings.
	SchedulingGate = "quintet.dev/application"
	// HeldAnnotation says why a member is behind SchedulingGate.
	HeldAnnotation = "quintet.dev/held"
	// DefinitionAnnotation is a hash of the Definition that a member was given.
	DefinitionAnnotation = "quintet.dev/definition"
	// RunAnnotation is the Application's UID and the number of the run that a member was let into.
	RunAnnotation = "quintet.dev/run"
)

// Condition types beside Ready, Reconciling and Stalled.
const (
	// GangReserved is true once the scheduler has found room for the whole gang.
	GangReserved = "GangReserved"
	// MembersValid is false while an unfinished pod with ApplicationLabel cannot take its place in the gang.
	MembersValid = "MembersValid"
	// QueueHonored is false if the scheduler chose another queue than the one asked for.
	QueueHonored = "QueueHonored"
	// SpecApplied is false if a part of the spec has no effect, or none yet.
	SpecApplied = "SpecApplied"
	// Synced is false while the status is stale.
	Synced = "Synced"
)

// Reasons of conditions. A state that needs no explanation is its own reason, such as Running.
const (
	ReasonAwaitingPods            = "AwaitingPods"
	ReasonSubmitting              = "Submitting"
	ReasonNoPlaceholderPlaced     = "NoPlaceholderPlaced"
	ReasonReserving               = "Reserving"
	ReasonReserved                = "Reserved"
	ReasonWithdrawn               = "Withdrawn"
	ReasonReservationTimeout      = "ResourceReservationTimeout"
	ReasonSoftFallback            = "SoftFallback"
	ReasonPlaceholderCreateFailed = "PlaceholderCreateFailed"

	ReasonValid                = "Valid"
	ReasonUnknownTaskGroup     = "UnknownTaskGroup"
	ReasonNodeSelectorConflict = "NodeSelectorConflict"
	ReasonMemberTooLarge       = "MemberTooLarge"
	ReasonMissedAdmission      = "MissedAdmission"
	ReasonOtherDefinition      = "OtherDefinition"

	ReasonAsRequested     = "AsRequested"
	ReasonPlacedElsewhere = "PlacedElsewhere"

	ReasonApplied     = "Applied"
	ReasonEditPending = "EditPending"
	ReasonNoEffect    = "NoEffect"
	ReasonRunEnding   = "RunEnding"

	ReasonCurrent              = "Current"
	ReasonSchedulerUnreachable = "SchedulerUnreachable"
	ReasonRunForgotten         = "RunForgotten"
)
