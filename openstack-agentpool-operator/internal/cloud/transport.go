package cloud

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"strconv"
	"sync"
	"time"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/shared/conditions"
)

const (
	maxReplyBytes = 32 << 20
	maxRetryAfter = time.Hour
)

// NewTransport trusts the certificates in a PEM text as well as the system's.
func NewTransport(extraCA []byte) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 8
	if len(extraCA) > 0 {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM(extraCA)
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	return transport
}

// politeTransport bounds replies, and sends nothing to a server whose Retry-After has not passed.
type politeTransport struct {
	next http.RoundTripper
	// quietUntil maps a host to a time.Time.
	quietUntil sync.Map
}

func (t *politeTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if until, ok := t.quietUntil.Load(r.URL.Host); ok && time.Now().Before(until.(time.Time)) {
		return nil, &failure{refused: true, Verdict: conditions.Waiting(v1alpha1.ReasonRateLimited,
			"OpenStack asked for no more calls until %s", until.(time.Time).UTC().Format(time.RFC3339))}
	}
	response, err := t.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusTooManyRequests {
		t.quietUntil.Store(r.URL.Host, time.Now().Add(retryAfter(response.Header.Get("Retry-After"))))
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	return response, nil
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if when, err := http.ParseTime(header); err == nil {
		return min(time.Until(when), maxRetryAfter)
	}
	return 0
}
