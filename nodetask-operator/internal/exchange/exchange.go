// Package exchange is all that passes between the operator and a task's worker. Orders go out
// in a Secret and reports come back in a ConfigMap, the only two objects that the worker can reach.
package exchange

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"quintet.dev/nodetask-operator/api/v1beta1"
)

// The keys of the two objects.
const (
	OrdersKey  = "orders.json"
	ReportsKey = "reports.json"
)

// Orders say what the worker is to do now.
type Orders struct {
	RunID                 string         `json:"runID"`
	Port                  int32          `json:"port"`
	Logins                []Login        `json:"logins"`
	Parallelism           int            `json:"parallelism"`
	Cluster               Cluster        `json:"cluster"`
	Taints                []corev1.Taint `json:"taints,omitempty"`
	IgnorePreflightErrors []string       `json:"ignorePreflightErrors,omitempty"`
	// Machines is by address.
	Machines map[string]Order `json:"machines"`
}

// Login is one of a task's ways to log in.
type Login struct {
	Credential Credential `json:"credential"`
	// Revision changes with any input that could mend a failure of its machines, and ends their back-off.
	Revision string `json:"revision"`
}

// Revision returns that of a machine's login, or none for a machine that is not listed.
func (o Orders) Revision(address string) string {
	if order, listed := o.Machines[address]; listed {
		return o.Logins[order.Login].Revision
	}
	return ""
}

// Credential is how to log in and become root.
type Credential struct {
	User         string `json:"user"`
	PrivateKey   []byte `json:"privateKey,omitempty"`
	Passphrase   []byte `json:"passphrase,omitempty"`
	Password     []byte `json:"password,omitempty"`
	SudoPassword []byte `json:"sudoPassword,omitempty"`
}

// Cluster is what a machine needs to join.
type Cluster struct {
	// Endpoint is host:port.
	Endpoint string `json:"endpoint"`
	// Overridden says that Endpoint is not the one in cluster-info.
	Overridden bool   `json:"overridden,omitempty"`
	CA         []byte `json:"ca"`
	Version    string `json:"version"`
	// Token is empty until one can be used.
	Token string `json:"token,omitempty"`
}

// Order concerns one machine. Without a permit the worker only looks at it.
type Order struct {
	Name string `json:"name"`
	// Login is an index into Orders.Logins.
	Login int `json:"login,omitempty"`
	// HostKeys are the keys to trust. With none, the first one seen is.
	HostKeys []HostKey `json:"hostKeys,omitempty"`
	Permit   Permit    `json:"permit,omitempty"`
	// MachineID is that of the machine for which the permit was given.
	MachineID string `json:"machineID,omitempty"`
}

// Permit lets the worker change a machine.
type Permit string

// The permits.
const (
	PermitReset Permit = "reset"
	PermitJoin  Permit = "join"
)

// HostKey identifies an SSH host key.
type HostKey struct {
	// Type is empty if a user gave only the fingerprint.
	Type        string `json:"type,omitempty"`
	Fingerprint string `json:"fingerprint"`
}

func (k HostKey) String() string { return strings.TrimSpace(k.Type + " " + k.Fingerprint) }

// Reports is by address.
type Reports map[string]Report

// Report is the worker's account of one machine.
type Report struct {
	Step     v1beta1.Step `json:"step"`
	Attempts int32        `json:"attempts,omitempty"`
	Failure  Failure      `json:"failure,omitzero"`
	// BlockedOn is the input with which a login failed. No further one is tried with it.
	BlockedOn string `json:"blockedOn,omitempty"`
	// HostKey is the key of the last login that succeeded.
	HostKey HostKey `json:"hostKey,omitzero"`
	Facts   Facts   `json:"facts,omitzero"`
}

// PassedChecks reports whether the worker is logged in and has found nothing in the way of a join.
func (r Report) PassedChecks() bool {
	switch r.Step {
	case v1beta1.StepQueued, v1beta1.StepInstalling, v1beta1.StepResetting, v1beta1.StepJoining:
		return r.Failure.Reason == "" || r.Failure.CameAfterChecks()
	}
	return false
}

// Facts are what the operator needs to know of a machine.
type Facts struct {
	// MachineID is empty until the machine has been looked at.
	MachineID    string `json:"machineID,omitempty"`
	ControlPlane bool   `json:"controlPlane,omitempty"`
	// Joined says that it has a kubelet.conf, other than what a failed join of this run left.
	Joined      bool `json:"joined,omitempty"`
	ThisCluster bool `json:"thisCluster,omitempty"`
	// NodeName is the name in its kubelet's certificate.
	NodeName string `json:"nodeName,omitempty"`
	// WasReset says that this run has reset it.
	WasReset bool `json:"wasReset,omitempty"`
}

// IsMember reports whether the machine is in this cluster under a name.
func (f Facts) IsMember(name string) bool { return f.Joined && f.ThisCluster && f.NodeName == name }

// Failure is an error with one of the API's reasons.
type Failure struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Fail makes a Failure.
func Fail(reason, format string, args ...any) Failure {
	return Failure{reason, fmt.Sprintf(format, args...)}
}

func (f Failure) Error() string { return f.Message }

// NeedsNewInput reports whether trying again would only risk locking the account, or trusting an impostor.
func (f Failure) NeedsNewInput() bool {
	return f.Reason == v1beta1.ReasonHostKeyChanged || f.Reason == v1beta1.ReasonLoginRefused || f.Reason == v1beta1.ReasonSudoRefused
}

// CameAfterChecks is true for failures that passing the checks again does not put in the past.
func (f Failure) CameAfterChecks() bool {
	switch f.Reason {
	case v1beta1.ReasonInstallFailed, v1beta1.ReasonResetFailed, v1beta1.ReasonJoinFailed, v1beta1.ReasonNodeNotRegistered:
		return true
	}
	return false
}

// Fit cuts the middle out of a message, so that those of all of a task's machines fit in one object.
// It drops control characters, which a machine could aim at a terminal.
func Fit(message string, machines int) string {
	const allMessages, oneMessage, mark = 400_000, 1500, " ... "
	message = strings.Map(func(r rune) rune {
		if r != '\n' && !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, message)
	if limit := min(oneMessage, allMessages/max(machines, 1)); len(message) > limit {
		message = message[:limit/3] + mark + message[len(message)-(limit-limit/3-len(mark)):]
	}
	return strings.ToValidUTF8(message, "")
}

// ReadReports decodes a ConfigMap. What cannot be read counts as no report, which the worker soon replaces.
func ReadReports(configMap *corev1.ConfigMap) Reports {
	var reports Reports
	if json.Unmarshal([]byte(configMap.Data[ReportsKey]), &reports) != nil || reports == nil {
		return Reports{}
	}
	return reports
}
