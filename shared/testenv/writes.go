package testenv

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
)

// RoundTripFunc is a function that serves as an http.RoundTripper.
type RoundTripFunc func(*http.Request) (*http.Response, error)

// RoundTrip calls f.
func (f RoundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// IsWrite reports whether a request changes state. Events do not count: they are sent
// in the background, and nothing depends on them.
func IsWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && r.Method != http.MethodHead &&
		!strings.HasPrefix(r.URL.Path, "/apis/events.k8s.io/") && !r.URL.Query().Has("dryRun")
}

// Writes lists the operator's writes to the API server so far, as "METHOD path".
func (o *Operator) Writes() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.writes)
}

func (o *Operator) invalidWrites() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.invalid
}

func (o *Operator) deniedRequests() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(o.denied)))
}

func (o *Operator) record(next http.RoundTripper) http.RoundTripper {
	return RoundTripFunc(func(r *http.Request) (*http.Response, error) {
		call := r.Method + " " + r.URL.Path
		if IsWrite(r) {
			o.mu.Lock()
			o.writes = append(o.writes, call)
			o.mu.Unlock()
		}
		response, err := next.RoundTrip(r)
		if err == nil && IsWrite(r) && response.StatusCode == http.StatusUnprocessableEntity {
			o.mu.Lock()
			o.invalid++
			o.mu.Unlock()
		}
		if err != nil || response.StatusCode != http.StatusForbidden {
			return response, err
		}
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return nil, err
		}
		_ = response.Body.Close()
		response.Body = io.NopCloser(bytes.NewReader(body))
		// Quotas and admission policies answer 403 as well; only RBAC says "cannot".
		if bytes.Contains(body, []byte(" cannot ")) {
			o.mu.Lock()
			o.denied = append(o.denied, call)
			o.mu.Unlock()
		}
		return response, nil
	})
}
