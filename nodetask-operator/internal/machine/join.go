package machine

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	"k8s.io/client-go/util/cert"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
)

// discoveryPath is where join.sh puts the discovery file.
const discoveryPath = "/run/quintet-join/discovery.conf"

// JoinConfiguration is the part of kubeadm.k8s.io/v1beta4's that we fill in.
type JoinConfiguration struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Discovery  struct {
		BootstrapToken struct {
			Token             string   `json:"token"`
			APIServerEndpoint string   `json:"apiServerEndpoint"`
			CACertHashes      []string `json:"caCertHashes"`
		} `json:"bootstrapToken,omitzero"`
		File struct {
			KubeConfigPath string `json:"kubeConfigPath"`
		} `json:"file,omitzero"`
		TLSBootstrapToken string `json:"tlsBootstrapToken"`
	} `json:"discovery"`
	NodeRegistration struct {
		Name                  string         `json:"name"`
		Taints                []corev1.Taint `json:"taints,omitempty"`
		KubeletExtraArgs      []Argument     `json:"kubeletExtraArgs"`
		IgnorePreflightErrors []string       `json:"ignorePreflightErrors,omitempty"`
	} `json:"nodeRegistration"`
	Timeouts struct {
		Discovery          string `json:"discovery"`
		KubeletHealthCheck string `json:"kubeletHealthCheck"`
		TLSBootstrap       string `json:"tlsBootstrap"`
	} `json:"timeouts"`
}

// Argument is a flag of the kubelet's.
type Argument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func joinConfiguration(orders exchange.Orders, name string) (JoinConfiguration, error) {
	config := JoinConfiguration{APIVersion: "kubeadm.k8s.io/v1beta4", Kind: "JoinConfiguration"}
	node := &config.NodeRegistration
	node.Name, node.Taints, node.IgnorePreflightErrors = name, orders.Taints, orders.IgnorePreflightErrors
	// With the label there from the start, no crash can leave a joined machine that looks unjoined.
	node.KubeletExtraArgs = []Argument{{"node-labels", v1beta1.LabelRun + "=" + orders.RunID}}
	// Shorter than kubeadm's own, because the API server was just seen to answer and a failure is retried.
	config.Timeouts.Discovery, config.Timeouts.KubeletHealthCheck, config.Timeouts.TLSBootstrap = "2m", "2m", "3m"
	config.Discovery.TLSBootstrapToken = orders.Cluster.Token

	// After discovery by token the kubelet would go on with the address in cluster-info.
	if orders.Cluster.Overridden {
		config.Discovery.File.KubeConfigPath = discoveryPath
		return config, nil
	}
	discovery := &config.Discovery.BootstrapToken
	discovery.Token, discovery.APIServerEndpoint = orders.Cluster.Token, orders.Cluster.Endpoint
	authorities, err := cert.ParseCertsPEM(orders.Cluster.CA)
	for _, authority := range authorities {
		discovery.CACertHashes = append(discovery.CACertHashes, fmt.Sprintf("sha256:%x", sha256.Sum256(authority.RawSubjectPublicKeyInfo)))
	}
	return config, err
}

// Join runs kubeadm join, unless the machine is in a cluster by now.
func (m Machine) Join(orders exchange.Orders, name string) error {
	config, err := joinConfiguration(orders, name)
	if err != nil {
		return err
	}
	configText, err := json.Marshal(config)
	if err != nil {
		return err
	}
	discoveryText, err := json.Marshal(clientcmdv1.Config{APIVersion: "v1", Kind: "Config", Clusters: []clientcmdv1.NamedCluster{
		{Cluster: clientcmdv1.Cluster{Server: "https://" + orders.Cluster.Endpoint, CertificateAuthorityData: orders.Cluster.CA}},
	}})
	if err != nil {
		return err
	}
	join := m.script("join", changeTimeout, variables{})
	join.Input = strings.NewReader(base64.StdEncoding.EncodeToString(configText) + "\n" + base64.StdEncoding.EncodeToString(discoveryText) + "\n")
	_, err = m.Run(join)
	return explain(err, v1beta1.ReasonJoinFailed, "kubeadm join")
}
