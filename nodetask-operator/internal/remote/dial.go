// Package remote runs scripts as root on a machine, over SSH.
package remote

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
)

// Timeouts bound the connection itself; each script has its own.
type Timeouts struct {
	Dial, Handshake time.Duration
	// KeepAlive is the time between probes, and Silence how long one may go unanswered.
	KeepAlive, Silence time.Duration
}

// Target is where to connect, and whom to trust there.
type Target struct {
	// Address is host:port.
	Address string
	// HostKeys, if empty, trusts whichever key the machine shows.
	HostKeys []exchange.HostKey
	Login    Login
	Timeouts Timeouts
}

// Connection is a login. Its errors are exchange.Failures or ExitErrors.
type Connection struct {
	// HostKey is the key that the machine proved to have.
	HostKey exchange.HostKey

	client *ssh.Client
	target Target
	sudo   sudoMode
	closed chan struct{}
}

var errUntrusted = errors.New("untrusted host key")

// Dial logs in. The connection ends with ctx.
func Dial(ctx context.Context, target Target) (*Connection, error) {
	var rejected []exchange.HostKey
	untyped := slices.ContainsFunc(target.HostKeys, func(k exchange.HostKey) bool { return k.Type == "" })
	for offer := algorithms(target.HostKeys, nil); len(offer) > 0; offer = algorithms(target.HostKeys, rejected) {
		connection, shown, err := handshake(ctx, target, offer)
		var exhausted *ssh.AlgorithmNegotiationError
		if len(rejected) > 0 && errors.As(err, &exhausted) {
			break
		}
		if !errors.Is(err, errUntrusted) {
			return connection, err
		}
		// A bare fingerprint may be that of a key of another type, which takes another handshake.
		if rejected = append(rejected, shown); !untyped {
			break
		}
	}
	host, _, _ := net.SplitHostPort(target.Address)
	return nil, exchange.Fail(v1beta1.ReasonHostKeyChanged,
		"%s shows the host key %s, not the trusted %s, so no credential was sent. If the machine was re-imaged, put the new key in spec.hostKeys[%q]",
		target.Address, rejected[0], target.HostKeys[0], host)
}

func handshake(ctx context.Context, target Target, hostKeyAlgorithms []string) (_ *Connection, shown exchange.HostKey, err error) {
	socket, err := (&net.Dialer{Timeout: target.Timeouts.Dial}).DialContext(ctx, "tcp", target.Address)
	if err != nil {
		return nil, shown, exchange.Fail(v1beta1.ReasonUnreachable, "No SSH server answers the proxy node at %s: %v", target.Address, err)
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	deadline := time.AfterFunc(target.Timeouts.Handshake, func() { _ = socket.Close() })
	var passwordSent bool
	first := make(chan exchange.HostKey, 1)
	conn, channels, requests, err := ssh.NewClientConn(socket, target.Address, &ssh.ClientConfig{
		User: target.Login.credential.User, Auth: target.Login.methods(&passwordSent), HostKeyAlgorithms: hostKeyAlgorithms,
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			select {
			case first <- identify(key):
			default: // The keys are exchanged again during a long upload.
			}
			if len(target.HostKeys) > 0 && !Trusts(target.HostKeys, identify(key)) {
				return errUntrusted
			}
			return nil
		},
	})
	inTime := deadline.Stop()
	if len(first) > 0 {
		shown = <-first
	}
	switch {
	case err == nil:
		connection := &Connection{HostKey: shown, client: ssh.NewClient(conn, channels, requests), target: target, closed: make(chan struct{})}
		go connection.keepAlive()
		return connection, shown, nil
	case !inTime:
		err = exchange.Fail(v1beta1.ReasonUnreachable, "%s accepted the connection but finished no SSH login within %s", target.Address, target.Timeouts.Handshake)
	case isRefusal(err, passwordSent):
		err = exchange.Fail(v1beta1.ReasonLoginRefused, "%s refused the login as %s. Correct the Secret or spec.sshUser, or set the annotation %s: %v",
			target.Address, target.Login.credential.User, v1beta1.AnnotationRetry, err)
	default:
		err = errors.Join(exchange.Fail(v1beta1.ReasonUnreachable, "No SSH session with %s: %v", target.Address, err), err)
	}
	return nil, shown, err
}

// isRefusal goes by text, since the library has no type for it. A server with a low MaxAuthTries hangs up instead of refusing.
func isRefusal(err error, passwordSent bool) bool {
	text := strings.ToLower(err.Error())
	return strings.Contains(text, "unable to authenticate") || strings.Contains(text, "too many authentication failures") ||
		(passwordSent && strings.Contains(text, "unexpected message type"))
}

func (c *Connection) keepAlive() {
	go func() {
		_ = c.client.Wait()
		close(c.closed)
	}()
	for {
		select {
		case <-c.closed:
			return
		case <-time.After(c.target.Timeouts.KeepAlive):
		}
		silence := time.AfterFunc(c.target.Timeouts.Silence, c.Close)
		// Any reply will do, and an error means that the connection is closed already.
		_, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil)
		silence.Stop()
	}
}

// Close ends the connection. A script that is under way finishes on the machine.
func (c *Connection) Close() { _ = c.client.Close() }

// Closed is closed once the connection is gone.
func (c *Connection) Closed() <-chan struct{} { return c.closed }

// DialFrom opens a TCP connection from the machine, if its SSH server allows forwarding.
func (c *Connection) DialFrom(ctx context.Context, address string) (net.Conn, error) {
	return c.client.DialContext(ctx, "tcp", address)
}

// ForwardingOff reports whether an error of DialFrom's says nothing about the address.
func ForwardingOff(err error) bool {
	var refused *ssh.OpenChannelError
	return errors.As(err, &refused) && refused.Reason != ssh.ConnectionFailed
}
