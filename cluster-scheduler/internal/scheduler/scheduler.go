// Package scheduler connects the ledger to the API server: it feeds it from watches, and writes what it decides.
package scheduler

import (
	"context"
	"errors"
	"fmt"

	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/internal/ledger"
	"quintet.dev/cluster-scheduler/internal/placement"
	"quintet.dev/shared/operator"
)

// Setup reads the configuration, failing if it is invalid, and registers the reconcilers.
func Setup(ctx context.Context, rt *operator.Runtime, origin ConfigOrigin) error {
	settings := &configWatcher{Runtime: rt, origin: origin}
	if err := settings.loadFirst(ctx); err != nil {
		return err
	}
	var requests, clusters operator.Waker
	book := ledger.New(placement.NewPolicy(settings.loaded.Config, rt.WatchNamespaces), requests.Wake, clusters.Wake)
	settings.ledger = book

	// The ledger may open before or after a queue exists, so both moments wake everything.
	wakes := func(waker *operator.Waker) *builder.Builder {
		return builder.ControllerManagedBy(rt).WatchesRawSource(source.Func(
			func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
				defer book.WakeAll()
				return waker.Start(ctx, queue)
			}))
	}
	return errors.Join(
		rt.Register("ClusterRequest", wakes(&requests), &requestReconciler{Runtime: rt, ledger: book}),
		rt.Register("Cluster", wakes(&clusters), &clusterReconciler{
			Runtime: rt, ledger: book, lanes: newLanes(max(1, rt.MaxConcurrentReconciles/2), clusters.Wake),
		}),
		rt.CollectWhileLeading(ledgerCollector{book}),
		rt.Add(manager.RunnableFunc(func(ctx context.Context) error { return lead(ctx, rt, book, settings) })),
	)
}

// lead starts the watches only once this process is the leader, so that it begins from all that the last one wrote.
func lead(ctx context.Context, rt *operator.Runtime, book *ledger.Ledger, settings *configWatcher) error {
	// The requests load while the Clusters do. A failure here comes again when they are fed.
	_, _ = rt.GetCache().GetInformer(ctx, &v1alpha1.ClusterRequest{}, cache.BlockUntilSynced(false))
	err := errors.Join(feed(ctx, rt.GetCache(), book.ObserveCluster, book.ForgetCluster), feed(ctx, rt.GetCache(), book.ObserveRequest, book.ForgetRequest))
	if err != nil && ctx.Err() == nil {
		return err
	}
	if ctx.Err() == nil {
		// A standby's configuration is as old as its process.
		settings.reload(ctx, rt.GetAPIReader())
		book.Open()
		book.WakeAll()
		go book.Run(ctx)
		settings.run(ctx)
	}
	return nil
}

// feed passes one kind's events on, and returns when all existing objects have been.
func feed[T any, P interface {
	*T
	client.Object
}](ctx context.Context, informers cache.Informers, observe, forget func(P)) error {
	kind := P(new(T))
	informer, err := informers.GetInformer(ctx, kind)
	if err != nil {
		return fmt.Errorf("watching %T (are the CRDs installed?): %w", kind, err)
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { observe(obj.(P)) },
		UpdateFunc: func(_, obj any) { observe(obj.(P)) },
		DeleteFunc: func(obj any) {
			if missed, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
				obj = missed.Obj
			}
			if last, ok := obj.(P); ok {
				forget(last)
			}
		},
	})
	if err != nil {
		return err
	}
	toolscache.WaitForCacheSync(ctx.Done(), registration.HasSynced)
	return ctx.Err()
}

// patchMetadata leaves after as the cache would hold it.
func patchMetadata(ctx context.Context, c client.Writer, before, after client.Object) error {
	err := operator.Patch(ctx, c, before, after)
	after.SetManagedFields(nil)
	return err
}
