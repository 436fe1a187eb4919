package store

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/reference"
)

const dependencyIndex = "dependency"

// Dependencies lists the objects on which one custom resource depends.
type Dependencies struct {
	namespace string
	keys      []string
}

// On adds an object of a kind such as "Secret", by name, in the dependant's namespace.
func (d *Dependencies) On(kind string, names ...string) {
	for _, name := range names {
		d.OnRef(kind, reference.ObjectReference{Name: name})
	}
}

// OnRef adds an object that may be in another namespace.
func (d *Dependencies) OnRef(kind string, ref reference.ObjectReference) {
	d.keys = append(d.keys, dependencyKey(kind, ref.From(d.namespace)))
}

func dependencyKey(kind string, key types.NamespacedName) string { return kind + ":" + key.String() }

// IndexDependencies makes the objects of one kind findable by what they depend on.
func IndexDependencies[T client.Object](ctx context.Context, indexer client.FieldIndexer, kind T, list func(T, *Dependencies)) error {
	return indexer.IndexField(ctx, kind, dependencyIndex, func(obj client.Object) []string {
		dependencies := Dependencies{namespace: obj.GetNamespace()}
		list(obj.(T), &dependencies)
		return dependencies.keys
	})
}

// DependingOn selects the cached objects that depend on one object.
func DependingOn(kind string, key types.NamespacedName) client.ListOption {
	return client.MatchingFields{dependencyIndex: dependencyKey(kind, key)}
}

// Dependants turns a change to an object of a kind into passes over the members of a list type that depend on it.
func (s *Store) Dependants(kind string, list client.ObjectList) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []reconcile.Request {
		return s.Requests(ctx, list, DependingOn(kind, client.ObjectKeyFromObject(changed)))
	})
}

// Requests returns a request for each cached member of a list type that the options select.
func (s *Store) Requests(ctx context.Context, like client.ObjectList, options ...client.ListOption) []reconcile.Request {
	list := like.DeepCopyObject().(client.ObjectList)
	var requests []reconcile.Request
	err := s.Client.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
	if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(item.(client.Object))})
			return nil
		})
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot find the objects that a change concerns")
	}
	return requests
}
