package operator

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/version"
)

const (
	defaultPassTimeout = 5 * time.Minute
	// maxBackoff bounds how long recovery takes once a fault is gone.
	maxBackoff = time.Minute
	// conflictRetry is a safety net: the watch event that caused a conflict normally comes first.
	conflictRetry = 250 * time.Millisecond
)

// Runtime is a manager together with the options that it was made from.
type Runtime struct {
	manager.Manager
	Options
	// PassTimeout frees a worker whose call hangs. A change counts for reconcilers that are registered after it.
	PassTimeout time.Duration
	// Intercept, if set, wraps each reconciler as it is registered. The test kit uses it.
	Intercept func(kind string, next reconcile.Reconciler) reconcile.Reconciler

	name string
}

// NewScheme returns Kubernetes' kinds together with the definition's.
func NewScheme(definition Definition) (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(clientgoscheme.AddToScheme(scheme), definition.AddToScheme(scheme))
}

// New makes the manager for a definition. The caller runs Setup, then Start.
func New(definition Definition, restConfig *rest.Config, options Options) (*Runtime, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	scheme, err := NewScheme(definition)
	if err != nil {
		return nil, err
	}
	restConfig = rest.CopyConfig(restConfig)
	restConfig.UserAgent = definition.Name + "/" + version.Version
	// The API server's priority and fairness paces us better than a fixed rate.
	restConfig.QPS = -1

	settings := manager.Options{
		Scheme:                        scheme,
		Cache:                         cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Controller:                    config.Controller{MaxConcurrentReconciles: options.MaxConcurrentReconciles},
		HealthProbeBindAddress:        options.ProbeAddress,
		PprofBindAddress:              options.PprofAddress,
		Metrics:                       metricsserver.Options{BindAddress: options.MetricsAddress},
		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              leaseName(definition.Name, options.WatchNamespaces),
		LeaderElectionNamespace:       options.Namespace,
		LeaderElectionReleaseOnCancel: true,
		// Longer than the defaults, so that a short stall of the API server does not cost a restart.
		LeaseDuration: new(40 * time.Second),
		RenewDeadline: new(30 * time.Second),
		RetryPeriod:   new(5 * time.Second),
	}
	if options.MetricsSecure {
		settings.Metrics.SecureServing = true
		settings.Metrics.FilterProvider = authorizeMetrics
	}
	if len(options.WatchNamespaces) > 0 {
		settings.Cache.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range options.WatchNamespaces {
			settings.Cache.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	if definition.Configure != nil {
		if err := definition.Configure(options, &settings); err != nil {
			return nil, err
		}
	}
	mgr, err := manager.New(restConfig, settings)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s (are the CRDs installed?): %w", restConfig.Host, err)
	}
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping)); err != nil {
		return nil, err
	}
	return &Runtime{Manager: mgr, Options: options, PassTimeout: defaultPassTimeout, name: definition.Name}, nil
}

// leaseName gives instances that split the work by namespace a Lease each.
func leaseName(operator string, namespaces []string) string {
	if len(namespaces) == 0 {
		return operator + ".quintet.dev"
	}
	hash := fnv.New32a()
	hash.Write([]byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(namespaces))), ",")))
	return fmt.Sprintf("%s-%08x.quintet.dev", operator, hash.Sum32())
}

// skipInitialTriggers drops the first list of a metadata-only watch, which may be all of a cluster's Secrets.
// Those only wake other objects, and each of these gets a pass once the caches have synced.
var skipInitialTriggers = predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool {
	_, trigger := e.Object.(*metav1.PartialObjectMetadata)
	return !trigger || !e.IsInInitialList
}}

// Register completes the controller for one kind. A conflict only means that the
// pass saw an old copy, so it is retried without being logged as a failure.
func (rt *Runtime) Register(kind string, watches *builder.Builder, reconciler reconcile.Reconciler) error {
	if rt.Intercept != nil {
		reconciler = rt.Intercept(kind, reconciler)
	}
	return watches.Named(strings.ToLower(kind)).WithEventFilter(skipInitialTriggers).
		WithOptions(controller.Options{
			ReconciliationTimeout: rt.PassTimeout,
			RateLimiter:           workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, maxBackoff),
			// Names are unique within a manager; tests start many managers in one process.
			SkipNameValidation: new(true),
		}).
		Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			result, err := reconciler.Reconcile(ctx, request)
			switch {
			case apierrors.IsConflict(err):
				return reconcile.Result{RequeueAfter: conflictRetry}, nil
			case err != nil:
				return reconcile.Result{}, err
			}
			return result, nil
		}))
}
