package certificate

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

const (
	ringKey     = "keypairs.pem"
	syncTimeout = 30 * time.Second
	firstRetry  = 200 * time.Millisecond
)

var expiry = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
	Name: "quintet_yunikorn_webhook_certificate_expiry_timestamp_seconds", Help: "When the certificate that the webhook serves expires.",
})

// Keeper runs on every replica. They agree through one Secret, which each writes under an optimistic lock.
type Keeper struct {
	// Reader has no cache: two reads a period cost less than the right to list Secrets.
	Reader client.Reader
	Writer client.Writer
	Log    logr.Logger
	Secret client.ObjectKey
	// Configuration names the MutatingWebhookConfiguration, which says what hosts to certify.
	Configuration string
	Period        time.Duration

	serving atomic.Pointer[tls.Certificate]
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (k *Keeper) NeedLeaderElection() bool { return false }

// Certificate is for tls.Config.GetCertificate.
func (k *Keeper) Certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if certificate := k.serving.Load(); certificate != nil {
		return certificate, nil
	}
	return nil, errors.New("the webhook has no certificate yet")
}

// Start keeps the certificate until ctx ends. After a failure the last good one is still served.
func (k *Keeper) Start(ctx context.Context) error {
	for retry := firstRetry; ctx.Err() == nil; {
		wait := k.Period
		if err := k.sync(ctx); err == nil {
			retry = firstRetry
		} else if ctx.Err() == nil {
			k.Log.Error(err, "Keeping the webhook's certificate")
			wait, retry = retry, min(2*retry, k.Period)
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	return nil
}

func (k *Keeper) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	// Read before the Secret, so that its lock stops a replica from publishing an older ring.
	configuration := &admissionv1.MutatingWebhookConfiguration{}
	if err := k.Reader.Get(ctx, client.ObjectKey{Name: k.Configuration}, configuration); err != nil {
		return fmt.Errorf("reading the webhook's configuration (--webhook-bind-address=0 runs without one): %w", err)
	}
	now := time.Now()
	trusted, err := k.storeRing(ctx, configuration, now)
	if err != nil {
		return fmt.Errorf("keeping Secret %s: %w", k.Secret, err)
	}
	patch := client.StrategicMergeFrom(configuration.DeepCopy(), client.MergeFromWithOptimisticLock{})
	bundle, outdated := trusted.bundle(), false
	for i := range configuration.Webhooks {
		target := &configuration.Webhooks[i].ClientConfig
		outdated = outdated || !bytes.Equal(target.CABundle, bundle)
		target.CABundle = bundle
	}
	if outdated {
		if err := k.Writer.Patch(ctx, configuration, patch); err != nil {
			return fmt.Errorf("setting the caBundle of %s: %w", k.Configuration, err)
		}
	}
	serving := trusted.serving(now)
	k.serving.Store(serving)
	expiry.Set(float64(serving.Leaf.NotAfter.Unix()))
	return nil
}

func (k *Keeper) storeRing(ctx context.Context, configuration *admissionv1.MutatingWebhookConfiguration, now time.Time) (ring, error) {
	secret := &corev1.Secret{}
	if err := k.Reader.Get(ctx, k.Secret, secret); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	stored, ours := secret.Data[ringKey]
	if !ours && len(secret.Data) > 0 {
		return nil, errors.New("it holds someone else's data; remove it, or give another --webhook-secret")
	}
	renewed, err := parseRing(stored).renewed(hosts(configuration), now)
	if err != nil || bytes.Equal(stored, renewed.encode()) {
		return renewed, err
	}
	secret.Data = map[string][]byte{ringKey: renewed.encode()}
	if secret.ResourceVersion != "" {
		return renewed, k.Writer.Update(ctx, secret)
	}
	// With this owner, an uninstall removes the keys.
	secret.ObjectMeta = metav1.ObjectMeta{Namespace: k.Secret.Namespace, Name: k.Secret.Name, OwnerReferences: []metav1.OwnerReference{{
		APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "MutatingWebhookConfiguration", Name: configuration.Name, UID: configuration.UID,
	}}}
	return renewed, k.Writer.Create(ctx, secret)
}

func hosts(configuration *admissionv1.MutatingWebhookConfiguration) (names []string) {
	for _, webhook := range configuration.Webhooks {
		if service := webhook.ClientConfig.Service; service != nil {
			names = append(names, service.Name+"."+service.Namespace+".svc")
		} else if address, err := url.Parse(*webhook.ClientConfig.URL); err == nil {
			names = append(names, address.Hostname())
		}
	}
	return names
}
