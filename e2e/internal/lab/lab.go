// Package lab is a kind cluster for the demo and the e2e suites. There is one per machine.
package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/kind/pkg/cluster"

	"quintet.dev/e2e/internal/command"
	"quintet.dev/e2e/internal/engine"
	"quintet.dev/e2e/internal/image"
)

const (
	// ClusterName is the lab's name in kind.
	ClusterName = "quintet"
	// ControlPlane names that node, and its container.
	ControlPlane = ClusterName + "-control-plane"
	// Network is the Docker network that the nodes are on.
	Network = "kind"
)

// Workers names the worker nodes, and their containers.
var Workers = []string{ClusterName + "-worker", ClusterName + "-worker2", ClusterName + "-worker3"}

// Lab is a checkout and a Docker engine, and after Up or Open also the cluster on it.
type Lab struct {
	// Root is the checkout.
	Root   string
	Engine engine.Engine
	Bases  image.Bases

	Config *rest.Config
	// Client knows the kinds in client-go's global scheme; a story adds its own to that.
	Client client.WithWatch
}

func newLab(found engine.Engine) (*Lab, error) {
	log.SetLogger(logr.Discard())
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.work")); err == nil {
			return &Lab{Root: dir, Engine: found, Bases: image.Bases{Engine: found}}, nil
		}
	}
	return nil, errors.New("run this inside a checkout of Quintet")
}

// WithEngine returns a Lab that can build images, starting an engine if needed.
func WithEngine(ctx context.Context) (*Lab, error) {
	unlock, err := command.Lock(ctx, "the engine")
	if err != nil {
		return nil, err
	}
	defer unlock()
	found, err := engine.Ensure(ctx)
	if err != nil {
		return nil, err
	}
	return newLab(found)
}

// Open connects to a lab that is up.
func Open(ctx context.Context) (lab *Lab, err error) {
	found, err := engine.Find(ctx)
	if err == nil {
		lab, err = newLab(found)
	}
	if err == nil {
		err = lab.connect()
	}
	if err != nil {
		return nil, fmt.Errorf("the lab is not up; run `make lab`: %w", err)
	}
	return lab, nil
}

// Path returns a path in the checkout.
func (l *Lab) Path(elem ...string) string { return filepath.Join(append([]string{l.Root}, elem...)...) }

// Tool returns the path of a program that `make tools` fetched.
func (l *Lab) Tool(name string) string { return l.Path(".cache", "bin", name) }

// Kubeconfig returns the path of the lab's kubeconfig.
func (l *Lab) Kubeconfig() string { return l.Path(".cache", "kubeconfig") }

func provider() *cluster.Provider { return cluster.NewProvider(cluster.ProviderWithDocker()) }

func (l *Lab) connect() error {
	text, err := provider().KubeConfig(ClusterName, false)
	if err != nil {
		return err
	}
	// Another process may be reading the file, so it is written only when it changes.
	if present, _ := os.ReadFile(l.Kubeconfig()); string(present) != text {
		if err := os.WriteFile(l.Kubeconfig(), []byte(text), 0o600); err != nil {
			return err
		}
	}
	if l.Config, err = clientcmd.RESTConfigFromKubeConfig([]byte(text)); err != nil {
		return err
	}
	l.Config.QPS = -1
	l.Client, err = client.NewWithWatch(l.Config, client.Options{})
	return err
}

// Kubectl runs kubectl against the lab.
func (l *Lab) Kubectl(ctx context.Context, args ...string) (string, error) {
	return command.Output(ctx, l.Tool("kubectl"), append([]string{"--kubeconfig", l.Kubeconfig()}, args...)...)
}

// Apply applies YAML text in a namespace, which it makes if needed.
func (l *Lab) Apply(ctx context.Context, namespace, manifests string) error {
	text := fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %q}\n---\n%s", namespace, manifests)
	_, err := command.Feed(ctx, strings.NewReader(text), l.Tool("kubectl"), "--kubeconfig", l.Kubeconfig(),
		"apply", "--server-side", "--force-conflicts", "--namespace", namespace, "--filename", "-")
	return err
}

// ApplyFile is Apply for a file in the checkout.
func (l *Lab) ApplyFile(ctx context.Context, namespace string, elem ...string) error {
	text, err := os.ReadFile(l.Path(elem...))
	if err != nil {
		return err
	}
	return l.Apply(ctx, namespace, string(text))
}

// Helm runs Helm against the lab.
func (l *Lab) Helm(ctx context.Context, args ...string) (string, error) {
	return command.Output(ctx, l.Tool("helm"), append([]string{"--kubeconfig", l.Kubeconfig()}, args...)...)
}
