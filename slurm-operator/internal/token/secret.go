package token

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

const ownerIndex = "token"

// labeller gives a Token's Secret the same metadata as a daemon's objects get.
var labeller = workload.Daemon{Name: "token", Component: "token"}

// ensureSecret returns the JWT that the Secret holds in the end.
func (r *Reconciler) ensureSecret(ctx context.Context, token *v1beta1.Token, o order, now time.Time) (issued, error) {
	desired := &corev1.Secret{ObjectMeta: labeller.Meta(token, o.secretName, v1beta1.Metadata{})}
	// A Token's name may be longer than a label can be.
	if len(token.Name) > 63 {
		desired.Labels[workload.LabelInstance] = workload.Hash(token.Name)
	}
	existing := &corev1.Secret{}
	if err := r.Store.Get(ctx, client.ObjectKeyFromObject(desired), existing); client.IgnoreNotFound(err) != nil {
		return issued{}, store.Explain("reading", desired, err)
	}
	inherited := func(obj client.Object) bool { return isInherited(obj.(*corev1.Secret), token, o) }
	if existing.UID != "" && !store.Belongs(existing, token, desired) && !inherited(existing) {
		return issued{}, store.Conflict(existing)
	}

	jwt, frozen := o.inspect(string(existing.Data[o.dataKey])), ptr.Deref(existing.Immutable, false)
	desired.Type, desired.Data = existing.Type, existing.Data
	if !o.refresh {
		desired.Immutable = new(true)
	}
	if frozen && !o.refresh {
		return jwt, r.Store.EnsureAdopting(ctx, token, desired, inherited)
	}
	if !jwt.asOrdered || !now.Before(jwt.due()) {
		text, err := slurm.SignToken(o.signingKey, o.username, now, o.lifetime)
		if err != nil {
			return issued{}, err
		}
		jwt = o.inspect(text)
	}
	desired.Data = map[string][]byte{o.dataKey: []byte(jwt.text)}
	if frozen {
		return jwt, r.replace(ctx, token, existing, desired)
	}
	return jwt, r.Store.EnsureAdopting(ctx, token, desired, inherited)
}

// replace is the only way to make an immutable Secret changeable again.
func (r *Reconciler) replace(ctx context.Context, token *v1beta1.Token, existing, desired *corev1.Secret) error {
	if err := operator.DeleteExactly(ctx, r.Store.Client, existing); err != nil {
		return store.Explain("deleting", existing, err)
	}
	if err := r.Store.Own(token, desired); err != nil {
		return err
	}
	return store.Explain("creating", desired, r.Store.Client.Create(ctx, desired))
}

// isInherited recognises a Secret that Slinky made for this Token. It gives those to the key's
// Secret, or to nobody, so the proof is the content: this user's JWT and nothing else.
func isInherited(secret *corev1.Secret, token *v1beta1.Token, o order) bool {
	key, _ := signingKey(token)
	if owner := metav1.GetControllerOf(secret); owner != nil && (owner.Kind != "Secret" || owner.Name != key.Name) {
		return false
	}
	return len(secret.Data) == 1 && o.inspect(string(secret.Data[o.dataKey])).forUser
}

func indexSecrets(ctx context.Context, indexer client.FieldIndexer) error {
	secret := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
	return indexer.IndexField(ctx, secret, ownerIndex, func(obj client.Object) []string {
		if owner := metav1.GetControllerOfNoCopy(obj); owner != nil && owner.Kind == "Token" {
			return []string{string(owner.UID)}
		}
		return nil
	})
}

// removeFormerSecrets leaves no valid JWT behind under a name that the Token no longer has.
func (r *Reconciler) removeFormerSecrets(ctx context.Context, token *v1beta1.Token, present string) error {
	owned := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	if err := r.Store.Client.List(ctx, owned, client.InNamespace(token.Namespace), client.MatchingFields{ownerIndex: string(token.UID)}); err != nil {
		return err
	}
	for _, secret := range owned.Items {
		if secret.Name == present {
			continue
		}
		if err := r.Store.Remove(ctx, token, secret.Name, &corev1.Secret{}); err != nil {
			return err
		}
	}
	return nil
}
