package app_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/reference"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/apptest"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/token"
)

// newToken makes the Token "t" of the user "user", with further fields of its spec as YAML.
func newToken(w *apptest.World, fields string) (*v1beta1.Token, *corev1.Secret) {
	require.NoError(w.T, w.Apply("Token", "t", "{username: user, jwtKeyRef: {name: keys, key: jwt.key}, "+fields+"}"))
	return &v1beta1.Token{ObjectMeta: w.Meta("t")}, &corev1.Secret{ObjectMeta: w.Meta("t-jwt-user")}
}

// awaitJWT waits until a Secret holds a JWT of that key and lifetime.
func awaitJWT(w *apptest.World, secret *corev1.Secret, key string, lifetime time.Duration) (claims slurm.Claims) {
	w.T.Helper()
	await.Object(w.T, w.Client, secret, func() (err error) {
		if claims, err = slurm.ParseToken([]byte(key), string(secret.Data["SLURM_JWT"])); err != nil {
			return err
		}
		return await.Equal(lifetime, claims.ExpiresAt.Sub(claims.IssuedAt.Time))
	})
	return claims
}

func TestATokenIsReissuedForANewLifetimeKeyOrUser(t *testing.T) {
	w := start(t)
	tok, secret := newToken(w, "")
	claims := awaitJWT(w, secret, apptest.JWTKey, 15*time.Minute)
	await.Ready(t, w.Client, tok)
	assert.Equal(t, "user", claims.Username)
	assert.True(t, claims.IssuedAt.Equal(tok.Status.IssuedAt.Time))
	assert.True(t, metav1.IsControlledBy(secret, tok))
	w.Start().Operator.RequireSettled(t, tok)
	assert.Equal(t, claims.ID, awaitJWT(w, secret, apptest.JWTKey, 15*time.Minute).ID, "a restart issues nothing")

	patchSpec(w, tok, `"lifetime":"900000h"`)
	awaitJWT(w, secret, apptest.JWTKey, 2147483646*time.Second)
	keys := &corev1.Secret{ObjectMeta: w.Meta("keys")}
	await.Edit(t, w.Client, keys, func() { keys.Data["jwt.key"] = []byte("marker-new") })
	awaitJWT(w, secret, "marker-new", 2147483646*time.Second)

	patchSpec(w, tok, `"username":"other","lifetime":"1h"`)
	renamed := &corev1.Secret{ObjectMeta: w.Meta("t-jwt-other")}
	assert.Equal(t, "other", awaitJWT(w, renamed, "marker-new", time.Hour).Username)
	await.Gone(t, w.Client, secret)
	w.Operator.RequireSettled(t, tok)
	w.Operator.RequireSecretsKept(t, w.Namespace, []string{"marker-", string(renamed.Data["SLURM_JWT"])}, tok)
}

func TestATokenIsRefreshedAgainAndAgain(t *testing.T) {
	w := start(t)
	tok, secret := newToken(w, "lifetime: 2s")
	seen := map[string]bool{}
	await.Until(t, "three JWTs", func() error {
		seen[awaitJWT(w, secret, apptest.JWTKey, 2*time.Second).ID] = true
		return await.Equal(3, len(seen))
	})
	patchSpec(w, tok, `"lifetime":"1h"`)
	w.Operator.RequireSettled(t, tok)
}

func TestWithoutRefreshAJWTIsNeverReplaced(t *testing.T) {
	w := start(t)
	tok, secret := newToken(w, "lifetime: 1s, refresh: false")
	first := awaitJWT(w, secret, apptest.JWTKey, time.Second)
	assert.True(t, *secret.Immutable)
	await.Reason(t, w.Client, tok, token.ReasonExpired)
	patchSpec(w, tok, `"lifetime":"1h"`)
	await.Reason(t, w.Client, tok, token.ReasonOutdated)
	w.Operator.RequireSettled(t, tok)
	assert.Equal(t, first.ID, awaitJWT(w, secret, apptest.JWTKey, time.Second).ID)

	patchSpec(w, tok, `"refresh":true`)
	awaitJWT(w, secret, apptest.JWTKey, time.Hour)
	assert.Nil(t, secret.Immutable)
	await.Ready(t, w.Client, tok)
	w.Operator.RequireSettled(t, tok)
}

