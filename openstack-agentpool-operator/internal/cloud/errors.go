package cloud

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/outside"
)

// failure is a call that did not succeed. Its text holds no URL, token or raw reply.
type failure struct {
	conditions.Verdict
	status int
	// refused says that the call certainly changed nothing.
	refused bool
	// absent says that the service itself, and not something in front of it, knows no such resource.
	absent bool
}

func (f *failure) Unwrap() error { return f.Verdict }

func asFailure(err error) failure {
	if found, ok := errors.AsType[*failure](err); ok {
		return *found
	}
	return failure{}
}

// Refused reports whether a failed call certainly changed nothing. After a timeout or a 5xx it may have.
func Refused(err error) bool { return asFailure(err).refused }

// IsConflict reports whether a call was answered with 409, for a cause other than a quota.
func IsConflict(err error) bool {
	f := asFailure(err)
	return f.status == http.StatusConflict && f.Reason != v1alpha1.ReasonQuotaExceeded
}

// fault is the error document of Nova, Cinder and Neutron: one member, named for the kind of error.
type fault struct {
	name    string
	Type    string `json:"type"`
	Message string `json:"message"`
}

func parseFault(body []byte) fault {
	var members map[string]fault
	if json.Unmarshal(body, &members) == nil && len(members) == 1 {
		for name, found := range members {
			found.name = name
			return found
		}
	}
	return fault{}
}

func (s *Session) explain(service, action string, err error) error {
	if reauth, ok := errors.AsType[*gophercloud.ErrUnableToReauthenticate](err); ok {
		// The login's own status, which is 404 for a deleted credential, says nothing about the resource.
		return &failure{Verdict: asFailure(reauth.ErrReauth).Verdict, refused: true}
	}
	if again, ok := errors.AsType[*gophercloud.ErrErrorAfterReauthentication](err); ok {
		err = again.ErrOriginal
	}
	if known, ok := errors.AsType[*failure](err); ok {
		return known
	}
	reply, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	if !ok {
		return &failure{Verdict: conditions.Waiting(v1alpha1.ReasonOpenStackRequestFailed, "%s: %s: %s", service, action, outside.Cause(err))}
	}
	status, detail := reply.Actual, parseFault(reply.Body)
	text := fmt.Sprintf("%s: %s: HTTP %d", service, action, status)
	if id := requestID.FindString(cmp.Or(reply.ResponseHeader.Get("X-Openstack-Request-Id"), reply.ResponseHeader.Get("X-Compute-Request-Id"))); id != "" {
		text += " (" + id + ")"
	}
	f := &failure{
		status: status, refused: status/100 == 4 && status != http.StatusRequestTimeout,
		Verdict: conditions.Waiting(v1alpha1.ReasonOpenStackRequestFailed, "%s", text),
	}
	if detail.Message != "" {
		text += ": " + s.scrub(detail.Message)
	}
	switch {
	case status == http.StatusTooManyRequests:
		f.Reason = v1alpha1.ReasonRateLimited
	case status == http.StatusUnauthorized, service == keystone && (status == http.StatusNotFound || status == http.StatusForbidden):
		f.Verdict = conditions.Stall(v1alpha1.ReasonCredentialsUnavailable, "%s; check auth-url, and that the application credential exists and has not expired", f.Message)
	case isQuota(status, detail):
		f.Verdict = conditions.Stall(v1alpha1.ReasonQuotaExceeded, "%s; raise the limit or free some of it", text)
	case status == http.StatusNotFound:
		f.absent = detail.name == "itemNotFound" || (strings.HasSuffix(detail.Type, "NotFound") && detail.Type != "HTTPNotFound")
		if f.absent {
			f.Verdict = conditions.Stall(v1alpha1.ReasonConfigurationRejected, "%s", text)
		}
	case f.refused:
		f.Verdict = conditions.Stall(v1alpha1.ReasonConfigurationRejected, "%s", text)
	}
	return f
}

// isQuota knows each service's way: Nova answers 403, Cinder and Glance 413, and Neutron 409.
func isQuota(status int, detail fault) bool {
	message := strings.ToLower(detail.Message)
	return status == http.StatusRequestEntityTooLarge ||
		(status == http.StatusForbidden && (strings.Contains(message, "quota") || strings.Contains(message, "exceeded"))) ||
		(status == http.StatusConflict && (detail.Type == "OverQuota" || detail.Type == "IpAddressGenerationFailure"))
}

var (
	requestID = regexp.MustCompile(`^req-[0-9a-f-]{1,36}$`)
	sensitive = regexp.MustCompile(`(?i)\S+://\S*|\S*(password|token|secret|key)\S*\s*[=:]\s*\S+|[\w+/=-]{48,}`)
)

// scrub makes a service's explanation fit for a status: its first line, without URLs or anything like a token.
func (s *Session) scrub(text string) string {
	for _, secret := range []string{s.credentials.secret, s.provider.Token()} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[hidden]")
		}
	}
	text, _, _ = strings.Cut(strings.TrimSpace(text), "\n")
	return conditions.Truncate(strings.TrimRight(sensitive.ReplaceAllString(text, "[hidden]"), ". "), 300)
}
