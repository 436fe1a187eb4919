package placement

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/shared/conditions"
)

// Key names a Cluster or a request. The zero Key names none.
type Key = types.NamespacedName

// KeyOf returns an object's Key.
func KeyOf(obj metav1.Object) Key { return Key{Namespace: obj.GetNamespace(), Name: obj.GetName()} }

// CompareKeys gives list order.
func CompareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// Cluster is a Cluster together with what is decided about it but not yet stored.
type Cluster struct {
	*v1alpha1.Cluster
	// Planned: it is yet to be created.
	Planned bool
	// Refused: it is Planned, and the API server turned it down.
	Refused bool
	// Retiring: it is unused, and about to be deleted.
	Retiring bool
	// Tenants counts the live requests that are bound to it or about to be.
	Tenants int
	// Unowned holds the bindings for which no live request is known.
	Unowned sets.Set[types.UID]
}

func (c *Cluster) load() int { return c.Tenants + len(c.Unowned) }

func (c *Cluster) going() bool { return c.DeletionTimestamp != nil || c.Retiring }

func (c *Cluster) cordoned() bool { return c.Labels[v1alpha1.CordonedLabel] == "true" }

// Spare reports whether the Cluster was built ahead and is still unused.
func (c *Cluster) Spare() bool { return c.load() == 0 && c.Labels[v1alpha1.SpareLabel] == "true" }

// Expiring reports whether the Cluster waits out its grace period.
func (c *Cluster) Expiring() bool {
	return c.load() == 0 && c.Annotations[v1alpha1.EmptySinceAnnotation] != "" && c.disposable()
}

// AwaitsRelease reports whether the Cluster is to go with its last request, and nothing has begun or bars that.
func (c *Cluster) AwaitsRelease() bool {
	return c.disposable() && !c.going() && !c.Spare() && !c.Expiring() && !conditions.IsPaused(c.Cluster)
}

func (c *Cluster) disposable() bool { return c.Labels[v1alpha1.DeleteWithoutRequestsLabel] == "true" }

// Ready reports whether the provider has built the cluster.
func (c *Cluster) Ready() bool {
	return c.Status.Phase == v1alpha1.ClusterPhaseReady || c.Status.Phase == v1alpha1.ClusterPhaseSucceeded
}

func (c *Cluster) failed() bool {
	switch c.Status.Phase {
	case v1alpha1.ClusterPhaseError, v1alpha1.ClusterPhaseFailed, v1alpha1.ClusterPhaseErrorInDeletion, v1alpha1.ClusterPhaseDeletionFailed,
		v1alpha1.ClusterPhaseTerminating, v1alpha1.ClusterPhaseDeleting, v1alpha1.ClusterPhaseInDeletion:
		return true
	}
	return false
}

// Bindings returns the UIDs of the requests that are bound to a Cluster, which may be nil.
func Bindings(cluster *v1alpha1.Cluster) sets.Set[types.UID] {
	bound := sets.New[types.UID]()
	if cluster == nil {
		return bound
	}
	for _, finalizer := range cluster.Finalizers {
		if uid, isBinding := strings.CutPrefix(finalizer, v1alpha1.BindingFinalizerPrefix); isBinding {
			bound.Insert(types.UID(uid))
		}
	}
	return bound
}

// GrantedCluster returns the Cluster in a request's status.
func GrantedCluster(request *v1alpha1.ClusterRequest) Key {
	if granted := request.Status.Cluster; granted != nil {
		return Key{Namespace: granted.Namespace, Name: granted.Name}
	}
	return Key{}
}

// NotedCluster returns the choice that is noted on a request. Users can write that
// annotation, so it is a wish to be checked and never a right.
func NotedCluster(request *v1alpha1.ClusterRequest) Key {
	namespace, name, found := strings.Cut(request.Annotations[v1alpha1.ChosenClusterAnnotation], "/")
	if !found || len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return Key{}
	}
	return Key{Namespace: namespace, Name: name}
}

// FormerUID returns the UID under which a restored request had the given Cluster, if it did.
func FormerUID(request *v1alpha1.ClusterRequest, cluster Key) types.UID {
	former := types.UID(request.Annotations[v1alpha1.ChosenForUIDAnnotation])
	if former == "" || former == request.UID || request.Annotations[v1alpha1.ChosenClusterAnnotation] != cluster.String() {
		return ""
	}
	return former
}
