package login

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"fmt"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

const (
	rsaBits      = 3072
	publicSuffix = ".pub"
)

var hostKeys = []struct {
	file     string
	generate func() (crypto.Signer, error)
}{
	{"ssh_host_ecdsa_key", func() (crypto.Signer, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }},
	{"ssh_host_ed25519_key", func() (crypto.Signer, error) {
		_, key, err := ed25519.GenerateKey(rand.Reader)
		return key, err
	}},
	{"ssh_host_rsa_key", func() (crypto.Signer, error) { return rsa.GenerateKey(rand.Reader, rsaBits) }},
}

func hostKeysName(set *v1beta1.LoginSet) string { return set.Name + "-ssh-host-keys" }

// ensureHostKeys makes keys only when the API server has none, since new ones make every user's ssh
// warn of an attack. A complete Secret that someone else put there is used, and left as it is.
func (r *Reconciler) ensureHostKeys(ctx context.Context, set *v1beta1.LoginSet) (*corev1.Secret, error) {
	desired := &corev1.Secret{ObjectMeta: workload.Login.Meta(set, hostKeysName(set), v1beta1.Metadata{}), Immutable: new(true)}
	existing := &corev1.Secret{}
	err := r.Store.Get(ctx, client.ObjectKeyFromObject(desired), existing)
	switch {
	case apierrors.IsNotFound(err):
		if desired.Data, err = generateHostKeys(); err != nil {
			return nil, fmt.Errorf("making SSH host keys: %w", err)
		}
	case err != nil:
		return nil, store.Explain("reading", desired, err)
	case missingFile(existing) != "":
		return nil, conditions.Stall(conditions.ReasonConflict, "Secret %s exists, and has no %s: add it, or delete the Secret to have keys made", existing.Name, missingFile(existing))
	case !store.Belongs(existing, set, desired):
		return existing, nil
	default:
		desired.Data, desired.Type = existing.Data, existing.Type
	}
	return desired, r.Store.Ensure(ctx, set, desired)
}

func missingFile(secret *corev1.Secret) string {
	for _, item := range hostKeyFiles() {
		if len(secret.Data[item.Key]) == 0 {
			return item.Key
		}
	}
	return ""
}

func hostKeyFiles() (items []corev1.KeyToPath) {
	for _, key := range hostKeys {
		items = append(items, corev1.KeyToPath{Key: key.file, Path: key.file, Mode: new(int32(0o600))},
			corev1.KeyToPath{Key: key.file + publicSuffix, Path: key.file + publicSuffix, Mode: new(int32(0o644))})
	}
	return items
}

func generateHostKeys() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, kind := range hostKeys {
		key, err := kind.generate()
		if err != nil {
			return nil, err
		}
		private, err := ssh.MarshalPrivateKey(key, "")
		if err != nil {
			return nil, err
		}
		public, err := ssh.NewPublicKey(key.Public())
		if err != nil {
			return nil, err
		}
		files[kind.file], files[kind.file+publicSuffix] = pem.EncodeToMemory(private), ssh.MarshalAuthorizedKey(public)
	}
	return files, nil
}
