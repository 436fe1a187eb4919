package store

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/operator"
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
		return operator.Requests(ctx, s.Client, list, DependingOn(kind, client.ObjectKeyFromObject(changed)))
	})
}
