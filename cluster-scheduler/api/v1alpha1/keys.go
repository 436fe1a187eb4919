package v1alpha1

// Keys on a ClusterRequest.
const (
	// RequestFinalizer keeps a request until its binding is released.
	RequestFinalizer = "clusters.openmcp.cloud/request"
	// RandomizeClusterNameLabel, set to "true", gives a new Cluster a random suffix in place of the hash.
	RandomizeClusterNameLabel = "clusters.openmcp.cloud/randomize-cluster-name"
	// OperationAnnotation takes OperationIgnore or OperationReconcile.
	OperationAnnotation = "openmcp.cloud/operation"
	// OperationIgnore leaves the request alone, even when it is deleted.
	OperationIgnore = "ignore"
	// OperationReconcile asks for a pass, which removes the annotation.
	OperationReconcile = "reconcile"
	// CopiedMetadataPrefix starts the labels and annotations that are copied to an Exclusive Cluster.
	CopiedMetadataPrefix = "metadata.open-control-plane.io/"

	// ChosenClusterAnnotation notes the choice as namespace/name. Unlike status, it survives a restore.
	ChosenClusterAnnotation = "quintet.dev/cluster"
	// ChosenForUIDAnnotation is the request's UID at that time. It differs from the present one after a restore.
	ChosenForUIDAnnotation = "quintet.dev/request-uid"
)

// Keys on a Cluster.
const (
	// BindingFinalizerPrefix, followed by a request's UID, binds that request to the Cluster.
	BindingFinalizerPrefix = "request.clusters.openmcp.cloud/"
	// DeleteWithoutRequestsLabel, set to "true", has the Cluster deleted when its last request leaves.
	DeleteWithoutRequestsLabel = "clusters.openmcp.cloud/delete-without-requests"

	// CordonedLabel, set to "true", keeps new requests away.
	CordonedLabel = "quintet.dev/cordoned"
	// SpareLabel is "true" on a Cluster that was built ahead, until its first request.
	SpareLabel = "quintet.dev/spare"
	// SpareForAnnotation is the purpose that a spare was built for.
	SpareForAnnotation = "quintet.dev/spare-for"
	// SpareTemplateAnnotation is a hash of the template that a spare was built from.
	SpareTemplateAnnotation = "quintet.dev/spare-template"
	// OwnerAnnotation names, as namespace/name, the only request that an Exclusive Cluster is ever given to.
	OwnerAnnotation = "quintet.dev/request"
	// EmptySinceAnnotation is when the last request left a Cluster that is to be deleted, in RFC 3339.
	EmptySinceAnnotation = "quintet.dev/empty-since"
)

// Keys that a provider puts on a Cluster.
const (
	KubernetesVersionLabel = "clusters.openmcp.cloud/k8sversion"
	ProviderLabel          = "clusters.openmcp.cloud/provider"
	ProviderInfoAnnotation = "clusters.openmcp.cloud/providerinfo"
)
