package operator

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Requests returns a request for each cached member of a list type that the options select.
func Requests(ctx context.Context, cache client.Reader, like client.ObjectList, options ...client.ListOption) []reconcile.Request {
	return RequestsWhere(ctx, cache, like, func(client.Object) bool { return true }, options...)
}

// RequestsWhere is Requests for the members that match. It shows match the cache's own copies.
func RequestsWhere[T client.Object](ctx context.Context, cache client.Reader, like client.ObjectList, match func(T) bool, options ...client.ListOption) []reconcile.Request {
	list := like.DeepCopyObject().(client.ObjectList)
	var requests []reconcile.Request
	err := cache.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
	if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			if obj := item.(T); match(obj) {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
			}
			return nil
		})
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot find the objects that a change concerns")
	}
	return requests
}
