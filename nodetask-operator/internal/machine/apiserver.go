package machine

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
	"quintet.dev/nodetask-operator/internal/remote"
)

const apiServerTimeout = 30 * time.Second

// CheckAPIServer makes a TLS handshake with the API server by way of the machine, so with its DNS and its routes.
func (m Machine) CheckAPIServer(ctx context.Context, cluster exchange.Cluster) error {
	ctx, cancel := context.WithTimeout(ctx, apiServerTimeout)
	defer cancel()
	host, port, err := net.SplitHostPort(cluster.Endpoint)
	if err != nil {
		return err
	}
	config := &tls.Config{ServerName: host, RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	config.RootCAs.AppendCertsFromPEM(cluster.CA)
	conn, err := m.DialFrom(ctx, cluster.Endpoint)
	if err == nil {
		err = shakeHands(ctx, conn, config)
	} else if remote.ForwardingOff(err) {
		err = m.shakeHandsByScript(ctx, port, config)
	}
	var untrusted *tls.CertificateVerificationError
	switch {
	case err == nil:
		return nil
	case errors.As(err, &untrusted):
		shown := untrusted.UnverifiedCertificates[0]
		names := slices.Clone(shown.DNSNames)
		for _, address := range shown.IPAddresses {
			names = append(names, address.String())
		}
		return exchange.Fail(v1beta1.ReasonAPIServerCertificate, "The certificate at %s, which lists %s, fails verification. Change spec.apiServerEndpoint or the certificate: %v",
			cluster.Endpoint, strings.Join(names, ", "), untrusted.Err)
	}
	return exchange.Fail(v1beta1.ReasonAPIServerUnreachable, "The machine cannot reach the API server at %s. Open the way, or set spec.apiServerEndpoint: %v", cluster.Endpoint, err)
}

func shakeHands(ctx context.Context, conn net.Conn, config *tls.Config) error {
	defer conn.Close()
	return tls.Client(conn, config).HandshakeContext(ctx)
}

// shakeHandsByScript is for SSH servers that forward no ports.
func (m Machine) shakeHandsByScript(ctx context.Context, port string, config *tls.Config) error {
	near, far := net.Pipe()
	relay := m.script("relay", 2*apiServerTimeout, variables{"host": config.ServerName, "port": port})
	relay.Input, relay.Output = far, far
	ended := make(chan error, 1)
	go func() {
		_, err := m.Run(relay)
		ended <- err
		_ = far.Close()
	}()
	err := shakeHands(ctx, near, config)
	// A relay that could not connect knows more than the handshake, which saw only the end of the stream.
	if relayErr := <-ended; relayErr != nil && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrClosedPipe)) {
		return relayErr
	}
	return err
}
