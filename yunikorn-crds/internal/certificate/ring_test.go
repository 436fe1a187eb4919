package certificate

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const host = "webhook.system.svc"

func verify(served, trusted ring, now time.Time) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(trusted.bundle())
	_, err := served.serving(now).Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: now})
	return err
}

func TestRotationNeverLeavesAReplicaUntrusted(t *testing.T) {
	const step = 5 * 24 * time.Hour
	now, served := time.Now(), map[string]bool{}
	old, err := ring{}.renewed([]string{host}, now)
	require.NoError(t, err)
	for range 4 * lifetime / step {
		now = now.Add(step)
		current, err := parseRing(old.encode()).renewed([]string{host}, now)
		require.NoError(t, err)
		require.NoError(t, verify(current, old, now), "an API server that lags")
		require.NoError(t, verify(old, current, now), "a replica that lags")
		require.LessOrEqual(t, len(current), 2)
		served[current.serving(now).Leaf.SerialNumber.String()], old = true, current
	}
	assert.Greater(t, len(served), 4)
}

func TestAnUnfitCertificateIsReplaced(t *testing.T) {
	now := time.Now()
	foreign, err := ring{}.renewed([]string{"other.system.svc"}, now)
	require.NoError(t, err)
	expired, err := ring{}.renewed([]string{host}, now.Add(-2*lifetime))
	require.NoError(t, err)
	for _, unfit := range []ring{foreign, expired, parseRing(expired.bundle())} {
		renewed, err := unfit.renewed([]string{host}, now)
		require.NoError(t, err)
		assert.Len(t, renewed, 1)
		assert.NoError(t, verify(renewed, renewed, now))
	}
}
