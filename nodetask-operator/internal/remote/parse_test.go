package remote

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"quintet.dev/nodetask-operator/internal/exchange"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	testKey       = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	testPublicKey = must(ssh.NewPublicKey(&testKey.PublicKey))
	testKeyLine   = string(ssh.MarshalAuthorizedKey(testPublicKey))
)

func login(data map[string]string) (Login, error) {
	secret := map[string][]byte{}
	for key, value := range data {
		secret[key] = []byte(value)
	}
	credential, err := ReadCredential("", secret)
	if err != nil {
		return Login{}, err
	}
	return NewLogin(credential)
}

func TestKeysWorkAsPeopleStoreThem(t *testing.T) {
	for _, block := range []*pem.Block{
		must(ssh.MarshalPrivateKey(testKey, "")),
		must(ssh.MarshalPrivateKeyWithPassphrase(testKey, "", []byte("phrase"))),
		{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(testKey))},
		{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(testKey))},
	} {
		text := string(pem.EncodeToMemory(block))
		for _, stored := range []string{strings.TrimSpace(text), "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "\n  " + strings.ReplaceAll(text, "\n", "\n  ")} {
			got, err := login(map[string]string{"sshkey": stored, "passphrase": "phrase\r\n", "passwd": "word\n"})
			require.NoError(t, err, block.Type)
			assert.Equal(t, testPublicKey.Marshal(), got.signer.PublicKey().Marshal())
			assert.Empty(t, got.credential.Password, "the key wins")
			assert.Equal(t, "word", string(got.credential.SudoPassword))
		}
	}
}

func TestABadCredentialNamesItsFault(t *testing.T) {
	encrypted := string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(testKey, "", []byte("phrase")))))
	for want, data := range map[string]map[string]string{
		"neither sshkey nor passwd": {"passwd": "\n", "password": "x"},
		"add the key passphrase":    {"sshkey": encrypted},
		"does not decrypt":          {"sshkey": encrypted, "passphrase": "wrong"},
		"no private key":            {"sshkey": testKeyLine},
		"longer than":               {"passwd": strings.Repeat("x", maxCredentialBytes+1)},
	} {
		_, err := login(data)
		assert.ErrorContains(t, err, want)
	}
}

func TestHostKeysAreReadInEachForm(t *testing.T) {
	typed := identify(testPublicKey)
	untyped := exchange.HostKey{Fingerprint: typed.Fingerprint}
	for text, want := range map[string]exchange.HostKey{
		testKeyLine: typed,
		"# 192.0.2.1:22 SSH-2.0\r\n192.0.2.1 " + testKeyLine: typed,
		typed.String():    typed,
		typed.Fingerprint: untyped,
		"256 " + typed.Fingerprint + " root@host (ECDSA)": untyped,
	} {
		assert.Equal(t, []exchange.HostKey{want}, must(ParseHostKeys(text)), text)
	}
	for _, text := range []string{"", "# nothing", "SHA256:short", "@revoked " + testKeyLine} {
		_, err := ParseHostKeys(text)
		assert.Error(t, err, text)
	}
}

func FuzzParseHostKeys(f *testing.F) {
	f.Add(testKeyLine)
	f.Add("ssh-rsa " + ssh.FingerprintSHA256(testPublicKey) + "\r\n#\n")
	f.Fuzz(func(t *testing.T, text string) {
		keys, _ := ParseHostKeys(text)
		for _, key := range keys {
			assert.True(t, Trusts(must(ParseHostKeys(key.String())), key))
		}
	})
}

func FuzzQuote(f *testing.F) {
	for _, text := range []string{"", "it's", `'\''`, "$HOME `echo x` $(echo y)", "two\nlines", `"; echo z #`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\x00", "")
		output, err := exec.CommandContext(t.Context(), "sh", "-c", "v="+Quote(text)+"\nprintf %s \"$v\"").Output()
		require.NoError(t, err)
		assert.Equal(t, text, string(output))
	})
}
