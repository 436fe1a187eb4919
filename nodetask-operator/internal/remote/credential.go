package remote

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"

	"golang.org/x/crypto/ssh"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
)

const maxCredentialBytes = 32 << 10

// ReadCredential takes a Secret's data as editors and shells leave it.
func ReadCredential(user string, data map[string][]byte) (exchange.Credential, error) {
	for _, key := range []string{v1beta1.SecretKeyPrivateKey, v1beta1.SecretKeyPassphrase, v1beta1.SecretKeyPassword, v1beta1.SecretKeySudoPassword} {
		if len(data[key]) > maxCredentialBytes {
			return exchange.Credential{}, fmt.Errorf("%s is longer than %d bytes", key, maxCredentialBytes)
		}
	}
	credential := exchange.Credential{
		User:         cmp.Or(user, "root"),
		PrivateKey:   tidyKey(data[v1beta1.SecretKeyPrivateKey]),
		Passphrase:   oneLine(data[v1beta1.SecretKeyPassphrase]),
		Password:     oneLine(data[v1beta1.SecretKeyPassword]),
		SudoPassword: oneLine(data[v1beta1.SecretKeySudoPassword]),
	}
	if len(credential.SudoPassword) == 0 {
		credential.SudoPassword = credential.Password
	}
	if len(credential.PrivateKey) > 0 {
		credential.Password = nil
	} else if len(credential.Password) == 0 {
		return credential, fmt.Errorf("it has neither %s nor %s", v1beta1.SecretKeyPrivateKey, v1beta1.SecretKeyPassword)
	}
	return credential, nil
}

func withoutByteOrderMark(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

func oneLine(text []byte) []byte {
	return bytes.ReplaceAll(bytes.ReplaceAll(withoutByteOrderMark(text), []byte("\n"), nil), []byte("\r"), nil)
}

func tidyKey(text []byte) []byte {
	var tidy []byte
	for line := range bytes.Lines(bytes.TrimSpace(withoutByteOrderMark(text))) {
		tidy = append(append(tidy, bytes.TrimSpace(line)...), '\n')
	}
	return tidy
}

// Login is a credential that is ready for use. Decrypting a key is slow by design, so callers keep it.
type Login struct {
	credential exchange.Credential
	signer     ssh.Signer
}

// NewLogin parses the credential's key, if it has one.
func NewLogin(credential exchange.Credential) (Login, error) {
	login := Login{credential: credential}
	if len(credential.PrivateKey) == 0 {
		return login, nil
	}
	var (
		err       error
		encrypted *ssh.PassphraseMissingError
	)
	if login.signer, err = ssh.ParsePrivateKey(credential.PrivateKey); errors.As(err, &encrypted) {
		if len(credential.Passphrase) == 0 {
			return login, errors.New("sshkey is encrypted: add the key passphrase")
		}
		login.signer, err = ssh.ParsePrivateKeyWithPassphrase(credential.PrivateKey, credential.Passphrase)
	}
	switch {
	case errors.Is(err, x509.IncorrectPasswordError):
		return login, errors.New("passphrase does not decrypt sshkey")
	case err != nil && bytes.Contains(credential.PrivateKey, []byte("BEGIN ENCRYPTED PRIVATE KEY")):
		return login, errors.New("sshkey is in encrypted PKCS #8 form: convert it with ssh-keygen -p -f FILE")
	case err != nil:
		return login, fmt.Errorf("sshkey is no private key in PEM or OpenSSH form: %w", err)
	}
	return login, nil
}

// methods sets offered once a password has been sent.
func (l Login) methods(offered *bool) []ssh.AuthMethod {
	if l.signer != nil {
		return []ssh.AuthMethod{ssh.PublicKeys(l.signer)}
	}
	password := string(l.credential.Password)
	return []ssh.AuthMethod{
		ssh.PasswordCallback(func() (string, error) {
			*offered = true
			return password, nil
		}),
		ssh.KeyboardInteractive(func(_, _ string, questions []string, echoed []bool) ([]string, error) {
			answers := make([]string, len(questions))
			for i := range answers {
				if !echoed[i] {
					answers[i], *offered = password, true
				}
			}
			return answers, nil
		}),
	}
}
