// Package splittest checks that instances of an operator can split the work by --watch-namespaces.
package splittest

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"quintet.dev/shared/await"
	"quintet.dev/shared/operator"
	"quintet.dev/shared/testenv"
)

var resourcePath = regexp.MustCompile(`^/(?:api|apis/[^/]+)/v[^/]+/(?:namespaces/([^/]+)/)?([^/]+)`)

// Start starts an instance with leader election, and returns once it leads. The test fails if
// it reads or writes anything beyond its namespaces, its own and the named cluster-scoped resources.
func Start(t testing.TB, env *testenv.Env, run testenv.Run, clusterScoped ...string) *testenv.Operator {
	t.Helper()
	plain, namespaces := run, append([]string{testenv.OperatorNamespace}, run.Namespaces...)
	run.Transport = func(next http.RoundTripper) http.RoundTripper {
		if plain.Transport != nil {
			next = plain.Transport(next)
		}
		return testenv.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if parts := resourcePath.FindStringSubmatch(r.URL.Path); parts != nil {
				assert.True(t, slices.Contains(namespaces, parts[1]) || slices.Contains(clusterScoped, parts[2]),
					"the instance for %v sent %s %s", plain.Namespaces, r.Method, r.URL.Path)
			}
			return next.RoundTrip(r)
		})
	}
	run.Definition.Configure = func(options operator.Options, settings *manager.Options) error {
		settings.LeaderElection = true
		return plain.Definition.Configure(options, settings)
	}
	var elected <-chan struct{}
	run.Definition.Setup = func(ctx context.Context, rt *operator.Runtime) error {
		elected = rt.Elected()
		return plain.Definition.Setup(ctx, rt)
	}
	instance := env.Start(t, run)
	ctx, cancel := context.WithTimeout(t.Context(), await.Patience)
	defer cancel()
	select {
	case <-elected:
	case <-ctx.Done():
		t.Fatalf("the instance for %v did not get a Lease", run.Namespaces)
	}
	return instance
}
