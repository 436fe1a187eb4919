// Package app puts the NodeTask operator together.
package app

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/task"
	"quintet.dev/shared/operator"
	"quintet.dev/shared/version"
)

// Config holds the operator's own settings.
type Config struct {
	task.Settings
	// Tasks, if set, limits the tasks that are served, so that tests can share an API server.
	Tasks labels.Selector
}

// DefaultConfig returns the settings that hold without flags.
func DefaultConfig() *Config {
	return &Config{Settings: task.Settings{
		WorkerImage: "registry.quintet.dev/nodetask-operator:" + version.Version, SignerPatience: time.Minute, DrainPoll: 5 * time.Second,
	}}
}

// Definition describes the operator with these settings.
func (c *Config) Definition() operator.Definition {
	return operator.Definition{
		Name: "nodetask-operator", AddToScheme: v1beta1.AddToScheme, BindFlags: c.bindFlags, Configure: c.configure,
		Setup: func(_ context.Context, rt *operator.Runtime) error {
			return (&task.Reconciler{Runtime: rt, Settings: c.Settings}).Setup()
		},
	}
}

func (c *Config) bindFlags(flags *flag.FlagSet) {
	flags.StringVar(&c.CredentialNamespace, "credential-namespace", "", "Where SSH credentials are read and the tasks' Jobs run (default: POD_NAMESPACE).")
	flags.StringVar(&c.WorkerImage, "worker-image", c.WorkerImage, "This program's image, for the tasks' Jobs.")
	flags.StringVar(&c.BundleImage, "bundle-image", "", "Image with what bare machines need, as make bundle builds it.")
	flags.Func("worker-pull-secrets", "Secrets in the credential namespace for pulling those images, separated by commas.", func(list string) error {
		c.WorkerPullSecrets = strings.Fields(strings.ReplaceAll(list, ",", " "))
		return nil
	})
}

// configure keeps out of memory all but the tasks, a little of each Node, and the names of what can concern a task.
func (c *Config) configure(options operator.Options, settings *manager.Options) error {
	if len(options.WatchNamespaces) > 0 {
		return errors.New("NodeTasks have no namespace, so --watch-namespaces does not apply; see --credential-namespace")
	}
	c.CredentialNamespace = cmp.Or(c.CredentialNamespace, options.Namespace)
	if faults := validation.IsDNS1123Label(c.CredentialNamespace); len(faults) > 0 {
		return fmt.Errorf("--credential-namespace %q is no namespace name: %s", c.CredentialNamespace, faults[0])
	}
	helpers, err := labels.Parse(v1beta1.LabelHelper)
	if err != nil {
		return err
	}
	triggers := func(elsewhere map[string]cache.Config) cache.ByObject {
		elsewhere[c.CredentialNamespace] = cache.Config{}
		return cache.ByObject{Namespaces: elsewhere, Transform: dropAnnotations}
	}
	type places = map[string]cache.Config
	settings.Cache.ByObject = map[client.Object]cache.ByObject{
		&v1beta1.NodeTask{}:      {Label: c.Tasks},
		&corev1.Node{}:           {Transform: task.TrimNode},
		&corev1.Pod{}:            {Namespaces: places{c.CredentialNamespace: {LabelSelector: helpers}}},
		&corev1.Secret{}:         triggers(places{metav1.NamespaceSystem: {LabelSelector: helpers}}),
		&corev1.ConfigMap{}:      triggers(places{metav1.NamespacePublic: {FieldSelector: fields.OneTermEqualSelector("metadata.name", task.ClusterInfo)}}),
		&corev1.ServiceAccount{}: triggers(places{}),
		&rbacv1.Role{}:           triggers(places{}),
		&rbacv1.RoleBinding{}:    triggers(places{}),
		&batchv1.Job{}:           triggers(places{}),
	}
	return nil
}

// dropAnnotations is there because kubectl's last-applied annotation holds a copy of a Secret's data.
func dropAnnotations(in any) (any, error) {
	if obj, ok := in.(metav1.Object); ok {
		obj.SetManagedFields(nil)
		obj.SetAnnotations(nil)
	}
	return in, nil
}
