package openstacklab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/shared/await"
	"quintet.dev/shared/hypershifttest"
)

// Operator names the module, its chart and its namespace.
const Operator = "openstack-agentpool-operator"

func init() { utilruntime.Must(v1alpha1.AddToScheme(scheme.Scheme)) }

// Install starts OpenStack, and installs HyperShift's CRDs and the operator.
func Install(ctx context.Context, l *lab.Lab) (*Cloud, error) {
	for _, file := range hypershifttest.CRDs(l.Root) {
		if _, err := l.Kubectl(ctx, "apply", "--server-side", "--force-conflicts", "--filename", file); err != nil {
			return nil, err
		}
	}
	// Without an election, a killed operator's successor need not wait for the Lease.
	if err := l.Install(ctx, Operator, "--set", "checkInterval=15s", "--set", "extraArgs={--leader-elect=false}"); err != nil {
		return nil, err
	}
	return Start(ctx, l)
}

// Site is a hosted cluster in one namespace, with a project of its own.
type Site struct {
	hypershifttest.Cluster
	Cloud   *Cloud
	Project *Project
	Pool    *v1alpha1.OpenStackAgentPool
	// Downloads counts those of the ISO.
	Downloads atomic.Int32
}

// NewSite applies the example pool. The ISO is served until ctx ends. authURL, if given, replaces Keystone's.
func (c *Cloud) NewSite(ctx context.Context, namespace, authURL string) (s *Site, err error) {
	s = &Site{
		Cluster: hypershifttest.Cluster{Client: c.lab.Client, Namespace: namespace, ControlPlane: namespace}, Cloud: c,
		Pool: &v1alpha1.OpenStackAgentPool{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "workers"}},
	}
	if s.Project, err = c.NewProject(ctx, namespace); err != nil {
		return nil, err
	}
	if authURL != "" {
		s.Project.Secret["auth-url"] = []byte(authURL)
	}
	imageService, err := c.serve(ctx, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		s.Downloads.Add(1)
		// Glance wants to see the volume descriptor of an ISO 9660 file.
		fmt.Fprint(w, strings.Repeat("\x00", 32<<10), "\x01CD001\x01", strings.Repeat("\x00", 1<<20))
	}))
	if err != nil {
		return nil, err
	}
	example, err := os.ReadFile(c.lab.Path(Operator, "examples", "pool.yaml"))
	if err != nil {
		return nil, err
	}
	// On a busy machine Nova has taken over 100 seconds to answer a create.
	adapt := strings.NewReplacer("clusters-guest", namespace, "RegionOne", "lab\n    apiTimeoutSeconds: 240")
	return s, errors.Join(
		c.lab.Apply(ctx, namespace, adapt.Replace(string(example))),
		s.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "openstack"}, Data: s.Project.Secret}),
		s.Create(ctx, "http://"+imageService+"/bytoken/lab/full.iso"))
}

// AwaitHost waits until the host that was made for an AgentMachine gives a reason, with a text in its message.
func (s *Site) AwaitHost(ctx context.Context, machine, reason, text string) (host *v1alpha1.OpenStackAgent, err error) {
	err = await.Poll(ctx, Patience, func() error {
		var hosts v1alpha1.OpenStackAgentList
		if err := s.Client.List(ctx, &hosts, client.InNamespace(s.Namespace), client.MatchingLabels{v1alpha1.LabelAgentMachine: machine}); err != nil || len(hosts.Items) == 0 {
			return errors.Join(err, fmt.Errorf("%s has no host", machine))
		}
		host = &hosts.Items[0]
		ready, err := await.CurrentReady(ctx, s.Client, host)
		if err == nil && (ready.Reason != reason || !strings.Contains(ready.Message, text)) {
			err = fmt.Errorf("the host of %s says %s: %s", machine, ready.Reason, ready.Message)
		}
		return err
	})
	return host, err
}

// BootHost plays the VM of an AgentMachine once its server runs, and waits for its Agent, named like the server, to be approved.
func (s *Site) BootHost(ctx context.Context, machine string) (*v1alpha1.OpenStackAgent, error) {
	host, err := s.AwaitHost(ctx, machine, v1alpha1.PhaseWaitingForDiscovery, "")
	if err != nil {
		return nil, err
	}
	if err := s.Boot(ctx, host.Status.ServerID, host.Status.MACAddress, host.Status.OSVolumeID[:20]); err != nil {
		return nil, err
	}
	return host, await.Poll(ctx, Patience, func() error { return s.Approved(ctx, host.Status.ServerID) })
}

// AwaitGone waits until an object no longer exists.
func (s *Site) AwaitGone(ctx context.Context, obj client.Object) error {
	return await.Poll(ctx, Patience, func() error { return await.Absent(ctx, s.Client, obj) })
}
