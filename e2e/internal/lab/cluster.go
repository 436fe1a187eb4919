package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"quintet.dev/e2e/internal/command"
	"quintet.dev/e2e/internal/engine"
	"quintet.dev/e2e/internal/nodeimage"
	"quintet.dev/shared/await"
)

// ContainerLabel marks containers that suites start beside the cluster, so that Down removes them.
const ContainerLabel = "quintet.dev/lab"

const (
	defaultNodeImage = "kindest/node:v1.34.3"
	createTimeout    = 12 * time.Minute
	healthTimeout    = 4 * time.Minute
)

// A single control plane needs no elections, and on a busy machine it would lose them.
// Nor does a cluster that is thrown away need etcd to wait for the disk.
const kubeadmPatch = `
kind: ClusterConfiguration
apiVersion: kubeadm.k8s.io/v1beta3
etcd:
  local:
    extraArgs: {unsafe-no-fsync: "true"}
scheduler:
  extraArgs: {leader-elect: "false"}
controllerManager:
  extraArgs: {leader-elect: "false", node-monitor-grace-period: 3m}
`

// Up returns a healthy lab. It keeps one that works, and replaces one that is broken or half made.
func Up(ctx context.Context) (*Lab, error) {
	lab, err := WithEngine(ctx)
	if err != nil {
		return nil, err
	}
	unlock, err := command.Lock(ctx, "the lab")
	if err != nil {
		return nil, err
	}
	defer unlock()

	nodes, err := provider().ListNodes(ClusterName)
	if err != nil {
		return nil, err
	}
	if len(nodes) > 0 {
		err := lab.awaitHealth(ctx)
		if err == nil || ctx.Err() != nil {
			return lab, err
		}
		log.Printf("Replacing the lab, which is broken: %v", err)
		if err := lab.removeContainers(ctx); err != nil {
			return nil, err
		}
	}
	if err := lab.create(ctx); err != nil {
		return nil, err
	}
	return lab, nil
}

func (l *Lab) create(ctx context.Context) (err error) {
	nodeImage := cmp.Or(os.Getenv("KIND_NODE_IMAGE"), defaultNodeImage)
	if !l.Bases.Obtain(ctx, nodeImage) {
		if nodeImage != defaultNodeImage {
			return fmt.Errorf("KIND_NODE_IMAGE names %s, which the engine neither has nor can pull", nodeImage)
		}
		if nodeImage, err = (nodeimage.Builder{Bases: l.Bases, Root: l.Root, Bin: l.Tool("")}).Build(ctx); err != nil {
			return err
		}
	}
	config := &v1alpha4.Cluster{
		Nodes:                []v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole}},
		KubeadmConfigPatches: []string{kubeadmPatch},
	}
	for range Workers {
		config.Nodes = append(config.Nodes, v1alpha4.Node{Role: v1alpha4.WorkerRole})
	}
	log.Printf("Creating a kind cluster with %d workers from %s", len(Workers), nodeImage)
	// kind takes no context, so it is abandoned on a timeout; removing its containers then ends it.
	created := make(chan error, 1)
	go func() {
		created <- provider().Create(ClusterName, cluster.CreateWithV1Alpha4Config(config), cluster.CreateWithNodeImage(nodeImage),
			cluster.CreateWithKubeconfigPath(l.Kubeconfig()), cluster.CreateWithRetain(true))
	}()
	select {
	case err = <-created:
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(createTimeout):
		err = fmt.Errorf("kind did not finish in %s", createTimeout)
	}
	if err == nil {
		err = l.awaitHealth(ctx)
	}
	if err == nil {
		return nil
	}
	if failed := kindexec.RunErrorForError(err); failed != nil {
		err = fmt.Errorf("%w\n%s", err, failed.Output[max(0, len(failed.Output)-2000):])
	}
	logs := l.Path("artifacts", "lab")
	_ = provider().CollectLogs(ClusterName, logs) // Half-made nodes lack some of the logs.
	return errors.Join(fmt.Errorf("creating the cluster (the nodes' logs are in %s): %w", logs, err), l.removeContainers(context.WithoutCancel(ctx)))
}

func (l *Lab) awaitHealth(ctx context.Context) error {
	running, err := command.Output(ctx, "docker", "ps", "--format", "{{.Names}}")
	if err != nil {
		return err
	}
	nodes := append([]string{ControlPlane}, Workers...)
	for _, node := range nodes {
		if !slices.Contains(strings.Fields(running), node) {
			return fmt.Errorf("container %s is not running", node)
		}
	}
	if err := l.connect(); err != nil {
		return err
	}
	if err := l.Engine.Forward(ctx, strings.TrimPrefix(l.Config.Host, "https://")); err != nil {
		return err
	}
	return await.Poll(ctx, healthTimeout, func() error {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		for _, node := range nodes {
			if err := l.NodeReady(ctx, node); err != nil {
				return err
			}
		}
		var dns appsv1.Deployment
		err := l.Client.Get(ctx, client.ObjectKey{Namespace: "kube-system", Name: "coredns"}, &dns)
		if err == nil && dns.Status.AvailableReplicas == 0 {
			err = errors.New("CoreDNS is not available")
		}
		return err
	})
}

// NodeReady is a check that a Node exists and is Ready.
func (l *Lab) NodeReady(ctx context.Context, name string) error {
	var node corev1.Node
	if err := l.Client.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
		return err
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
			return nil
		}
	}
	return fmt.Errorf("node %s is not Ready", name)
}

func (l *Lab) removeContainers(ctx context.Context) error {
	extra, err := command.Output(ctx, "docker", "ps", "--all", "--quiet", "--filter", "label="+ContainerLabel)
	if err == nil && extra != "" {
		_, err = command.Output(ctx, "docker", append([]string{"rm", "--force", "--volumes"}, strings.Fields(extra)...)...)
	}
	return errors.Join(err, provider().Delete(ClusterName, l.Kubeconfig()))
}

// Down removes the cluster and whatever ran beside it, and stops a private engine.
func Down(ctx context.Context) error {
	unlock, err := command.Lock(ctx, "the lab")
	if err != nil {
		return err
	}
	defer unlock()
	found, err := engine.Find(ctx)
	if errors.Is(err, engine.ErrNotRunning) {
		return engine.Stop(ctx)
	}
	if err != nil {
		return err
	}
	lab, err := newLab(found)
	if err != nil {
		return err
	}
	if err := lab.removeContainers(ctx); err != nil || !found.Private {
		return err
	}
	return engine.Stop(ctx)
}
