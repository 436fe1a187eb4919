// Package token reconciles Tokens.
package token

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/store"
)

// Reasons. The last two concern only a Token with refresh: false.
const (
	ReasonIssued   = "Issued"
	ReasonExpired  = "Expired"
	ReasonOutdated = "Outdated"
)

var expiryGauge = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
	Name: "quintet_slurm_token_expiry_timestamp_seconds", Help: "When the JWT in a Token's Secret expires.",
}, []string{"namespace", "token"})

// Reconciler signs JWTs and keeps them in Secrets.
type Reconciler struct {
	Runtime *operator.Runtime
	Store   *store.Store
}

// Setup registers the reconciler.
func (r *Reconciler) Setup(ctx context.Context) error {
	indexer := r.Runtime.GetFieldIndexer()
	err := store.IndexDependencies(ctx, indexer, &v1beta1.Token{}, func(token *v1beta1.Token, on *store.Dependencies) {
		key, _ := signingKey(token)
		on.OnRef("Secret", key)
		on.On("Secret", secretName(token))
	})
	if err != nil {
		return err
	}
	if err := indexSecrets(ctx, indexer); err != nil {
		return err
	}
	return r.Runtime.Register("Token", builder.ControllerManagedBy(r.Runtime).For(&v1beta1.Token{}).
		Owns(&corev1.Secret{}, builder.OnlyMetadata).
		WatchesMetadata(&corev1.Secret{}, r.Store.Dependants("Secret", &v1beta1.TokenList{})), r)
}

func signingKey(token *v1beta1.Token) (secret v1beta1.ObjectReference, key string) {
	selector := member.JWTKey(token.Spec.JwtKeyRef, token.Spec.JwtHs256KeyRef)
	if selector == nil {
		return secret, ""
	}
	return v1beta1.ObjectReference{Namespace: selector.Namespace, Name: selector.Name}, selector.Key
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (result reconcile.Result, err error) {
	token := &v1beta1.Token{}
	var next time.Time
	err = r.Store.Reconcile(ctx, request, token,
		store.Status{ObservedGeneration: &token.Status.ObservedGeneration, Conditions: &token.Status.Conditions},
		func() (verdict conditions.Verdict, err error) {
			verdict, next, err = r.converge(ctx, token)
			return verdict, err
		})
	if token.UID == "" && err == nil {
		expiryGauge.DeleteLabelValues(request.Namespace, request.Name)
	}
	if err == nil && !next.IsZero() {
		result.RequeueAfter = max(time.Until(next), time.Millisecond)
	}
	return result, err
}

// converge also says when time alone calls for another pass.
func (r *Reconciler) converge(ctx context.Context, token *v1beta1.Token) (verdict conditions.Verdict, next time.Time, err error) {
	o, err := orderOf(token)
	if err != nil {
		return verdict, next, err
	}
	secret, key := signingKey(token)
	if o.signingKey, err = r.Store.SecretValueIn(ctx, token.Namespace, secret, key); err != nil {
		return verdict, next, err
	}
	now := time.Now()
	jwt, err := r.ensureSecret(ctx, token, o, now)
	if err != nil {
		return verdict, next, err
	}
	if !jwt.at.IsZero() {
		token.Status.IssuedAt = &metav1.Time{Time: jwt.at}
		expiryGauge.WithLabelValues(token.Namespace, token.Name).Set(float64(jwt.expires.Unix()))
	}
	const remedy = "and spec.refresh is false: turn it on, or delete the Secret to have another issued"
	verdict, next = conditions.Done(ReasonIssued, "Secret %s holds a JWT that expires at %s", o.secretName, jwt.expires.UTC().Format(time.RFC3339)), jwt.due()
	switch {
	case o.refresh:
	case !jwt.asOrdered:
		verdict, next = conditions.Stall(ReasonOutdated, "The JWT in Secret %s has another key, user or lifetime, %s", o.secretName, remedy), time.Time{}
	case !now.Before(jwt.expires):
		verdict, next = conditions.Stall(ReasonExpired, "The JWT in Secret %s has expired, %s", o.secretName, remedy), time.Time{}
	default:
		next = jwt.expires
	}
	return verdict, next, r.removeFormerSecrets(ctx, token, o.secretName)
}
