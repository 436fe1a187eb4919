// Package hypershift reads and patches the objects of HyperShift, Cluster API and Assisted Installer,
// through views that hold only the fields that this operator uses.
package hypershift

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
)

// Keys that other controllers write or read.
const (
	LabelRole                 = "hypershift.openshift.io/nodepool-role"
	PausedAnnotation          = "cluster.x-k8s.io/paused"
	nodePoolAnnotation        = "hypershift.openshift.io/nodePool"
	infraEnvLabel             = "infraenvs.agent-install.openshift.io"
	holderLabel               = "agentMachineRef"
	holderNamespaceAnnotation = "agentMachineRefNamespace"
)

// Header is what every view starts with.
type Header struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
}

// Deleting reports whether the object's deletion has begun.
func (h *Header) Deleting() bool { return h.DeletionTimestamp != nil }

// Ref refers to the object.
func (h *Header) Ref() *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: h.APIVersion, Kind: h.Kind, Namespace: h.Namespace, Name: h.Name, UID: h.UID}
}

// Condition is the part that all these projects' conditions share.
type Condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Conditions is a status's list.
type Conditions []Condition

// Get returns the zero Condition for a type that is missing.
func (list Conditions) Get(conditionType string) Condition {
	if i := slices.IndexFunc(list, func(c Condition) bool { return c.Type == conditionType }); i >= 0 {
		return list[i]
	}
	return Condition{}
}

type reference struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// AgentMachine is the Agent provider's request for one host.
type AgentMachine struct {
	Header `json:",inline"`
	Spec   struct {
		ProviderID         string               `json:"providerID"`
		AgentLabelSelector metav1.LabelSelector `json:"agentLabelSelector"`
	} `json:"spec"`
	Status struct {
		AgentRef   reference  `json:"agentRef"`
		Conditions Conditions `json:"conditions"`
	} `json:"status"`
}

// BelongsTo reports whether it is one of a NodePool's.
func (m *AgentMachine) BelongsTo(namespace, nodePool string) bool {
	return m.Annotations[nodePoolAnnotation] == namespace+"/"+nodePool
}

// AgentName names the Agent that it holds, if any.
func (m *AgentMachine) AgentName() string {
	if name, ok := strings.CutPrefix(m.Spec.ProviderID, "agent://"); ok && m.Status.AgentRef.Name == "" {
		return name
	}
	return m.Status.AgentRef.Name
}

// References reports whether it names an Agent as its own.
func (m *AgentMachine) References(namespace, agent string) bool {
	return agent != "" && m.AgentName() == agent && (m.Status.AgentRef.Namespace == "" || m.Status.AgentRef.Namespace == namespace)
}

// WantsHost reports whether the provider has looked for an Agent and found none. Newer providers
// give Ready a summary reason, so that condition counts only where AgentReserved is missing.
func (m *AgentMachine) WantsHost() bool {
	condition := m.Status.Conditions.Get("AgentReserved")
	if condition.Type == "" {
		condition = m.Status.Conditions.Get("Ready")
	}
	return !m.Deleting() && m.AgentName() == "" && condition.Status == "False" && condition.Reason == "NoSuitableAgents"
}

// Paused reports whether Cluster API has been told to leave it alone.
func (m *AgentMachine) Paused() bool { return metav1.HasAnnotation(m.ObjectMeta, PausedAnnotation) }

// MachineRef returns its Machine, or nil until one owns it.
func (m *AgentMachine) MachineRef() *corev1.ObjectReference {
	for _, owner := range m.OwnerReferences {
		if owner.Kind == "Machine" {
			return &corev1.ObjectReference{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: m.Namespace, Name: owner.Name, UID: owner.UID}
		}
	}
	return nil
}

// Pinned reports whether it takes only the Agent that is made for it.
func (m *AgentMachine) Pinned() bool {
	return m.Spec.AgentLabelSelector.MatchLabels[v1alpha1.LabelAgentMachine] == LabelValue(m.Name)
}

// Machine is Cluster API's.
type Machine struct {
	Header `json:",inline"`
	Spec   struct {
		InfrastructureRef reference `json:"infrastructureRef"`
	} `json:"spec"`
}

// InfraEnv offers a discovery ISO.
type InfraEnv struct {
	Header `json:",inline"`
	Spec   struct {
		ClusterRef    reference         `json:"clusterRef"`
		AgentLabels   map[string]string `json:"agentLabels"`
		AgentApproval struct {
			AutoApprove bool `json:"autoApprove"`
		} `json:"agentApproval"`
	} `json:"spec"`
	Status struct {
		// ISODownloadURL holds a token, and must appear in no message.
		ISODownloadURL string `json:"isoDownloadURL"`
		CreatedTime    string `json:"createdTime"`
	} `json:"status"`
}

// NodePool is HyperShift's set of workers.
type NodePool struct {
	Header `json:",inline"`
	Spec   struct {
		ClusterName string   `json:"clusterName"`
		Platform    platform `json:"platform"`
	} `json:"spec"`
}

// HostedCluster is HyperShift's cluster.
type HostedCluster struct {
	Header `json:",inline"`
	Spec   struct {
		Platform platform `json:"platform"`
	} `json:"spec"`
}

type platform struct {
	Type  string `json:"type"`
	Agent struct {
		// AgentLabelSelector is a NodePool's, and AgentNamespace a HostedCluster's.
		AgentLabelSelector metav1.LabelSelector `json:"agentLabelSelector"`
		AgentNamespace     string               `json:"agentNamespace"`
	} `json:"agent"`
}
