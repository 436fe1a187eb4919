// Package cloud is all that speaks to OpenStack.
package cloud

import (
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"net/url"
	"strings"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/shared/conditions"
)

// Credentials are the checked contents of a Secret.
type Credentials struct {
	authURL, projectID, id, secret, ca string
	allowHTTP                          bool
}

// ParseCredentials reads a Secret's data. Its errors quote no value.
func ParseCredentials(data map[string][]byte) (Credentials, error) {
	// `kubectl create secret --from-file` keeps the file's last newline, and some editors add a byte order mark.
	value := func(key string) string { return strings.TrimSpace(strings.TrimPrefix(string(data[key]), "\ufeff")) }
	for _, key := range []string{"auth-url", "project-id", "application-credential-id", "application-credential-secret"} {
		if value(key) == "" {
			return Credentials{}, conditions.Stall(v1alpha1.ReasonMissingCredentialKey, "the key %s is missing or empty", key)
		}
	}
	c := Credentials{
		authURL: strings.TrimRight(value("auth-url"), "/"), projectID: value("project-id"), ca: value("ca.crt"),
		id: value("application-credential-id"), secret: value("application-credential-secret"),
	}
	if _, given := data["allow-insecure-http"]; given {
		policy := value("allow-insecure-http")
		if policy != "true" && policy != "false" {
			return Credentials{}, conditions.Stall(v1alpha1.ReasonInvalidHTTPPolicy, "allow-insecure-http must be true or false")
		}
		c.allowHTTP = policy == "true"
	}
	parsed, err := url.Parse(c.authURL)
	if err != nil || (parsed.Scheme != "https" && parsed.Scheme != "http") || parsed.Hostname() == "" || parsed.User != nil || strings.ContainsAny(c.authURL, "?#") {
		return Credentials{}, conditions.Stall(v1alpha1.ReasonInvalidAuthenticationURL, "auth-url must be Keystone's absolute URL, with no user, query or fragment")
	}
	if parsed.Scheme == "http" && !c.allowHTTP {
		return Credentials{}, conditions.Stall(v1alpha1.ReasonHTTPSRequired, "auth-url is plain HTTP: use HTTPS, or set allow-insecure-http to true")
	}
	if c.ca != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(c.ca)) {
		return Credentials{}, conditions.Stall(v1alpha1.ReasonInvalidCACertificate, "ca.crt holds no PEM certificate")
	}
	return c, nil
}

// Scope identifies the place where resources live. A new credential for the same project keeps it.
func (c Credentials) Scope(region string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", c.authURL, c.projectID, region)))
}
