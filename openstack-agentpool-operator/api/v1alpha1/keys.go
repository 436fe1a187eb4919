package v1alpha1

// Finalizer is on pools and hosts.
const Finalizer = "agent-forge.containeroo.ch/openstack"

// Labels.
const (
	// LabelPool on a host names its pool.
	LabelPool = "agent-forge.containeroo.ch/openstack-agent-pool"
	// LabelAgentMachine on a host and its Agent names the AgentMachine that they were made for.
	LabelAgentMachine = "agent-forge.containeroo.ch/agent-machine"
	// LabelImageCache marks the ConfigMaps that count an image's users.
	LabelImageCache = "agent-forge.containeroo.ch/openstack-image-cache"
)

// Annotations. Those on a host hold what must outlive a restore, which loses status and UIDs.
const (
	// AnnotationDemandOwner on an AgentMachine is a pool's claim: OpenStackAgentPool/<UID>.
	AnnotationDemandOwner = "agent-forge.containeroo.ch/demand-owner"
	// AnnotationOwnerID on a host is the mark on its cloud resources: the UID that it first had.
	AnnotationOwnerID = "quintet.dev/owner-id"
	// AnnotationCloudScope on a host is its scope hash, stored before anything is created.
	AnnotationCloudScope = "quintet.dev/cloud-scope"
	// AnnotationAgent on a host names its Agent.
	AnnotationAgent = "quintet.dev/agent"
)

// A host's phases. While nothing is wrong, the phase is also the reason of its Ready condition.
const (
	PhasePreparingDiscoveryImage  = "PreparingDiscoveryImage"
	PhaseRefreshingDiscoveryImage = "RefreshingDiscoveryImage"
	PhaseCreatingNetwork          = "CreatingNetwork"
	PhaseCreatingOSVolume         = "CreatingOSVolume"
	PhaseCreatingDiscoveryVolume  = "CreatingDiscoveryVolume"
	PhaseCreatingInstance         = "CreatingInstance"
	PhaseRecoveringResource       = "RecoveringResource"
	PhaseWaitingForDiscovery      = "WaitingForDiscovery"
	PhaseWaitingForAgent          = "WaitingForAgent"
	PhaseWaitingForInstallation   = "WaitingForInstallation"
	PhaseReady                    = "Ready"
	PhaseFailed                   = "Failed"
	PhaseDeleting                 = "Deleting"
)

// Reasons that concern a pool.
const (
	ReasonCapacityObserved      = "CapacityObserved"
	ReasonDemandConflict        = "DemandConflict"
	ReasonDependencyMissing     = "DependencyMissing"
	ReasonHostedClusterMismatch = "HostedClusterMismatch"
	ReasonAgentLabelsMismatch   = "AgentLabelsMismatch"
	ReasonInfraEnvUnsuitable    = "InfraEnvUnsuitable"
	ReasonReconcileFailed       = "ReconcileFailed"
)

// Reasons that concern the credentials.
const (
	ReasonCredentialsUnavailable   = "CredentialsUnavailable"
	ReasonMissingCredentialKey     = "MissingCredentialKey"
	ReasonInvalidAuthenticationURL = "InvalidAuthenticationURL"
	ReasonInvalidCACertificate     = "InvalidCACertificate"
	ReasonInvalidHTTPPolicy        = "InvalidHTTPPolicy"
	ReasonHTTPSRequired            = "HTTPSRequired"
	ReasonProjectScopeMismatch     = "ProjectScopeMismatch"
	ReasonCloudScopeChanged        = "CloudScopeChanged"
)

// Reasons that concern the cloud.
const (
	ReasonNetworkNotUnique             = "NetworkNotUnique"
	ReasonFlavorNotUnique              = "FlavorNotUnique"
	ReasonSubnetDHCPMismatch           = "SubnetDHCPMismatch"
	ReasonConfigurationRejected        = "ConfigurationRejected"
	ReasonQuotaExceeded                = "QuotaExceeded"
	ReasonRateLimited                  = "RateLimited"
	ReasonOpenStackRequestFailed       = "OpenStackRequestFailed"
	ReasonCreateOutcomeUnknown         = "CreateOutcomeUnknown"
	ReasonInfrastructureResourceFailed = "InfrastructureResourceFailed"
	ReasonResourceNotFound             = "ResourceNotFound"
	ReasonResourceOwnershipMismatch    = "ResourceOwnershipMismatch"
	ReasonAmbiguousResourceIdentity    = "AmbiguousResourceIdentity"
	ReasonServerNotRunning             = "ServerNotRunning"
	ReasonServerMigrating              = "ServerMigrating"
)

// Reasons that concern the discovery image.
const (
	ReasonInfraEnvUnavailable       = "InfraEnvUnavailable"
	ReasonISODownloadFailed         = "ISODownloadFailed"
	ReasonISOTemporaryStorageFailed = "ISOTemporaryStorageFailed"
	ReasonEmptyDiscoveryImage       = "EmptyDiscoveryImage"
	ReasonImageSizeMismatch         = "ImageSizeMismatch"
	ReasonDiscoveryImageFailed      = "DiscoveryImageFailed"
	ReasonImageCacheDeleting        = "ImageCacheDeleting"
	ReasonImageCacheIdentityChanged = "ImageCacheIdentityChanged"
)

// Reasons that concern the Agent.
const (
	ReasonAgentDiscoveryTimeout       = "AgentDiscoveryTimeout"
	ReasonAmbiguousAgentIdentity      = "AmbiguousAgentIdentity"
	ReasonAgentIdentityConflict       = "AgentIdentityConflict"
	ReasonAgentIdentityChanged        = "AgentIdentityChanged"
	ReasonAgentClaimConflict          = "AgentClaimConflict"
	ReasonAgentBindingConflict        = "AgentBindingConflict"
	ReasonInstallationDiskNotVerified = "InstallationDiskNotVerified"
	ReasonAgentValidationFailed       = "AgentValidationFailed"
	ReasonAgentInstallationFailed     = "AgentInstallationFailed"
	ReasonAgentReleased               = "AgentReleased"
)

// Reasons that concern cleanup.
const (
	ReasonAgentMachineStillPresent    = "AgentMachineStillPresent"
	ReasonMachineStillPresent         = "MachineStillPresent"
	ReasonAgentStillBound             = "AgentStillBound"
	ReasonAgentDeprovisioning         = "AgentDeprovisioning"
	ReasonAwaitingRestore             = "AwaitingRestore"
	ReasonResourceStillAttachedOrBusy = "ResourceStillAttachedOrBusy"
	ReasonVolumeHasSnapshots          = "VolumeHasSnapshots"
	ReasonVolumeDeletionFailed        = "VolumeDeletionFailed"
)
