// Package app puts the OpenStack operator together.
package app

import (
	"context"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/discovery"
	"quintet.dev/openstack-agentpool-operator/internal/host"
	"quintet.dev/openstack-agentpool-operator/internal/hypershift"
	"quintet.dev/openstack-agentpool-operator/internal/pool"
	"quintet.dev/shared/operator"
)

// Config holds the operator's own settings.
type Config struct {
	Pace            host.Pace
	ISODir, ISOCA   string
	ISOMaxGiB       uint
	ISOStallTimeout time.Duration
}

// DefaultConfig returns the settings that hold without flags.
func DefaultConfig() *Config {
	return &Config{
		Pace:   host.Pace{Poll: 3 * time.Second, Check: time.Minute, Settle: 2 * time.Minute, Deprovision: 5 * time.Minute, Restore: time.Hour},
		ISODir: os.TempDir(), ISOMaxGiB: 8, ISOStallTimeout: 5 * time.Minute,
	}
}

// Definition describes the operator with these settings.
func (c *Config) Definition() operator.Definition {
	return operator.Definition{
		Name: "openstack-agentpool-operator", AddToScheme: v1alpha1.AddToScheme, BindFlags: c.bindFlags, Configure: trimCaches, Setup: c.setup,
	}
}

func (c *Config) bindFlags(flags *flag.FlagSet) {
	flags.DurationVar(&c.Pace.Check, "check-interval", c.Pace.Check, "How often servers are checked at rest, and how soon a failed step is tried again.")
	flags.DurationVar(&c.Pace.Settle, "create-settle-time", c.Pace.Settle, "How long to look for the result of a create whose reply was lost, before repeating it.")
	flags.StringVar(&c.ISODir, "iso-dir", c.ISODir, "Folder for ISOs on their way to Glance.")
	flags.StringVar(&c.ISOCA, "iso-ca-file", "", "PEM file with further CAs to trust when downloading an ISO.")
	flags.UintVar(&c.ISOMaxGiB, "iso-max-gib", c.ISOMaxGiB, "Size of the largest ISO to accept.")
	flags.DurationVar(&c.ISOStallTimeout, "iso-stall-timeout", c.ISOStallTimeout, "How long an ISO's download or upload may make no progress.")
}

func trimCaches(_ operator.Options, settings *manager.Options) error {
	stripManagedFields := settings.Cache.DefaultTransform
	settings.Cache.DefaultTransform = func(in any) (any, error) {
		trimmed, err := hypershift.Trim(in)
		if err != nil {
			return nil, err
		}
		return stripManagedFields(trimmed)
	}
	settings.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.Secret{}: {Transform: operator.StripToIdentity}}
	return nil
}

func (c *Config) setup(ctx context.Context, rt *operator.Runtime) (err error) {
	if min(c.Pace.Check, c.Pace.Settle, c.ISOStallTimeout) <= 0 {
		return errors.New("--check-interval, --create-settle-time and --iso-stall-timeout must be positive")
	}
	if c.ISOMaxGiB < 1 || c.ISOMaxGiB > 1024 {
		return errors.New("--iso-max-gib must be from 1 to 1024")
	}
	transfers := discovery.Settings{Dir: c.ISODir, MaxBytes: int64(c.ISOMaxGiB) << 30, StallTimeout: c.ISOStallTimeout, Retry: c.Pace.Check}
	if c.ISOCA != "" {
		if transfers.ExtraCA, err = os.ReadFile(c.ISOCA); err != nil {
			return fmt.Errorf("--iso-ca-file: %w", err)
		}
		if !x509.NewCertPool().AppendCertsFromPEM(transfers.ExtraCA) {
			return fmt.Errorf("--iso-ca-file: %s holds no PEM certificate", c.ISOCA)
		}
	}
	// A pass makes several calls to the cloud, and a pool may allow each ten minutes.
	rt.PassTimeout = 30 * time.Minute
	api := hypershift.NewAPI(rt.Manager)
	return errors.Join(
		(&pool.Reconciler{Runtime: rt, API: api, Check: c.Pace.Check}).Setup(),
		(&host.Reconciler{Runtime: rt, API: api, Pace: c.Pace}).Setup(ctx, transfers),
	)
}
