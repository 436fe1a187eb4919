package remote_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quintet.dev/nodetask-operator/internal/exchange"
	"quintet.dev/nodetask-operator/internal/remote"
	"quintet.dev/nodetask-operator/internal/sshtest"
	"quintet.dev/shared/fault"
)

const short = 50 * time.Millisecond

// hung returns a machine on which no script ends, and a target that would wait for it for an hour.
func hung(t *testing.T) (*sshtest.Machine, remote.Target) {
	m := sshtest.New("127.0.0.1", sshtest.State{User: "root", Password: "p", Around: func(string, func()) error {
		<-t.Context().Done()
		return t.Context().Err()
	}})
	login, err := remote.NewLogin(exchange.Credential{User: "root", Password: []byte("p")})
	require.NoError(t, err)
	return m, remote.Target{
		Address: m.Listen(t, "0"), Login: login,
		Timeouts: remote.Timeouts{Dial: time.Hour, Handshake: time.Hour, KeepAlive: time.Hour, Silence: time.Hour},
	}
}

func TestAHandshakeHasADeadline(t *testing.T) {
	m, target := hung(t)
	m.Change(func(s *sshtest.State) { s.Mute = true })
	target.Timeouts.Handshake = short
	_, err := remote.Dial(t.Context(), target)
	assert.ErrorContains(t, err, "finished no SSH login within")
}

func TestAScriptHasADeadline(t *testing.T) {
	_, target := hung(t)
	connection, err := remote.Dial(t.Context(), target)
	require.NoError(t, err)
	_, err = connection.Run(remote.Script{Name: "join", Timeout: short})
	assert.ErrorContains(t, err, "did not end within")
}

func TestKeepAlivesNoticeASilentMachine(t *testing.T) {
	m, target := hung(t)
	target.Timeouts.KeepAlive, target.Timeouts.Silence = short, short
	connection, err := remote.Dial(t.Context(), target)
	require.NoError(t, err)
	m.Change(func(s *sshtest.State) { s.Mute = true })
	_, err = connection.Run(remote.Script{Name: "join", Timeout: time.Hour})
	assert.ErrorContains(t, err, "connection broke")
}

func TestChaosOnlyTheEndOfAHugeOutputIsKept(t *testing.T) {
	m, target := hung(t)
	m.Change(func(s *sshtest.State) { s.Around, s.Noise = nil, io.LimitReader(fault.Flood("", "noise\n"), 64<<20) })
	connection, err := remote.Dial(t.Context(), target)
	require.NoError(t, err)
	fault.RequireMemoryBelow(t, 32, func() {
		output, err := connection.Run(remote.Script{Name: "journal", Timeout: time.Hour})
		require.NoError(t, err)
		assert.Equal(t, 128<<10, len(output))
		assert.True(t, strings.HasSuffix(output, "the kubelet's last line\n"))
	})

	m.Change(func(s *sshtest.State) { s.Noise = fault.Flood("", "noise\n") })
	_, err = connection.Run(remote.Script{Name: "journal", Timeout: short})
	assert.ErrorContains(t, err, "did not end within", "output does not put the deadline off")
}
