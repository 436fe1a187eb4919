// Package sshtest is a machine in the test process: a real SSH server in front of a model
// of what the scripts do. The e2e suite runs the scripts themselves.
package sshtest

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

// Machine is safe for concurrent use.
type Machine struct {
	// Address is its IP address.
	Address string

	mu          sync.Mutex
	state       State
	listener    net.Listener
	connections []net.Conn
	// scripts is the machine's lock.
	scripts sync.Mutex
}

// NewHostKey returns an ed25519 key.
func NewHostKey() ssh.Signer {
	_, key, _ := ed25519.GenerateKey(rand.Reader)
	signer, _ := ssh.NewSignerFromKey(key)
	return signer
}

// New returns a machine that does not listen yet.
func New(address string, state State) *Machine {
	state.MachineID = rand.Text()
	state.HostKeys = []ssh.Signer{NewHostKey()}
	return &Machine{Address: address, state: state}
}

// Change edits the machine.
func (m *Machine) Change(change func(*State)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.state)
}

// State returns a copy of the machine's state.
func (m *Machine) State() State {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state
}

// Listen serves SSH on a port, or on a free one for "0", until Stop or the end of the test.
func (m *Machine) Listen(t testing.TB, port string) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(m.Address, port))
	require.NoError(t, err)
	m.mu.Lock()
	m.listener = listener
	m.mu.Unlock()
	t.Cleanup(m.Stop)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			m.mu.Lock()
			m.connections = append(m.connections, conn)
			m.mu.Unlock()
			go m.serve(conn)
		}
	}()
	return listener.Addr().String()
}

// Stop closes the port and every connection.
func (m *Machine) Stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	_ = m.listener.Close()
	for _, conn := range m.connections {
		_ = conn.Close()
	}
	m.connections = nil
}

func (m *Machine) config(state State) *ssh.ServerConfig {
	admit := func(meta ssh.ConnMetadata, right bool) (*ssh.Permissions, error) {
		m.Change(func(s *State) { s.CredentialsSeen++ })
		if !right || meta.User() != state.User {
			return nil, errors.New("refused")
		}
		return &ssh.Permissions{}, nil
	}
	config := &ssh.ServerConfig{PublicKeyCallback: func(meta ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		return admit(meta, state.AuthorizedKey != nil && bytes.Equal(key.Marshal(), state.AuthorizedKey.Marshal()))
	}}
	if state.KeyboardInteractive {
		config.KeyboardInteractiveCallback = func(meta ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, err := ask("", "", []string{"Password: "}, []bool{false})
			return admit(meta, err == nil && answers[0] == state.Password)
		}
	} else {
		config.PasswordCallback = func(meta ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			return admit(meta, string(password) == state.Password)
		}
	}
	for _, key := range state.HostKeys {
		config.AddHostKey(key)
	}
	return config
}

func (m *Machine) serve(conn net.Conn) {
	state := m.State()
	if state.Mute {
		return
	}
	defer conn.Close()
	_, channels, requests, err := ssh.NewServerConn(conn, m.config(state))
	if err != nil {
		return
	}
	go func() {
		for request := range requests {
			if !m.State().Mute {
				_ = request.Reply(false, nil)
			}
		}
	}()
	for offer := range channels {
		if offer.ChannelType() == "session" {
			go m.session(conn, offer)
		} else {
			go m.forward(offer)
		}
	}
}

// forward leads to State.APIServer whatever is asked for, so no test can send traffic elsewhere.
func (m *Machine) forward(offer ssh.NewChannel) {
	address := m.State().APIServer
	if address == "" {
		_ = offer.Reject(ssh.ConnectionFailed, "No route to host")
		return
	}
	far, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
	if err != nil {
		_ = offer.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer far.Close()
	near, requests, err := offer.Accept()
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	go func() {
		_, _ = io.Copy(near, far)
		_ = near.Close()
	}()
	_, _ = io.Copy(far, near)
}

func (m *Machine) session(conn net.Conn, offer ssh.NewChannel) {
	channel, requests, err := offer.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	request := <-requests
	var exec struct{ Command string }
	if request == nil || request.Type != "exec" || ssh.Unmarshal(request.Payload, &exec) != nil {
		return
	}
	_ = request.Reply(true, nil)
	status, err := m.execute(exec.Command, channel, channel)
	if err != nil {
		_ = conn.Close()
		return
	}
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{status}))
}
