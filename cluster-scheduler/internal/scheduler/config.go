package scheduler

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/internal/configfile"
	"quintet.dev/cluster-scheduler/internal/ledger"
	"quintet.dev/cluster-scheduler/internal/placement"
	"quintet.dev/shared/operator"
)

const (
	// configPoll is how often files, or the cached ConfigMap, are compared with what is in effect.
	configPoll = time.Second
	// configSettle is how long a change must stand, so that a file is not taken half written.
	configSettle  = 100 * time.Millisecond
	configTimeout = 30 * time.Second
)

// ConfigOrigin says where the configuration is. ConfigMap, a name in the scheduler's namespace, replaces Paths.
type ConfigOrigin struct {
	Paths     configfile.Paths
	ConfigMap string
}

// configWatcher keeps the ledger on the last good configuration.
type configWatcher struct {
	*operator.Runtime
	origin ConfigOrigin
	ledger *ledger.Ledger

	loaded configfile.Loaded
	// sources were the last to be read, good or not; unreadable is why the last reading failed.
	sources    []configfile.Source
	unreadable string
	// configMap, if that is the origin, gets the Events.
	configMap *corev1.ConfigMap
}

func (w *configWatcher) read(ctx context.Context, reader client.Reader) ([]configfile.Source, error) {
	if w.origin.ConfigMap == "" && len(w.origin.Paths) == 0 {
		return []configfile.Source{{Name: "the default", Text: "scheduler: {}"}}, nil
	}
	if w.origin.ConfigMap == "" {
		return w.origin.Paths.Read()
	}
	ctx, cancel := context.WithTimeout(ctx, configTimeout)
	defer cancel()
	configMap := &corev1.ConfigMap{}
	if err := reader.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: w.origin.ConfigMap}, configMap); err != nil {
		return nil, fmt.Errorf("reading ConfigMap %s/%s: %w", w.Namespace, w.origin.ConfigMap, err)
	}
	w.configMap = configMap
	return configfile.FromConfigMap(configMap), nil
}

func (w *configWatcher) loadFirst(ctx context.Context) (err error) {
	if w.sources, err = w.read(ctx, w.GetAPIReader()); err == nil {
		w.loaded, err = configfile.Load(w.sources)
	}
	if err != nil {
		return fmt.Errorf("the configuration is not usable:\n%w", err)
	}
	return nil
}

func (w *configWatcher) run(ctx context.Context) {
	w.review(ctx)
	ticker := time.NewTicker(configPoll)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if w.reload(ctx, w.GetCache()) {
				w.review(ctx)
			}
		}
	}
}

// reload reports whether it put a configuration into effect.
func (w *configWatcher) reload(ctx context.Context, reader client.Reader) bool {
	sources, err := w.read(ctx, reader)
	if err != nil {
		if ctx.Err() == nil && err.Error() != w.unreadable {
			w.unreadable = err.Error()
			w.reject(err)
		}
		return false
	}
	if slices.Equal(sources, w.sources) && w.unreadable == "" {
		return false
	}
	time.Sleep(configSettle)
	if again, _ := w.read(ctx, reader); !slices.Equal(sources, again) {
		return false
	}
	w.sources, w.unreadable = sources, ""
	loaded, err := configfile.Load(sources)
	if err != nil {
		w.reject(err)
		return false
	}
	w.loaded = loaded
	configRejected.Set(0)
	w.ledger.SetPolicy(placement.NewPolicy(loaded.Config, w.WatchNamespaces))
	w.event(corev1.EventTypeNormal, "ConfigLoaded", "The new configuration is in effect")
	return true
}

func (w *configWatcher) reject(err error) {
	configRejected.Set(1)
	w.GetLogger().Error(err, "Keeping the last good configuration")
	w.event(corev1.EventTypeWarning, "ConfigRejected", "Keeping the last good configuration: "+err.Error())
}

func (w *configWatcher) event(eventType, reason, message string) {
	if w.configMap != nil {
		w.Event(w.configMap, eventType, reason, message)
	}
}

// review says what is in effect, and what about it looks wrong.
func (w *configWatcher) review(ctx context.Context) {
	settings := w.loaded.Config
	w.GetLogger().Info("Configuration in effect", "scope", settings.Scope, "scopeDefaulted", w.loaded.ScopeDefaulted,
		"strategy", settings.Strategy, "purposes", slices.Sorted(maps.Keys(settings.PurposeMappings)))
	warnings := slices.Concat(w.loaded.Warnings, w.missingReferences(ctx))
	for _, warning := range warnings {
		w.GetLogger().Info("Configuration warning", "warning", warning)
	}
	if len(warnings) > 0 {
		w.event(corev1.EventTypeWarning, "ConfigWarning", fmt.Sprintf("Warning 1 of %d (the log has all): %s", len(warnings), warnings[0]))
	}

	scopeMismatch.Set(0)
	if request := w.ledger.GrantOutsideHome(); request != nil && w.loaded.ScopeDefaulted {
		message := fmt.Sprintf("scheduler.scope is unset and so Namespaced, but request %s has Cluster %s, which only scope Cluster finds. "+
			"New requests will not share such Clusters. Set scope to Cluster, or to Namespaced if that is meant",
			placement.KeyOf(request), placement.GrantedCluster(request))
		scopeMismatch.Set(1)
		w.GetLogger().Error(nil, message)
		w.Event(request, corev1.EventTypeWarning, "ScopeUnset", message)
		w.event(corev1.EventTypeWarning, "ScopeUnset", message)
	}
}

// missingReferences only warns, since a provider may publish its profiles after we start.
func (w *configWatcher) missingReferences(ctx context.Context) (warnings []string) {
	ctx, cancel := context.WithTimeout(ctx, configTimeout)
	defer cancel()
	missing := func(name string, obj client.Object) bool {
		return name != "" && apierrors.IsNotFound(w.GetAPIReader().Get(ctx, client.ObjectKey{Name: name}, obj))
	}
	mappings := w.loaded.Config.PurposeMappings
	for _, purpose := range slices.Sorted(maps.Keys(mappings)) {
		template, path := mappings[purpose].Template, fmt.Sprintf("scheduler.purposeMappings[%s].template", purpose)
		if missing(template.Spec.Profile, &v1alpha1.ClusterProfile{}) {
			warnings = append(warnings, fmt.Sprintf("%s.spec.profile: there is no ClusterProfile %q, so no provider will build these Clusters", path, template.Spec.Profile))
		}
		if missing(template.Namespace, &corev1.Namespace{}) {
			warnings = append(warnings, fmt.Sprintf("%s.metadata.namespace: there is no namespace %q", path, template.Namespace))
		}
		if template.Namespace != "" && !w.Serves(template.Namespace) {
			warnings = append(warnings, fmt.Sprintf("%s.metadata.namespace: %q is not among --watch-namespaces", path, template.Namespace))
		}
	}
	return warnings
}
