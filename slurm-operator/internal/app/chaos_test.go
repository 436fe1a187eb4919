package app_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/shared/fault"
	"quintet.dev/slurm-operator/internal/apptest"
)

func TestChaosCrashPointsOfAccountingLoginAndToken(t *testing.T) {
	t.Parallel()
	fault.Sweep(t, func(t *testing.T, injector *fault.Injector) (secrets []string) {
		w := apptest.New(t, env, injector.Handler)
		injector.Start(t, env, w.Run)
		db, slurmdbd := newAccounting(w)
		controller := w.Controller(withAccounting)
		set, logins := newLoginSet(w)
		tok, secret := newToken(w, "lifetime: 1h, refresh: false")
		hostKeys := hostKeysOf(w)
		w.RollOut(slurmdbd)
		w.RollOut(logins)
		awaitJWT(w, secret, apptest.JWTKey, time.Hour)

		patchSpec(w, tok, `"refresh":true,"lifetime":"2h"`)
		awaitJWT(w, secret, apptest.JWTKey, 2*time.Hour)
		patchSpec(w, tok, `"username":"other"`)
		await.Gone(t, w.Client, secret)
		for _, obj := range []client.Object{db, set, tok} {
			await.Ready(t, w.Client, obj)
		}
		assert.Equal(t, hostKeys.Data, hostKeysOf(w).Data)
		for _, obj := range []client.Object{controller, db} {
			require.NoError(t, w.Client.Delete(t.Context(), obj))
			await.Gone(t, w.Client, obj)
		}

		injector.Operator().RequireSecretsKept(t, w.Namespace, []string{"marker-", "PRIVATE KEY"}, set, tok)

		var list corev1.SecretList
		require.NoError(t, w.Client.List(t.Context(), &list, client.InNamespace(w.Namespace)))
		for _, secret := range list.Items {
			secrets = append(secrets, secret.Name)
		}
		return slices.Sorted(slices.Values(secrets))
	})
}

func TestChaosAStaleSecretCacheMakesNoSecondKeyOrJWT(t *testing.T) {
	t.Parallel()
	w, watches := apptest.New(t, env), &fault.Watches{Resources: []string{"secrets"}}
	run := w.Run()
	run.Transport = watches.Transport
	w.Operator = env.Start(t, run)
	w.Controller()
	awaitConfig(w, "SlurmUser=slurm", true)
	watches.Hold()
	set, logins := newLoginSet(w)
	tok, secret := newToken(w, "lifetime: 1h")
	first := awaitJWT(w, secret, apptest.JWTKey, time.Hour)
	w.RollOut(logins)
	await.Ready(t, w.Client, set)
	w.Operator.RequireSettled(t, set, tok)
	watches.Release()
	awaitGeneration(w, logins, 1)
	assert.Equal(t, first.ID, awaitJWT(w, secret, apptest.JWTKey, time.Hour).ID)
}

func TestChaosObjectsRestoredUnderTheirNamesKeepTheirSecrets(t *testing.T) {
	w := start(t)
	w.Controller()
	set, logins := newLoginSet(w)
	tok, secret := newToken(w, "lifetime: 1h")
	w.RollOut(logins)
	hostKeys, first := hostKeysOf(w), awaitJWT(w, secret, apptest.JWTKey, time.Hour)
	await.Ready(t, w.Client, tok)
	w.Operator.Stop()
	for _, obj := range []client.Object{set, tok} {
		require.NoError(t, w.Client.Delete(t.Context(), obj))
		obj.SetUID("")
		obj.SetResourceVersion("")
		w.Create(obj)
	}
	w.Start()
	await.Ready(t, w.Client, set)
	await.Ready(t, w.Client, tok)
	w.Operator.RequireSettled(t, set, tok)
	assert.Equal(t, hostKeys.Data, hostKeysOf(w).Data)
	assert.Equal(t, set.UID, hostKeysOf(w).OwnerReferences[0].UID)
	assert.Equal(t, first.ID, awaitJWT(w, secret, apptest.JWTKey, time.Hour).ID)
}

func TestChaosSpecWalk(t *testing.T) {
	w, random, steps := start(t), fault.Random(t), 12
	if fault.Thorough() {
		steps = 80
	}
	db, slurmdbd := newAccounting(w)
	controller := w.Controller(withAccounting)
	set, logins := newLoginSet(w)
	tok, _ := newToken(w, "")
	// The first value of each field works.
	fields := []struct {
		obj    client.Object
		values []string
	}{
		{controller, []string{`"slurmctld":null`, `"slurmctld":{"args":7}`, `"slurmctld":{"livenessProbe":{"periodSeconds":5}}`}},
		{controller, []string{`"configFileRefs":null`, `"configFileRefs":[{}]`, `"configFileRefs":[{"name":"missing"}]`}},
		{db, []string{`"service":null`, `"service":{"nodePort":1}`, `"service":{"port":80,"spec":{"type":"Odd"}}`}},
		{db, []string{`"template":null`, `"template":{"spec":{"volumes":{}}}`, `"template":{"metadata":{"labels":{"a b":"c"}}}`}},
		{set, []string{`"strategy":null`, `"strategy":{"type":"Recreate"}`, `"strategy":{"type":"Odd"}`}},
		{set, []string{`"login":null`, `"login":{"imag":"x"}`, `"login":{"volumeMounts":[{"name":"none"}]}`}},
		{tok, []string{`"lifetime":"1h"`, `"lifetime":"1d"`, `"lifetime":"0s"`, `"lifetime":"3h"`}},
		{tok, []string{`"refresh":true`, `"refresh":false`}},
		{tok, []string{`"secretRef":null`, `"secretRef":{"name":"keys","key":"k"}`, `"secretRef":{"name":"mine","key":""}`}},
	}
	for range steps {
		field := fields[random.IntN(len(fields))]
		patchSpec(w, field.obj, field.values[random.IntN(len(field.values))])
		w.Operator.RequireSettled(t, field.obj)
	}
	for _, field := range fields {
		patchSpec(w, field.obj, field.values[0])
	}
	for obj, workload := range map[client.Object]client.Object{db: slurmdbd, controller: slurmctldOf(w), set: logins} {
		w.Operator.RequireSettled(t, obj)
		w.RollOut(workload)
		await.Ready(t, w.Client, obj)
	}
	await.Ready(t, w.Client, tok)
	w.Operator.RequireSettled(t, db, controller, set, tok)
}
