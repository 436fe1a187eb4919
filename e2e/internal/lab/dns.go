package lab

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const offlineCorefile = `cluster.local:53 in-addr.arpa:53 ip6.arpa:53 {
    errors
    health
    ready
    kubernetes cluster.local in-addr.arpa ip6.arpa {
        pods insecure
        ttl 5
    }
}
.:53 {
    template ANY ANY {
        rcode NXDOMAIN
    }
}
`

// stopForwardingDNS has CoreDNS deny outside names at once. On the private engine no upstream
// server answers, and Slurm, which looks up every peer's address, would time out.
func (l *Lab) stopForwardingDNS(ctx context.Context) error {
	var config corev1.ConfigMap
	err := l.Client.Get(ctx, client.ObjectKey{Namespace: "kube-system", Name: "coredns"}, &config)
	if err != nil || !l.Engine.Private || config.Data["Corefile"] == offlineCorefile {
		return err
	}
	config.Data["Corefile"] = offlineCorefile
	if err := l.Client.Update(ctx, &config); err != nil {
		return err
	}
	for _, args := range [][]string{{"scale", "--replicas=1"}, {"rollout", "restart"}, {"rollout", "status", "--timeout=4m"}} {
		if _, err := l.Kubectl(ctx, append(args, "--namespace=kube-system", "deployment/coredns")...); err != nil {
			return err
		}
	}
	return nil
}
