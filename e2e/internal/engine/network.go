package engine

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// ForwardCommand is the argument with which the lab's binary must call ServeForward.
const ForwardCommand = "forward-into-namespace"

// DialContext connects to an IP address on one of the engine's networks.
func (e Engine) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	if !e.Private {
		return dialer.DialContext(ctx, network, address)
	}
	// A name would be resolved, and dialled, on other threads and so outside the namespace.
	if host, _, _ := net.SplitHostPort(address); net.ParseIP(host) == nil {
		return nil, errors.New("the lab dials only IP addresses, not " + address)
	}
	return inNamespace(func() (net.Conn, error) { return dialer.DialContext(ctx, network, address) })
}

// Listen listens on an IP address that the engine has on one of its networks, where containers and pods reach it.
func (e Engine) Listen(ctx context.Context, address string) (net.Listener, error) {
	listen := func() (net.Listener, error) { return new(net.ListenConfig).Listen(ctx, "tcp", address) }
	if !e.Private {
		return listen()
	}
	return inNamespace(listen)
}

// inNamespace opens a socket in the private engine's network namespace.
func inNamespace[Socket any](open func() (Socket, error)) (none Socket, err error) {
	runtime.LockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		runtime.UnlockOSThread()
		return none, err
	}
	defer func() {
		// A thread that cannot return stays locked, and ends with its goroutine.
		if unix.Setns(int(home.Fd()), unix.CLONE_NEWNET) == nil {
			runtime.UnlockOSThread()
		}
		_ = home.Close()
	}()
	target, err := os.Open(namespacePath)
	if err != nil {
		return none, err
	}
	defer target.Close()
	if err := unix.Setns(int(target.Fd()), unix.CLONE_NEWNET); err != nil {
		return none, err
	}
	return open()
}

// Forward makes a loopback address that the engine publishes reachable on the host's
// loopback too, so that any kubectl works with the lab's kubeconfig.
func (e Engine) Forward(ctx context.Context, address string) error {
	if !e.Private {
		return nil
	}
	if conn, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
		return conn.Close()
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := forwarder.stop(ctx); err != nil {
		return err
	}
	return forwarder.start(self, ForwardCommand, address)
}

// ServeForward is the process that Forward starts.
func ServeForward(ctx context.Context, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		outside, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer outside.Close()
			inside, err := Engine{Private: true}.DialContext(ctx, "tcp", address)
			if err != nil {
				return
			}
			go func() {
				_, _ = io.Copy(inside, outside)
				_ = inside.Close()
			}()
			_, _ = io.Copy(outside, inside)
		}()
	}
}
