// Package testenv runs an operator in a test against a real etcd and
// kube-apiserver, with the CRDs and the permissions of its chart.
//
// There are no other controllers: nothing schedules or runs a pod, and nothing collects garbage.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"quintet.dev/shared/operator"
)

// OperatorNamespace is the namespace that the operator under test believes it runs in.
const OperatorNamespace = "operator-system"

// Config says what an API server is started with.
type Config struct {
	// Definition supplies the scheme.
	Definition operator.Definition
	// Chart is the operator's chart folder; its files/crds and files/rbac.yaml are installed.
	Chart string
	// CRDs are further files or folders to install.
	CRDs []string
	// Flags are further flags for the API server, by name.
	Flags map[string]string
}

// Env is a running API server.
type Env struct {
	// Client and Config are an administrator's. The client has no cache.
	Client client.WithWatch
	Config *rest.Config
	// Server gives access to the processes, to add a user or restart one.
	Server *envtest.Environment
	// OperatorConfig has the chart's permissions and no others.
	OperatorConfig *rest.Config

	flags map[string]string
	// restarts is true of a Replica, which denies requests until it has read the roles.
	restarts bool
}

// Main is a TestMain: it starts an API server into *env, runs the tests and stops it.
func Main(m *testing.M, env **Env, config Config) {
	started, err := Start(config)
	if err != nil {
		fmt.Fprintln(os.Stderr, "starting the test API server:", err)
		os.Exit(1)
	}
	*env = started
	code := m.Run()
	if err := started.Server.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, "stopping the test API server:", err)
	}
	os.Exit(code)
}

// Start starts an API server. The caller stops env.Server.
func Start(config Config) (*Env, error) {
	assets, err := assetsDir()
	if err != nil {
		return nil, err
	}
	log.SetLogger(zap.New(zap.WriteTo(io.Discard)))
	klog.SetLogger(log.Log)
	scheme, err := operator.NewScheme(config.Definition)
	if err != nil {
		return nil, err
	}
	server := &envtest.Environment{
		BinaryAssetsDirectory:    assets,
		CRDDirectoryPaths:        append([]string{filepath.Join(config.Chart, "files", "crds")}, config.CRDs...),
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: Patience},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: 3 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
	}
	env := &Env{Server: server, flags: config.Flags}
	env.configure(server.ControlPlane.GetAPIServer())
	if env.Config, err = server.Start(); err == nil {
		env.Config.QPS = -1
		env.Client, err = client.NewWithWatch(env.Config, client.Options{Scheme: scheme})
	}
	if err == nil {
		err = env.grantChartPermissions(context.Background(), config.Chart)
	}
	if err != nil {
		return nil, errors.Join(err, server.Stop())
	}
	return env, nil
}

func (e *Env) configure(server *envtest.APIServer) {
	server.Configure().
		// OpenShift runs this plugin, so a missing finalizers permission must fail here too.
		Append("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").
		Set("service-cluster-ip-range", "10.96.0.0/16")
	for name, value := range e.flags {
		server.Configure().Set(name, value)
	}
}

// assetsDir finds etcd and kube-apiserver: where the user says, else where make put them.
func assetsDir() (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		return dir, nil
	}
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		candidate := filepath.Join(dir, ".cache", "bin")
		if _, err := os.Stat(filepath.Join(candidate, "kube-apiserver")); err == nil {
			return candidate, nil
		}
	}
	return "", errors.New("no kube-apiserver found: run `make tools` once, or set KUBEBUILDER_ASSETS")
}

// Namespace makes a namespace for one test.
func (e *Env) Namespace(t testing.TB) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	require.NoError(t, e.Client.Create(t.Context(), namespace))
	return namespace.Name
}

// CompatDir returns a folder of other projects' manifests, or skips the test without one.
func CompatDir(t testing.TB, elem ...string) string {
	t.Helper()
	root := os.Getenv("QUINTET_COMPAT_DIR")
	if root == "" {
		t.Skip("QUINTET_COMPAT_DIR is unset, and other projects' manifests are not part of this repository")
	}
	return filepath.Join(append([]string{root}, elem...)...)
}
