// Package app puts the Slurm operator together.
package app

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"strings"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/accounting"
	"quintet.dev/slurm-operator/internal/login"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/nodeset"
	"quintet.dev/slurm-operator/internal/restapi"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/slurmctld"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/token"
	"quintet.dev/slurm-operator/internal/workload"
)

// Config holds the operator's own settings.
type Config struct {
	workload.Settings
	RestURL string
	Pace    slurm.Pace
	Graces  nodeset.Graces
}

// DefaultConfig returns the settings that hold without flags.
func DefaultConfig() *Config {
	return &Config{
		Settings: workload.Settings{DefaultImage: "registry.quintet.dev/{name}:24.11", ClusterDomain: "cluster.local"},
		RestURL:  "http://{service}.{namespace}.svc:{port}",
		Pace:     slurm.DefaultPace,
		Graces:   nodeset.DefaultGraces,
	}
}

// Definition describes the operator with these settings.
func (c *Config) Definition() operator.Definition {
	return operator.Definition{
		Name: "slurm-operator",
		AddToScheme: func(scheme *runtime.Scheme) error {
			return errors.Join(v1beta1.AddToScheme(scheme), monitoringv1.AddToScheme(scheme))
		},
		BindFlags: c.bindFlags,
		Configure: filterCaches,
		Setup:     c.setup,
	}
}

func (c *Config) bindFlags(flags *flag.FlagSet) {
	flags.StringVar(&c.RestURL, "slurmrestd-url", c.RestURL, "Where to reach a slurmrestd: a template with {service}, {namespace} and {port}.")
	flags.StringVar(&c.DefaultImage, "default-image", c.DefaultImage, "Image for containers that name none: a template with {name}.")
	flags.StringVar(&c.ClusterDomain, "cluster-domain", c.ClusterDomain, "DNS domain of the Kubernetes cluster.")
	flags.BoolVar(&c.AllowTaintKubeNodes, "allow-taint-kube-nodes", false, "Honour taintKubeNodes, which evicts other pods from the workers' Nodes.")
	flags.BoolVar(&c.AllowExternalIPs, "allow-external-ips", false, "Honour externalIPs in Service templates.")
}

func (c *Config) setup(ctx context.Context, rt *operator.Runtime) error {
	sample := strings.NewReplacer("{service}", "s", "{namespace}", "n", "{port}", "1").Replace(c.RestURL)
	if parsed, err := url.Parse(sample); err != nil || !strings.HasPrefix(parsed.Scheme, "http") || parsed.Host == "" || strings.ContainsAny(sample, "{}") {
		return fmt.Errorf("--slurmrestd-url %q must be an http or https URL with no placeholders but {service}, {namespace} and {port}", c.RestURL)
	}
	s, pool := store.New(rt), slurm.NewPool(ctx, c.Pace)
	return errors.Join(
		member.Index(ctx, rt.GetFieldIndexer()),
		(&slurmctld.Reconciler{Runtime: rt, Store: s, Settings: c.Settings, Pool: pool, RestURL: c.RestURL}).Setup(ctx),
		(&accounting.Reconciler{Runtime: rt, Store: s, Settings: c.Settings}).Setup(ctx),
		(&login.Reconciler{Runtime: rt, Store: s, Settings: c.Settings}).Setup(ctx),
		(&token.Reconciler{Runtime: rt, Store: s}).Setup(ctx),
		(&restapi.Reconciler{Runtime: rt, Store: s, Settings: c.Settings}).Setup(ctx),
		(&nodeset.Reconciler{Runtime: rt, Store: s, Settings: c.Settings, Pool: pool, Graces: c.Graces}).Setup(ctx),
	)
}
