package machine

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"quintet.dev/nodetask-operator/internal/exchange"
)

var now = time.Unix(1_800_000_000, 0)

func facts(architecture, kubelet, kubeadm string, clock time.Duration, more string) string {
	return fmt.Sprintf("Last login: todayquintet machine-id abc\nquintet architecture %s\nquintet kubelet-version %s\nquintet kubeadm-version %s\nquintet time %d\n%s",
		architecture, kubelet, kubeadm, now.Add(clock).Unix(), more)
}

func TestChecksNameWhatIsInTheWay(t *testing.T) {
	for want, output := range map[string]string{
		"":                       facts("aarch64", "v1.31.0", "v1.34.3", time.Minute, "quintet lacks iptables\nquintet lacks cni\n"),
		"architecture is armv7l": facts("armv7l", "v1.34.0", "v1.34.0", 0, ""),
		"lacks systemd":          facts("x86_64", "v1.34.0", "v1.34.0", 0, "quintet lacks-tool systemd\n"),
		"clock is 1h0m0s off":    facts("x86_64", "v1.34.0", "v1.34.0", -time.Hour, ""),
		`kubelet is "v1.35.0"`:   facts("x86_64", "v1.35.0", "v1.34.0", 0, ""),
		`kubelet is "v1.30.9"`:   facts("x86_64", "v1.30.9", "v1.34.0", 0, ""),
		"1.31 or later":          facts("x86_64", "v1.34.0", "v1.30.0", 0, ""),
		"no bundle for amd64":    facts("x86_64", "", "", 0, "quintet lacks kubelet\n"),
		"Please login as ubuntu": "Please login as ubuntu",
	} {
		state, err := parseState(output, nil, now)
		if err == nil {
			_, err = state.Check(t.TempDir(), "v1.34.3+vendor")
		}
		if want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
		}
	}
}

func FuzzParseState(f *testing.F) {
	f.Add(facts("x86_64", "v1", "", 0, "quintet joined\nquintet ca AAAA\nquintet certificate !\n"))
	f.Add("quintet \nquintet time 9\x1b[2J\xff")
	f.Fuzz(func(t *testing.T, output string) {
		state, err := parseState(output, nil, now)
		if err == nil {
			assert.NotEmpty(t, state.MachineID)
			assert.False(t, state.ThisCluster)
			return
		}
		assert.True(t, errors.As(err, new(exchange.Failure)))
		message := exchange.Fit(err.Error(), 1000)
		assert.LessOrEqual(t, len(message), 400)
		assert.NotContains(t, message, "\x1b")
	})
}
