package remote

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"quintet.dev/nodetask-operator/internal/exchange"
)

var (
	fingerprint = regexp.MustCompile(`SHA256:[A-Za-z0-9+/]{43}`)
	keyTypes    = []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSA}
)

// ParseHostKeys reads lines of public keys, of ssh-keyscan's output or of fingerprints.
func ParseHostKeys(text string) ([]exchange.HostKey, error) {
	var keys []exchange.HostKey
	for number, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		// The host at the start of a line of ssh-keyscan's reads as an option, and so would @revoked.
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil && line[0] != '@' {
			keys = append(keys, identify(key))
			continue
		}
		key := exchange.HostKey{Fingerprint: fingerprint.FindString(line)}
		if key.Fingerprint == "" || line[0] == '@' {
			return nil, fmt.Errorf("line %d is neither a public key nor a SHA256: fingerprint", number+1)
		}
		if first := strings.Fields(line)[0]; slices.Contains(keyTypes, first) {
			key.Type = first
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, errors.New("it holds no key")
	}
	return keys, nil
}

// Trusts reports whether a key is among the trusted ones.
func Trusts(trusted []exchange.HostKey, key exchange.HostKey) bool {
	return slices.ContainsFunc(trusted, func(k exchange.HostKey) bool { return k.Fingerprint == key.Fingerprint })
}

func identify(key ssh.PublicKey) exchange.HostKey {
	return exchange.HostKey{Type: key.Type(), Fingerprint: ssh.FingerprintSHA256(key)}
}

// algorithms puts the trusted keys' types first. The others follow, so that a
// machine that has none of those still shows a key for the error message.
func algorithms(trusted, rejected []exchange.HostKey) []string {
	var first, last []string
	for _, keyType := range keyTypes {
		ofType := func(k exchange.HostKey) bool { return k.Type == keyType }
		names := []string{keyType}
		if keyType == ssh.KeyAlgoRSA {
			names = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
		}
		switch {
		case slices.ContainsFunc(rejected, ofType):
		case slices.ContainsFunc(trusted, ofType):
			first = append(first, names...)
		default:
			last = append(last, names...)
		}
	}
	return append(first, last...)
}
