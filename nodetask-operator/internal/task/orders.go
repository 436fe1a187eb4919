package task

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
	"quintet.dev/nodetask-operator/internal/plan"
	"quintet.dev/nodetask-operator/internal/remote"
	"quintet.dev/shared/conditions"
)

// ClusterInfo is the ConfigMap in kube-public from which machines discover the cluster.
const ClusterInfo = "cluster-info"

func digest(parts ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// prepareOrders gathers all but the machines. The token comes last, so that a task that cannot start has none.
func (p *pass) prepareOrders(ctx context.Context) (orders exchange.Orders, err error) {
	spec := p.task.Spec
	orders = exchange.Orders{
		RunID: p.snapshot.RunID, Port: spec.SSHPort, Parallelism: p.snapshot.Parallelism,
		Taints: p.taints(), IgnorePreflightErrors: spec.IgnorePreflightErrors,
	}
	for _, login := range plan.Logins(spec) {
		read, err := p.readLogin(ctx, login)
		if err != nil {
			return orders, err
		}
		orders.Logins = append(orders.Logins, read)
	}
	switch proxy := p.snapshot.Nodes.Named(spec.ProxyNode); {
	case proxy == nil:
		return orders, conditions.Stall(v1beta1.ReasonProxyNodeMissing, "There is no Node %s: proxyNode must name a Node that can reach the machines", spec.ProxyNode)
	case !plan.IsReady(proxy):
		return orders, conditions.Waiting(v1beta1.ReasonProxyNodeNotReady, "The proxy node %s is not Ready; the task goes on when it is", spec.ProxyNode)
	}
	if err := p.awaitPredecessor(ctx); err != nil {
		return orders, err
	}
	var info corev1.ConfigMap
	if err := p.live.Get(ctx, client.ObjectKey{Namespace: metav1.NamespacePublic, Name: ClusterInfo}, &info); client.IgnoreNotFound(err) != nil {
		return orders, err
	}
	if orders.Cluster, err = parseClusterInfo(info.Data["kubeconfig"]); err != nil {
		return orders, conditions.Stall(v1beta1.ReasonClusterInfoInvalid, "kube-public/cluster-info is missing or unusable, and kubeadm init phase bootstrap-token writes it: %v", err)
	}
	if spec.APIServerEndpoint != "" {
		orders.Cluster.Endpoint, orders.Cluster.Overridden = spec.APIServerEndpoint, true
	}
	if orders.Cluster.Version, err = p.serverVersion(ctx); err != nil {
		return orders, fmt.Errorf("asking for the API server's version: %w", err)
	}
	orders.Cluster.Token, err = p.usableToken(ctx, func(id string) bool { return orders.Cluster.Overridden || info.Data["jws-kubeconfig-"+id] != "" })
	return orders, err
}

func (p *pass) readLogin(ctx context.Context, login v1beta1.Login) (exchange.Login, error) {
	var secret corev1.Secret
	key := client.ObjectKey{Namespace: p.CredentialNamespace, Name: login.SSHCredential}
	if err := p.live.Get(ctx, key, &secret); apierrors.IsNotFound(err) {
		return exchange.Login{}, conditions.Stall(v1beta1.ReasonCredentialMissing, "Create the Secret %s, with the key sshkey or passwd", key)
	} else if err != nil {
		return exchange.Login{}, err
	}
	// The Secret's version shows a change without telling anything of the content.
	revision := digest(append([]string{
		string(secret.UID), secret.ResourceVersion, login.SSHUser, p.task.Spec.APIServerEndpoint, p.task.Annotations[v1beta1.AnnotationRetry],
	}, p.task.Spec.IgnorePreflightErrors...)...)
	credential, err := remote.ReadCredential(login.SSHUser, secret.Data)
	if err == nil && !slices.ContainsFunc(p.standing.Logins, func(checked exchange.Login) bool { return checked.Revision == revision }) {
		_, err = remote.NewLogin(credential)
	}
	if err != nil {
		return exchange.Login{}, conditions.Stall(v1beta1.ReasonCredentialInvalid, "Correct the Secret %s: %v", key, err)
	}
	return exchange.Login{Credential: credential, Revision: revision}, nil
}

func parseClusterInfo(kubeconfig string) (exchange.Cluster, error) {
	config, err := clientcmd.Load([]byte(kubeconfig))
	if err != nil {
		return exchange.Cluster{}, err
	}
	for _, cluster := range config.Clusters {
		server, err := url.Parse(cluster.Server)
		if err != nil || server.Hostname() == "" || len(config.Clusters) > 1 {
			break
		}
		_, err = cert.ParseCertsPEM(cluster.CertificateAuthorityData)
		return exchange.Cluster{Endpoint: net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443")), CA: cluster.CertificateAuthorityData}, err
	}
	return exchange.Cluster{}, errors.New("its kubeconfig must name one cluster, with a server URL")
}

func (p *pass) serverVersion(ctx context.Context) (string, error) {
	var info version.Info
	text, err := p.discovery.RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(text, &info)
	}
	return info.GitVersion, err
}

func (p *pass) machineOrders(knownHosts map[string]string) (map[string]exchange.Order, error) {
	orders := map[string]exchange.Order{}
	for _, decision := range p.decisions {
		if !decision.Visit || decision.Finish != nil {
			continue
		}
		keys, err := p.trustedKeys(knownHosts, decision.Address)
		if err != nil {
			return nil, err
		}
		order := exchange.Order{Name: decision.Name, Login: p.access.LoginOf[decision.Address], HostKeys: keys, Permit: decision.Permit}
		if order.Permit != "" {
			order.MachineID = p.snapshot.Reports[decision.Address].Facts.MachineID
		}
		orders[decision.Address] = order
	}
	return orders, nil
}
