package v1beta1

// Annotations on worker pods.
const (
	// AnnotationPodCordon, set to "true", drains the pod's Slurm node.
	AnnotationPodCordon = "nodeset.slinky.slurm.net/pod-cordon"
	// AnnotationPodDeletionCost is an int32; a pod with a lower one is removed first.
	AnnotationPodDeletionCost = "nodeset.slinky.slurm.net/pod-deletion-cost"
	// AnnotationPodDeadline is when the pod's running jobs end at the latest, in RFC 3339.
	AnnotationPodDeadline = "nodeset.slinky.slurm.net/pod-deadline"
	// AnnotationCordonCause says why the operator is draining the pod. A cordon without it is a user's.
	AnnotationCordonCause = "quintet.dev/cordon-cause"
	// AnnotationCordonedAt is when the operator chose the pod for removal, in RFC 3339.
	AnnotationCordonedAt = "quintet.dev/cordoned-at"
	// AnnotationForceDelete, set to "true" on a pod or a NodeSet, skips the wait for a drain.
	AnnotationForceDelete = "quintet.dev/force-delete"
)

// Keys on Kubernetes Nodes.
const (
	// AnnotationNodeCordonReason is the drain reason to use while the Node is cordoned.
	AnnotationNodeCordonReason = "nodeset.slinky.slurm.net/node-cordon-reason"
	// AnnotationTopology is the Slurm topology of workers on the Node. It is copied to their pods.
	AnnotationTopology = "topology.slinky.slurm.net/spec"
	// TaintWorker is the NoExecute taint of taintKubeNodes.
	TaintWorker = "nodeset.slinky.slurm.net/worker"
)

// Labels on worker pods.
const (
	LabelPodName     = "nodeset.slinky.slurm.net/pod-name"
	LabelPodIndex    = "nodeset.slinky.slurm.net/pod-index"
	LabelPodHostname = "nodeset.slinky.slurm.net/pod-hostname"
	LabelScalingMode = "nodeset.slinky.slurm.net/scaling-mode"
	// LabelPodProtect is "true" while the PodDisruptionBudget covers the pod.
	LabelPodProtect = "nodeset.slinky.slurm.net/pod-protect"
	// LabelCluster is the name of the Controller.
	LabelCluster = "slinky.slurm.net/cluster"
)

// PodConditionPrefix starts the type of each worker pod condition that mirrors a Slurm
// state, as in SlurmNodeStateIdle.
const PodConditionPrefix = "SlurmNodeState"

// Finalizers.
const (
	// FinalizerDrain holds a NodeSet until its workers are drained and no job record names its partition.
	FinalizerDrain = "quintet.dev/drain"
	// FinalizerInUse holds a Controller, and its key Secrets, while NodeSets need them.
	FinalizerInUse = "quintet.dev/in-use"
)

// LabelHoldWhileInUse, set to "true" on a key Secret, has the operator keep it until its Controller is gone.
const LabelHoldWhileInUse = "quintet.dev/hold-while-in-use"
