// Command labnet is the lab's pod network. On each node it writes a ptp CNI
// configuration, routes the other nodes' pod ranges, and masquerades what leaves the cluster.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"quintet.dev/e2e/internal/command"
)

// podSubnet is kind's default.
const podSubnet = "10.244.0.0/16"

const conflist = `{"cniVersion": "1.0.0", "name": "labnet", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "dataDir": "/run/cni-ipam", "subnet": %q, "routes": [{"dst": "0.0.0.0/0"}]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}`

func main() {
	ctx := context.Background()
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	if err := masquerade(ctx); err != nil {
		log.Fatal(err)
	}
	apply := func(obj any) {
		if err := connect(ctx, obj.(*corev1.Node)); err != nil {
			log.Print(err)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(corev1client.NewForConfigOrDie(config).RESTClient(), "nodes", "", fields.Everything()),
		ObjectType:    &corev1.Node{},
		ResyncPeriod:  time.Minute,
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: apply, UpdateFunc: func(_, obj any) { apply(obj) }},
	})
	informer.RunWithContext(ctx)
}

func masquerade(ctx context.Context) error {
	iptables := func(action string) error {
		_, err := command.Output(ctx, "iptables", "-t", "nat", action, "POSTROUTING", "-s", podSubnet, "!", "-d", podSubnet, "-j", "MASQUERADE")
		return err
	}
	if iptables("--check") == nil {
		return nil
	}
	return iptables("--append")
}

func connect(ctx context.Context, node *corev1.Node) error {
	if node.Spec.PodCIDR == "" {
		return nil
	}
	if node.Name == os.Getenv("NODE_NAME") {
		const path = "/etc/cni/net.d/10-labnet.conflist"
		text := fmt.Sprintf(conflist, node.Spec.PodCIDR)
		if present, _ := os.ReadFile(path); string(present) == text {
			return nil
		}
		if err := os.WriteFile(path+".new", []byte(text), 0o644); err != nil {
			return err
		}
		return os.Rename(path+".new", path)
	}
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			_, err := command.Output(ctx, "ip", "route", "replace", node.Spec.PodCIDR, "via", address.Address)
			return err
		}
	}
	return nil
}
