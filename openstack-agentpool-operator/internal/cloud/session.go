package cloud

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/outside"
	"quintet.dev/shared/version"
)

const (
	keystone = "Keystone"
	nova     = "Nova"
	neutron  = "Neutron"
	cinder   = "Cinder"
	glance   = "Glance"

	// sessionLifetime bounds how long an old catalog, or the credential of a deleted Secret, stays in memory.
	sessionLifetime = 30 * time.Minute
)

var calls = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "quintet_openstack_calls_total", Help: "Calls to OpenStack, by service and by result: OK or a condition's reason.",
}, []string{"service", "result"})

// Target is a project in a region, and how to reach it.
type Target struct {
	Credentials Credentials
	Region      string
	Timeout     time.Duration
}

// Sessions shares logins among the hosts that have the same Target.
type Sessions struct {
	// RetryLogin is how long a failed login is remembered, so that many hosts do not each repeat it.
	RetryLogin time.Duration

	mu     sync.Mutex
	logins map[Target]*login
}

type login struct {
	started time.Time

	mu       sync.Mutex
	session  *Session
	err      error
	failedAt time.Time
}

// Session is a login to one project. Its token is renewed when it expires.
type Session struct {
	credentials Credentials
	timeout     time.Duration
	provider    *gophercloud.ProviderClient
	clients     map[string]*gophercloud.ServiceClient
	survey      survey
}

// Open returns the session for a target, logging in if needed.
func (s *Sessions) Open(ctx context.Context, target Target) (*Session, error) {
	s.mu.Lock()
	maps.DeleteFunc(s.logins, func(_ Target, l *login) bool { return time.Since(l.started) > sessionLifetime })
	if s.logins == nil {
		s.logins = map[Target]*login{}
	}
	if s.logins[target] == nil {
		s.logins[target] = &login{started: time.Now()}
	}
	l := s.logins[target]
	s.mu.Unlock()

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.session == nil && time.Since(l.failedAt) >= s.RetryLogin {
		if l.session, l.err = connect(ctx, target); l.err != nil {
			l.failedAt = time.Now()
		}
	}
	return l.session, l.err
}

func connect(ctx context.Context, target Target) (*Session, error) {
	s := &Session{credentials: target.Credentials, timeout: target.Timeout, clients: map[string]*gophercloud.ServiceClient{}}
	s.provider = &gophercloud.ProviderClient{HTTPClient: http.Client{
		Transport: &politeTransport{next: NewTransport([]byte(s.credentials.ca))},
		// A redirect would carry the token elsewhere.
		CheckRedirect: outside.NoRedirect,
	}}
	s.provider.UseTokenLock()
	s.provider.UserAgent.Prepend("openstack-agentpool-operator/" + version.Version)
	s.provider.ReauthFunc = func(ctx context.Context) error {
		_, err := s.logIn(ctx)
		return err
	}
	s.clients[keystone] = &gophercloud.ServiceClient{
		ProviderClient: &gophercloud.ProviderClient{HTTPClient: s.provider.HTTPClient}, Endpoint: versioned(s.credentials.authURL, "v3"),
	}
	catalog, err := s.logIn(ctx)
	if err != nil {
		return nil, err
	}
	for _, service := range []struct {
		name, version string
		types         []string
	}{
		{nova, "v2.1", []string{"compute"}}, {neutron, "v2.0", []string{"network"}}, {glance, "v2", []string{"image"}},
		{cinder, "v3/" + s.credentials.projectID, []string{"volumev3", "block-storage"}},
	} {
		address := publicEndpoint(catalog, target.Region, service.types)
		parsed, err := url.Parse(address)
		if err != nil || parsed.Host == "" {
			return nil, conditions.Stall(v1alpha1.ReasonConfigurationRejected, "The catalog has no public endpoint of %s in region %q", service.name, target.Region)
		}
		if parsed.Scheme != "https" && !s.credentials.allowHTTP {
			return nil, conditions.Stall(v1alpha1.ReasonHTTPSRequired, "The public endpoint of %s is plain HTTP: use HTTPS, or set allow-insecure-http to true in the Secret", service.name)
		}
		s.clients[service.name] = &gophercloud.ServiceClient{ProviderClient: s.provider, Endpoint: versioned(address, service.version)}
	}
	return s, nil
}

func (s *Session) logIn(ctx context.Context) (catalog *tokens.ServiceCatalog, err error) {
	var (
		token   string
		project *tokens.Project
	)
	err = s.call(ctx, keystone, "logging in", func(ctx context.Context, c *gophercloud.ServiceClient) (err error) {
		result := tokens.Create(ctx, c, &tokens.AuthOptions{ApplicationCredentialID: s.credentials.id, ApplicationCredentialSecret: s.credentials.secret})
		if catalog, err = result.ExtractServiceCatalog(); err == nil {
			token = result.Header.Get("X-Subject-Token")
			project, err = result.ExtractProject()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if project == nil || project.ID != s.credentials.projectID {
		return nil, &failure{refused: true, Verdict: conditions.Stall(v1alpha1.ReasonProjectScopeMismatch,
			"The application credential belongs to another project than the Secret's project-id")}
	}
	s.provider.SetToken(token)
	return catalog, nil
}

func publicEndpoint(catalog *tokens.ServiceCatalog, region string, types []string) string {
	for _, wanted := range types {
		for _, entry := range catalog.Entries {
			for _, endpoint := range entry.Endpoints {
				if entry.Type == wanted && endpoint.Interface == "public" && cmp.Or(endpoint.RegionID, endpoint.Region) == region {
					return endpoint.URL
				}
			}
		}
	}
	return ""
}

var endsInVersion = regexp.MustCompile(`//.+/v\d+(\.\d+)?(/[^/]+)?/$`)

// versioned adds the API's version to an endpoint that lacks it; catalogs have both forms.
func versioned(endpoint, apiVersion string) string {
	endpoint = gophercloud.NormalizeURL(endpoint)
	if endsInVersion.MatchString(endpoint) {
		return endpoint
	}
	return endpoint + apiVersion + "/"
}

type request func(context.Context, *gophercloud.ServiceClient) error

// call makes one request within the session's timeout.
func (s *Session) call(ctx context.Context, service, action string, do request) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return s.callUnbounded(ctx, service, action, do)
}

func (s *Session) callUnbounded(ctx context.Context, service, action string, do request) error {
	err, result := do(ctx, s.clients[service]), "OK"
	if err != nil {
		err = s.explain(service, action, err)
		if f := asFailure(err); !f.absent {
			result = f.Reason
		}
	}
	calls.WithLabelValues(service, result).Inc()
	return err
}
