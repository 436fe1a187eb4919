// Package app puts the YuniKorn operator together.
package app

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"quintet.dev/shared/operator"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/admission"
	"quintet.dev/yunikorn-crds/internal/application"
	"quintet.dev/yunikorn-crds/internal/certificate"
	"quintet.dev/yunikorn-crds/internal/yunikorn"
)

const name = "yunikorn-crds"

// Config holds the operator's own settings.
type Config struct {
	URL, Partition string
	Pace           yunikorn.Pace

	WebhookAddress, WebhookConfiguration, WebhookSecret string
	// CertificatePeriod is how often the Secret and the caBundle are checked.
	CertificatePeriod time.Duration
}

// DefaultConfig returns the settings that hold without flags.
func DefaultConfig() *Config {
	return &Config{
		URL: "http://yunikorn-service.yunikorn.svc:9080", Partition: "default", Pace: yunikorn.DefaultPace,
		WebhookAddress: ":9443", WebhookConfiguration: name, WebhookSecret: name + "-webhook", CertificatePeriod: 30 * time.Second,
	}
}

// Definition describes the operator with these settings.
func (c *Config) Definition() operator.Definition {
	return operator.Definition{Name: name, AddToScheme: v1alpha1.AddToScheme, BindFlags: c.bindFlags, Configure: application.FilterCaches, Setup: c.setup}
}

func (c *Config) bindFlags(flags *flag.FlagSet) {
	flags.StringVar(&c.URL, "yunikorn-url", c.URL, "Where to reach YuniKorn's REST API.")
	flags.StringVar(&c.Partition, "yunikorn-partition", c.Partition, "The YuniKorn partition that applications run in.")
	flags.StringVar(&c.WebhookAddress, "webhook-bind-address", c.WebhookAddress, "Address for the pod webhook; 0 turns it off.")
	flags.StringVar(&c.WebhookConfiguration, "webhook-configuration", c.WebhookConfiguration, "The MutatingWebhookConfiguration whose caBundle to keep.")
	flags.StringVar(&c.WebhookSecret, "webhook-secret", c.WebhookSecret, "The Secret in POD_NAMESPACE in which to keep the webhook's keys.")
}

func (c *Config) setup(ctx context.Context, rt *operator.Runtime) error {
	rest, err := yunikorn.NewClient(c.URL, c.Partition)
	if err != nil {
		return err
	}
	if err := application.Index(ctx, rt.GetFieldIndexer()); err != nil {
		return fmt.Errorf("watching Applications and pods (is the CRD installed?): %w", err)
	}
	follower := &yunikorn.Follower{Client: rest, Pace: c.Pace, Log: rt.GetLogger().WithName("yunikorn")}
	if err := (&application.Reconciler{Runtime: rt, Scheduler: follower}).Setup(); err != nil || c.WebhookAddress == "0" {
		return err
	}
	return c.serveWebhook(rt)
}

func (c *Config) serveWebhook(rt *operator.Runtime) error {
	host, portText, splitErr := net.SplitHostPort(c.WebhookAddress)
	port, err := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || err != nil || port == 0 {
		return fmt.Errorf("--webhook-bind-address %q must be [host]:port, or 0 for no webhook", c.WebhookAddress)
	}
	keeper := &certificate.Keeper{
		Reader: rt.GetAPIReader(), Writer: rt.GetClient(), Log: rt.GetLogger().WithName("certificate"),
		Secret: client.ObjectKey{Namespace: rt.Namespace, Name: c.WebhookSecret}, Configuration: c.WebhookConfiguration, Period: c.CertificatePeriod,
	}
	server := webhook.NewServer(webhook.Options{Host: host, Port: int(port), TLSOpts: []func(*tls.Config){func(config *tls.Config) {
		config.GetCertificate = keeper.Certificate
		// HTTP/2 would pin each API server to one replica.
		config.NextProtos = []string{"http/1.1"}
	}}})
	server.Register(admission.Path, &webhook.Admission{Handler: &admission.Webhook{Cache: rt.GetCache()}})
	// The keeper starts after the caches have synced, so a certificate also means that they have.
	ready := func(*http.Request) error {
		_, err := keeper.Certificate(nil)
		return err
	}
	return errors.Join(rt.Add(server), rt.Add(keeper), rt.AddReadyzCheck("webhook", ready))
}
