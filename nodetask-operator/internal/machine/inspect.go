package machine

import (
	"crypto/x509"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/bundle"
	"quintet.dev/nodetask-operator/internal/exchange"
)

const (
	// inspectTimeout allows for waiting on a join that an earlier connection started.
	inspectTimeout = 12 * time.Minute
	maxFactBytes   = 253
)

// State is what one look at a machine found.
type State struct {
	exchange.Facts
	// Architecture is in Go's words, if it is a supported one.
	Architecture string

	lacksTools                     []string
	lacks                          []bundle.Part
	takesImages                    bool
	images                         []string
	kubeletVersion, kubeadmVersion string
	skew                           time.Duration
}

// Inspect looks at the machine and changes nothing.
func (m Machine) Inspect(cluster exchange.Cluster) (State, error) {
	output, err := m.Run(m.script("inspect", inspectTimeout, variables{}))
	if err != nil {
		return State{}, explain(err, v1beta1.ReasonUnsupportedMachine, "Looking at the machine")
	}
	return parseState(output, cluster.CA, time.Now())
}

// parseState skips whatever else a login prints.
func parseState(output string, clusterCA []byte, now time.Time) (State, error) {
	facts := map[string][]string{}
	for line := range strings.Lines(output) {
		if _, fact, ok := strings.Cut(line, "quintet "); ok {
			name, value, _ := strings.Cut(strings.TrimSpace(fact), " ")
			facts[name] = append(facts[name], value)
		}
	}
	has := func(name string) bool { return len(facts[name]) > 0 }
	one := func(name string) string { return strings.Join(facts[name], "") }
	seconds, err := strconv.ParseInt(one("time"), 10, 64)
	if err != nil {
		return State{}, exchange.Fail(v1beta1.ReasonUnsupportedMachine, "The login ran no shell script; it printed: %s", output)
	}
	state := State{
		Facts:        exchange.Facts{MachineID: one("machine-id"), ControlPlane: has("control-plane"), Joined: has("joined"), WasReset: has("was-reset")},
		Architecture: strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(one("architecture")),
		lacksTools:   facts["lacks-tool"], takesImages: has("takes-images"), images: facts["image"],
		kubeletVersion: one("kubelet-version"), kubeadmVersion: one("kubeadm-version"),
		skew: time.Unix(seconds, 0).Sub(now),
	}
	if state.MachineID == "" || len(state.MachineID) > maxFactBytes {
		return State{}, exchange.Fail(v1beta1.ReasonUnsupportedMachine, "The machine has no usable /etc/machine-id: run systemd-machine-id-setup")
	}
	for _, part := range facts["lacks"] {
		state.lacks = append(state.lacks, bundle.Part(part))
	}
	ours, _ := cert.ParseCertsPEM(clusterCA)
	state.ThisCluster = slices.ContainsFunc(certificates(one("ca")), func(theirs *x509.Certificate) bool { return slices.ContainsFunc(ours, theirs.Equal) })
	if own := certificates(one("certificate")); len(own) > 0 && len(own[0].Subject.CommonName) <= maxFactBytes {
		state.NodeName = strings.TrimPrefix(own[0].Subject.CommonName, "system:node:")
	}
	return state, nil
}

// certificates returns none for what it cannot read, which makes the machine a stranger.
func certificates(encoded string) []*x509.Certificate {
	text, _ := base64.StdEncoding.DecodeString(encoded)
	parsed, _ := cert.ParseCertsPEM(text)
	return parsed
}
