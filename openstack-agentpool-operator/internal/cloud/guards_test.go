package cloud_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/cloud"
	"quintet.dev/openstack-agentpool-operator/internal/cloud/cloudtest"
	"quintet.dev/shared/fault"
)

func TestBadSecrets(t *testing.T) {
	for _, c := range []struct{ key, value, reason string }{
		{"project-id", " \n", v1alpha1.ReasonMissingCredentialKey},
		{"auth-url", "https://user:marker@keystone.invalid/v3", v1alpha1.ReasonInvalidAuthenticationURL},
		{"auth-url", "https://keystone.invalid/v3?marker", v1alpha1.ReasonInvalidAuthenticationURL},
		{"auth-url", "marker.invalid", v1alpha1.ReasonInvalidAuthenticationURL},
		{"allow-insecure-http", "True", v1alpha1.ReasonInvalidHTTPPolicy},
		{"allow-insecure-http", "false", v1alpha1.ReasonHTTPSRequired},
		{"ca.crt", "marker", v1alpha1.ReasonInvalidCACertificate},
	} {
		secret := standInSecret("http://keystone.invalid")
		secret[c.key] = []byte(c.value)
		_, err := cloud.ParseCredentials(secret)
		require.Equal(t, c.reason, reason(err), c.value)
		assert.NotContains(t, err.Error(), "marker")
	}
}

func TestTLSIsVerifiedAndRequiredOfTheCatalog(t *testing.T) {
	server := httptest.NewTLSServer(cloudtest.New())
	defer server.Close()
	secret := standInSecret(server.URL)
	delete(secret, "allow-insecure-http")
	_, err := open(t, secret, "RegionOne")
	require.ErrorContains(t, err, "not trusted")
	secret["ca.crt"] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	_, err = open(t, secret, "RegionOne")
	assert.Equal(t, v1alpha1.ReasonHTTPSRequired, reason(err))
}

// answering logs in, after which answer serves every call.
func answering(t *testing.T, answer http.HandlerFunc) (*cloud.Session, *cloudtest.Cloud) {
	standIn := cloudtest.New()
	server := httptest.NewServer(standIn)
	t.Cleanup(server.Close)
	session, err := open(t, standInSecret(server.URL), "RegionOne")
	require.NoError(t, err)
	standIn.With(func(s *cloudtest.State) {
		s.Intercept = func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) bool {
			answer(w, r)
			return true
		}
	})
	return session, standIn
}

func TestOddRepliesAreErrors(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"no member": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") },
		"huge": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, strings.Repeat(" ", 33<<20), `{"servers": []}`)
		},
		"redirect": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/elsewhere", http.StatusFound) },
		"endless": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"servers": [{}], "servers_links": [{"rel": "next", "href": "?marker=same"}]}`)
		},
	} {
		session, standIn := answering(t, answer)
		_, err := session.Find(t.Context(), cloud.Server, "owner")
		assert.Equal(t, v1alpha1.ReasonOpenStackRequestFailed, reason(err), name)
		assert.Zero(t, standIn.Count("elsewhere"))
	}
}

func TestChaosAnEndlessListIsRefusedInBoundedMemory(t *testing.T) {
	pagesOf := func(items string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			marker, _ := strconv.Atoi(r.URL.Query().Get("marker"))
			fmt.Fprintf(w, `{"servers": [%s], "servers_links": [{"rel": "next", "href": "?marker=%d"}]}`, items, marker+1)
		}
	}
	floods := []struct {
		answer           http.HandlerFunc
		says             string
		calls, mebibytes int
	}{
		{func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, fault.Flood(`{"servers": [`, " ")) }, "larger than", 1, 200},
		{pagesOf(strings.Repeat("{},", 2<<20) + "{}"), "does not end", 1, 200},
		{pagesOf("{}"), "does not end", 1000, 50},
		{pagesOf(`{"name": "` + strings.Repeat("n", 4<<20) + `"}`), "does not end", 16, 150},
	}
	if !fault.Thorough() {
		floods = floods[:3]
	}
	for _, flood := range floods {
		session, standIn := answering(t, flood.answer)
		fault.RequireMemoryBelow(t, flood.mebibytes, func() {
			_, err := session.Find(t.Context(), cloud.Server, "owner")
			assert.ErrorContains(t, err, flood.says)
		})
		assert.Equal(t, flood.calls, standIn.Count("servers"))
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	session, standIn := answering(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	for range 3 {
		_, err := session.Get(t.Context(), cloud.Server, "id")
		assert.Equal(t, v1alpha1.ReasonRateLimited, reason(err))
	}
	assert.Equal(t, 1, standIn.Count("servers"))
}

func FuzzReplies(f *testing.F) {
	f.Add(uint8(4), `{"itemNotFound": {"message": "gone"}}`)
	f.Add(uint8(4), `<html>Not Found</html>`)
	f.Add(uint8(0), `{"badRequest": {"message": "`+cloudtest.Secret+` at https://nova.invalid/x"}}`)
	f.Fuzz(func(t *testing.T, code uint8, body string) {
		status := 400 + int(code)%110
		session, _ := answering(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		})
		if _, err := session.Get(t.Context(), cloud.Server, "id"); err == nil {
			assert.True(t, status == http.StatusNotFound && strings.Contains(body, "NotFound"), "only the service's own 404 is absence")
		} else {
			assert.NotContains(t, err.Error(), cloudtest.Secret)
			assert.NotContains(t, err.Error(), "https://nova")
		}
	})
}
