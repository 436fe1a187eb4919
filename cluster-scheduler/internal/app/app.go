// Package app puts the cluster scheduler together.
package app

import (
	"context"
	"flag"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/cluster-scheduler/internal/scheduler"
	"quintet.dev/shared/operator"
)

const configUsage = "Configuration files or directories, repeated or separated by commas. Later ones win."

// workers is above the other operators' default: a pass is one small write, and etcd commits concurrent ones together.
const workers = 32

// Definition describes the scheduler. Flags add to the given origin of its configuration.
func Definition(origin scheduler.ConfigOrigin) operator.Definition {
	return operator.Definition{
		Name:        "cluster-scheduler",
		AddToScheme: v1alpha1.AddToScheme,
		Workers:     workers,
		BindFlags: func(flags *flag.FlagSet) {
			flags.Var(&origin.Paths, "config", configUsage+" The command validate checks them.")
			flags.StringVar(&origin.ConfigMap, "configmap-name", "", "A ConfigMap in POD_NAMESPACE whose values replace --config.")
		},
		Configure: func(options operator.Options, settings *manager.Options) error {
			settings.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.ConfigMap{}: {Namespaces: map[string]cache.Config{
				options.Namespace: {FieldSelector: fields.OneTermEqualSelector("metadata.name", origin.ConfigMap)},
			}}}
			return nil
		},
		Setup: func(ctx context.Context, rt *operator.Runtime) error { return scheduler.Setup(ctx, rt, origin) },
	}
}
