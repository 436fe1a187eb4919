// Package certificate makes and rotates the webhook's certificate.
package certificate

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"time"
)

const (
	lifetime = 360 * 24 * time.Hour
	// A successor is made when a third of the lifetime is left, and served from a sixth on.
	// In between, every API server learns to trust it.
	succeedAt = lifetime / 3
	retireAt  = lifetime / 6
	clockSkew = time.Hour
)

// pair is a self-signed certificate with its key.
type pair struct {
	tls.Certificate
	certPEM, keyPEM []byte
}

// ring holds the certificates that API servers trust, oldest first.
type ring []pair

// parseRing reads certificates, each followed by its key, and skips what is damaged.
func parseRing(text []byte) (r ring) {
	var previous []byte
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		current := pem.EncodeToMemory(block)
		if certificate, err := tls.X509KeyPair(previous, current); err == nil && certificate.Leaf != nil {
			r = append(r, pair{certificate, previous, current})
		}
		previous = current
	}
	return r
}

func (r ring) encode() (text []byte) {
	for _, p := range r {
		text = slices.Concat(text, p.certPEM, p.keyPEM)
	}
	return text
}

func (r ring) bundle() (text []byte) {
	for _, p := range r {
		text = append(text, p.certPEM...)
	}
	return text
}

// renewed drops what has expired or is for other hosts, and adds a certificate when one is due.
func (r ring) renewed(hosts []string, now time.Time) (ring, error) {
	r = slices.DeleteFunc(slices.Clone(r), func(p pair) bool {
		return now.After(p.Leaf.NotAfter) || now.Before(p.Leaf.NotBefore) ||
			slices.ContainsFunc(hosts, func(host string) bool { return p.Leaf.VerifyHostname(host) != nil })
	})
	if len(r) > 0 && r[len(r)-1].Leaf.NotAfter.Sub(now) > succeedAt {
		return r, nil
	}
	text, err := issue(hosts, now)
	return append(r, parseRing(text)...), err
}

// serving picks from a renewed ring.
func (r ring) serving(now time.Time) *tls.Certificate {
	for _, p := range r {
		if p.Leaf.NotAfter.Sub(now) > retireAt {
			return &p.Certificate
		}
	}
	return &r[len(r)-1].Certificate
}

func issue(hosts []string, now time.Time) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "yunikorn-crds webhook"},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	return slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	), err
}
