package hypershift

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Agent is a host that has booted a discovery ISO.
type Agent struct {
	Header `json:",inline"`
	Spec   struct {
		AgentSettings         `json:",inline"`
		ClusterDeploymentName reference `json:"clusterDeploymentName"`
	} `json:"spec"`
	Status struct {
		Conditions Conditions `json:"conditions"`
		Inventory  struct {
			Interfaces []struct {
				MACAddress string `json:"macAddress"`
			} `json:"interfaces"`
			SystemVendor struct {
				SerialNumber string `json:"serialNumber"`
			} `json:"systemVendor"`
			Disks []Disk `json:"disks"`
		} `json:"inventory"`
		DeprovisionInfo *struct {
			NodeName string `json:"node_name"`
		} `json:"deprovision_info,omitempty"`
	} `json:"status"`
}

// AgentSettings are the fields of an Agent's spec that this operator writes.
type AgentSettings struct {
	Approved           bool   `json:"approved"`
	Role               string `json:"role,omitempty"`
	Hostname           string `json:"hostname,omitempty"`
	InstallationDiskID string `json:"installation_disk_id,omitempty"`
}

// Disk is one in an Agent's inventory.
type Disk struct {
	ID          string `json:"id"`
	Path        string `json:"path"`
	Serial      string `json:"serial"`
	DriveType   string `json:"driveType"`
	Eligibility struct {
		Eligible bool `json:"eligible"`
	} `json:"installationEligibility"`
}

// InCluster reports whether the Agent is assigned to a cluster.
func (a *Agent) InCluster() bool { return a.Spec.ClusterDeploymentName.Name != "" }

// Bound reports whether the provider has put either of its marks on the Agent.
func (a *Agent) Bound() bool { return a.InCluster() || a.Labels[holderLabel] != "" }

// HolderNamespace is where the AgentMachine that took the Agent lives, if the provider noted it.
func (a *Agent) HolderNamespace() string { return a.Annotations[holderNamespaceAnnotation] }

// HolderLabel is the name or, from older providers, the UID of the AgentMachine that took the Agent.
func (a *Agent) HolderLabel() string { return a.Labels[holderLabel] }

// Names reports whether the Agent's label points at an AgentMachine.
func (a *Agent) Names(m *AgentMachine) bool {
	return a.HolderLabel() == string(m.UID) || (a.HolderLabel() == m.Name && (a.HolderNamespace() == "" || a.HolderNamespace() == m.Namespace))
}

// HeldBy reports whether either object names the other.
func (a *Agent) HeldBy(m *AgentMachine) bool { return a.Names(m) || m.References(a.Namespace, a.Name) }

// From reports whether the Agent booted an InfraEnv's ISO.
func (a *Agent) From(infraEnv string) bool {
	return a.Labels[infraEnvLabel] == infraEnv ||
		slices.ContainsFunc(a.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "InfraEnv" && owner.Name == infraEnv })
}

// Fingerprints returns those of the Agent's MAC addresses and serial number.
func (a *Agent) Fingerprints() []string {
	values := []string{a.Status.Inventory.SystemVendor.SerialNumber}
	for _, nic := range a.Status.Inventory.Interfaces {
		values = append(values, nic.MACAddress)
	}
	return Fingerprints(values...)
}

var separators = strings.NewReplacer(":", "", "-", "", ".", "", " ", "")

// Fingerprints puts MAC addresses and server IDs in a form in which case and separators do not matter.
func Fingerprints(values ...string) (prints []string) {
	for _, value := range values {
		if value = strings.ToLower(separators.Replace(value)); value != "" {
			prints = append(prints, value)
		}
	}
	return prints
}

// LabelValue fits an object's name into a label value or a host name, keeping long names distinct.
func LabelValue(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	return fmt.Sprintf("%s-%.4x", strings.TrimRight(name[:validation.LabelValueMaxLength-9], "-."), sha256.Sum256([]byte(name)))
}
