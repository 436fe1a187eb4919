package v1beta1

// Labels, annotations and the finalizer.
const (
	// LabelRun holds the run id, on a task and on the Nodes that it joined.
	LabelRun = "app.superedge.io/node-label"
	// AnnotationJob and AnnotationConfigMap, on a task, name its helpers.
	AnnotationJob       = "app.superedge.io/job-name"
	AnnotationConfigMap = "app.superedge.io/configmap-name"

	// AnnotationNodeNames, on a task that adds machines, holds the names that were chosen.
	AnnotationNodeNames = "quintet.dev/node-names"
	// AnnotationProgress, on a task, lists the machines that it holds, has reset and is done with.
	AnnotationProgress = "quintet.dev/progress"
	// AnnotationCompleted is "true" on a task that will never act again.
	AnnotationCompleted = "quintet.dev/completed"
	// AnnotationRetry, given a new value on a task, tries every failed machine again at once.
	AnnotationRetry = "quintet.dev/retry"

	// AnnotationSSHAddress, on a Node, is an address of its machine that the Node's status need not list.
	AnnotationSSHAddress = "quintet.dev/ssh-address"
	// AnnotationReinstall, on a Node, is <run id>/<address> of the reinstall that will delete it.
	AnnotationReinstall = "quintet.dev/reinstall"

	// LabelHelper holds the run id on a task's Job, tokens and other helpers.
	LabelHelper = "quintet.dev/nodetask-run"
	// Finalizer keeps a task until its tokens and helpers are gone.
	Finalizer = "quintet.dev/nodetask"
)

// Keys of the Secret that sshCredential names.
const (
	SecretKeyPrivateKey   = "sshkey"
	SecretKeyPassphrase   = "passphrase"
	SecretKeyPassword     = "passwd"
	SecretKeySudoPassword = "sudoPasswd"
)

// Reasons that concern a whole task.
const (
	ReasonCompleted          = "Completed"
	ReasonInProgress         = "InProgress"
	ReasonCredentialMissing  = "CredentialMissing"
	ReasonCredentialInvalid  = "CredentialInvalid"
	ReasonClusterInfoInvalid = "ClusterInfoInvalid"
	ReasonTokenNotSigned     = "TokenNotSigned"
	ReasonProxyNodeMissing   = "ProxyNodeMissing"
	ReasonProxyNodeNotReady  = "ProxyNodeNotReady"
	ReasonWorkerNotRunning   = "WorkerNotRunning"
	ReasonPreviousJobRunning = "PreviousJobRunning"
)

// Reasons that concern one machine. The task's conditions repeat one of them.
const (
	ReasonUnreachable          = "Unreachable"
	ReasonConnectionLost       = "ConnectionLost"
	ReasonHostKeyChanged       = "HostKeyChanged"
	ReasonLoginRefused         = "LoginRefused"
	ReasonSudoRefused          = "SudoRefused"
	ReasonUnsupportedMachine   = "UnsupportedMachine"
	ReasonClockSkew            = "ClockSkew"
	ReasonVersionSkew          = "VersionSkew"
	ReasonBundleUnusable       = "BundleUnusable"
	ReasonAPIServerUnreachable = "APIServerUnreachable"
	ReasonAPIServerCertificate = "APIServerCertificate"
	ReasonInstallFailed        = "InstallFailed"
	ReasonResetFailed          = "ResetFailed"
	ReasonJoinFailed           = "JoinFailed"
	ReasonNodeNotRegistered    = "NodeNotRegistered"
	ReasonAlreadyJoined        = "AlreadyJoined"
	ReasonNameClash            = "NameClash"
	ReasonProtectedNode        = "ProtectedNode"
	ReasonMachineLocked        = "MachineLocked"
	ReasonWaitingForPods       = "WaitingForPods"
)