func TestATokenTakesOverSlinkysSecretAndNoOther(t *testing.T) {
	w := start(t)
	keys := &corev1.Secret{ObjectMeta: w.Meta("keys")}
	await.Object(t, w.Client, keys, nil)
	jwt, err := slurm.SignToken([]byte(apptest.JWTKey), "user", time.Now(), time.Hour)
	require.NoError(t, err)
	inherited := &corev1.Secret{ObjectMeta: w.Meta("t-jwt-user"), StringData: map[string]string{"SLURM_JWT": jwt}}
	inherited.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(keys, corev1.SchemeGroupVersion.WithKind("Secret"))}
	w.Create(inherited)
	tok, secret := newToken(w, "lifetime: 1h")
	await.Ready(t, w.Client, tok)
	await.Object(t, w.Client, secret, nil)
	assert.Equal(t, jwt, string(secret.Data["SLURM_JWT"]))
	assert.Len(t, secret.OwnerReferences, 1)
	assert.True(t, metav1.IsControlledBy(secret, tok))

	for name, target := range map[string]string{"rival": "t-jwt-user", "careless": "keys"} {
		require.NoError(t, w.Apply("Token", name, "{username: user, jwtKeyRef: {name: keys, key: jwt.key}, secretRef: {name: "+target+", key: SLURM_JWT}}"))
		other := &v1beta1.Token{ObjectMeta: w.Meta(name)}
		assert.Contains(t, await.Reason(t, w.Client, other, conditions.ReasonConflict), target)
		w.Operator.RequireSettled(t, other, tok)
	}
}

func TestABadTokenStallsAlone(t *testing.T) {
	w := start(t)
	tok, secret := newToken(w, "lifetime: 1d")
	assert.Contains(t, await.Reason(t, w.Client, tok, conditions.ReasonInvalidSpec), "spec.lifetime")
	for fields, says := range map[string]string{
		`"lifetime":"-5m"`: "at least 1s",
		`"lifetime":null,"username":"a@example.com","secretRef":null`: "spec.secretRef",
		`"lifetime":null,"secretRef":{"name":"s","key":"a b"}`:        "spec.secretRef.key",
	} {
		patchSpec(w, tok, fields)
		assert.Contains(t, await.Reason(t, w.Client, tok, conditions.ReasonInvalidSpec), says)
	}
	patchSpec(w, tok, `"lifetime":null,"username":"a@example.com","secretRef":{"name":"t-jwt-user","key":"SLURM_JWT"}`)
	assert.Equal(t, "a@example.com", awaitJWT(w, secret, apptest.JWTKey, 15*time.Minute).Username)
	w.Operator.RequireSettled(t, tok)
}

func TestAnotherNamespaceNeedsTheTargetsConsent(t *testing.T) {
	t.Parallel()
	home, guest := apptest.New(t, env), apptest.New(t, env)
	run := home.Run()
	run.Namespaces = append(run.Namespaces, guest.Namespace)
	operator := env.Start(t, run)
	controller := home.Controller()
	require.NoError(t, guest.Apply("Token", "t", "{username: root, jwtKeyRef: {namespace: "+home.Namespace+", name: keys, key: jwt.key}}"))
	require.NoError(t, guest.Apply("RestApi", "r", "{controllerRef: {namespace: "+home.Namespace+", name: slurm}}"))
	tok, restAPI := &v1beta1.Token{ObjectMeta: guest.Meta("t")}, &v1beta1.RestApi{ObjectMeta: guest.Meta("r")}
	assert.Contains(t, await.Reason(t, env.Client, tok, store.ReasonReferenceNotAllowed), reference.AllowedNamespacesAnnotation)
	await.Reason(t, env.Client, restAPI, store.ReasonReferenceNotAllowed)
	require.NoError(t, await.Absent(t.Context(), env.Client, &corev1.Secret{ObjectMeta: guest.Meta("t-jwt-root")}))

	consent := map[string]string{reference.AllowedNamespacesAnnotation: guest.Namespace}
	keys := &corev1.Secret{ObjectMeta: home.Meta("keys")}
	await.Edit(t, env.Client, keys, func() { keys.Annotations = consent })
	await.Edit(t, env.Client, controller, func() { controller.Annotations = consent })
	await.Ready(t, env.Client, tok)
	await.Reason(t, env.Client, restAPI, store.ReasonStarting)
	config := &corev1.ConfigMap{ObjectMeta: guest.Meta("r-restapi")}
	await.Object(t, env.Client, config, nil)
	assert.Contains(t, config.Data["slurm.conf"], "slurm-controller."+home.Namespace)
	operator.RequireSettled(t, tok, restAPI)
}
