package app_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/accounting"
	"quintet.dev/slurm-operator/internal/apptest"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/slurm/slurmtest"
	"quintet.dev/slurm-operator/internal/store"
)

const databasePassword = "marker-database-password"

func newAccounting(w *apptest.World, changes ...func(*v1beta1.AccountingSpec)) (*v1beta1.Accounting, *appsv1.StatefulSet) {
	db := &v1beta1.Accounting{ObjectMeta: w.Meta("db"), Spec: v1beta1.AccountingSpec{
		SlurmKeyRef: apptest.Key("slurm.key"), JwtKeyRef: new(apptest.Key("jwt.key")),
		StorageConfig: v1beta1.StorageConfig{Host: "mariadb", Username: "slurm", PasswordKeyRef: secretWith(w, "password", databasePassword)},
	}}
	for _, change := range changes {
		change(&db.Spec)
	}
	w.Create(db)
	return db, &appsv1.StatefulSet{ObjectMeta: w.Meta("db-accounting")}
}

func withAccounting(spec *v1beta1.ControllerSpec) {
	spec.AccountingRef = &v1beta1.ObjectReference{Name: "db"}
}

func TestAnAccountingRunsSlurmdbdAndRestartsItForANewPassword(t *testing.T) {
	w := start(t)
	db, set := newAccounting(w, func(spec *v1beta1.AccountingSpec) {
		spec.Service.Port, spec.ExtraConf, spec.Template.Metadata.Labels = 7000, "PurgeJobAfter=12month", map[string]string{"team": "hpc"}
	})
	controller := w.Controller(withAccounting)
	w.RollOut(set)
	await.Ready(t, w.Client, db)
	assert.Equal(t, "hpc", set.Spec.Template.Labels["team"])
	assert.Empty(t, set.Spec.Template.Spec.Containers[0].Command)
	files := &corev1.Secret{ObjectMeta: w.Meta("db-accounting")}
	await.Object(t, w.Client, files, nil)
	for _, line := range []string{"DbdHost=db-accounting-0", "StoragePort=3306", "StorageLoc=slurm_acct_db", "StoragePass=" + databasePassword, "PurgeJobAfter=12month"} {
		assert.Contains(t, string(files.Data["slurmdbd.conf"]), line+"\n")
	}
	awaitConfig(w, "AccountingStorageHost=db-accounting\nAccountingStoragePort=7000", true)

	setSecret(w, "password", "marker-line\nDebugLevel=debug5")
	assert.Contains(t, await.Reason(t, w.Client, db, conditions.ReasonInvalidSpec), "line break")
	setSecret(w, "password", "marker-other")
	awaitGeneration(w, set, 2)
	w.Operator.RequireSettled(t, db, controller)
	w.Operator.RequireSecretsKept(t, w.Namespace, []string{"marker-"}, db, set)
}

func TestANewClusterSaysThatItWaitsForSlurmdbd(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, env)
	w.Slurm.Fail(slurmtest.BadGateway)
	newAccounting(w)
	controller := w.Controller(withAccounting)
	assert.Contains(t, await.Reason(t, w.Start().Client, controller, store.ReasonStarting), "Accounting db")
	w.Operator.RequireSettled(t, controller)
}

func TestAnExternalAccountingOnlyGivesItsAddress(t *testing.T) {
	w := start(t)
	db, set := newAccounting(w)
	controller := w.Controller(withAccounting)
	await.Object(t, w.Client, set, nil)
	await.Edit(t, w.Client, db, func() {
		db.Spec.External, db.Spec.ExternalConfig = true, v1beta1.ExternalConfig{Host: "dbd.invalid", Port: 7819}
	})
	await.Reason(t, w.Client, db, accounting.ReasonExternal)
	awaitConfig(w, "AccountingStorageHost=dbd.invalid\nAccountingStoragePort=7819", true)
	await.Gone(t, w.Client, set)
	await.Gone(t, w.Client, &corev1.Service{ObjectMeta: w.Meta("db-accounting")})
	await.Gone(t, w.Client, &corev1.Secret{ObjectMeta: w.Meta("db-accounting")})
	w.Operator.RequireSettled(t, db, controller)
}

func TestAnAccountingOutlivesItsController(t *testing.T) {
	w := start(t)
	db, set := newAccounting(w)
	controller := w.Controller(withAccounting)
	w.RollOut(set)
	await.Ready(t, w.Client, db)
	awaitConfig(w, "AccountingStoragePort=6819", true)
	require.NoError(t, w.Client.Delete(t.Context(), db))
	assert.Contains(t, await.Reason(t, w.Client, db, member.ReasonInUse), "slurm")
	w.Operator.RequireSettled(t, db)
	require.NoError(t, w.Client.Delete(t.Context(), controller))
	await.Gone(t, w.Client, db)
}

func TestANewReleaseReachesSlurmdbdThenSlurmctldThenTheRest(t *testing.T) {
	w := start(t)
	db, slurmdbd := newAccounting(w)
	controller, slurmctld := w.Controller(withAccounting), slurmctldOf(w)
	set, logins := newLoginSet(w)
	w.RollOut(slurmdbd)
	w.RollOut(slurmctld)
	w.RollOut(logins)
	image := func(pod *corev1.PodSpec, want string) func() error {
		return func() error { return await.Equal(want, pod.Containers[0].Image) }
	}

	await.Edit(t, w.Client, controller, func() { controller.Spec.Slurmctld.Image = "new/slurmctld:25.05" })
	await.Object(t, w.Client, slurmdbd, image(&slurmdbd.Spec.Template.Spec, "new/slurmdbd:25.05"))
	await.Reason(t, w.Client, controller, member.ReasonUpgradeOrder)
	await.Reason(t, w.Client, set, member.ReasonUpgradeOrder)
	awaitGeneration(w, slurmctld, 1)

	w.RollOut(slurmdbd)
	await.Object(t, w.Client, slurmctld, image(&slurmctld.Spec.Template.Spec, "new/slurmctld:25.05"))
	w.Operator.RequireSettled(t, set)
	awaitGeneration(w, logins, 1)

	w.RollOut(slurmctld)
	await.Object(t, w.Client, logins, image(&logins.Spec.Template.Spec, "new/login:25.05"))
	w.Operator.RequireSettled(t, db, controller, set)
}

func TestJWKSReachesBothDaemons(t *testing.T) {
	w := start(t)
	ref := &corev1.ConfigMapKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "idp"}, Key: "keys"}
	db, slurmdbd := newAccounting(w, func(spec *v1beta1.AccountingSpec) { spec.JwksKeyRef = ref })
	controller := w.Controller(func(spec *v1beta1.ControllerSpec) { spec.JwksKeyRef = ref })
	assert.Contains(t, await.Reason(t, w.Client, db, store.ReasonMissing), "/idp does not exist")
	keys := &corev1.ConfigMap{ObjectMeta: w.Meta("idp"), Data: map[string]string{"keys": `{"keys":[]}`}}
	w.Create(keys)
	const line = "AuthAltParameters=jwt_key=/etc/slurm/jwt.key,jwks=/etc/slurm/jwks.json"
	assert.Equal(t, keys.Data["keys"], awaitConfig(w, line, true).Data["jwks.json"])
	awaitGeneration(w, slurmdbd, 1)

	await.Edit(t, w.Client, keys, func() { keys.Data["keys"] = `{"keys":[{}]}` })
	awaitGeneration(w, slurmdbd, 2)
	files := &corev1.Secret{ObjectMeta: w.Meta("db-accounting")}
	await.Object(t, w.Client, files, nil)
	assert.Equal(t, keys.Data["keys"], string(files.Data["jwks.json"]))
	assert.Contains(t, string(files.Data["slurmdbd.conf"]), line)
	w.Operator.RequireSettled(t, db, controller)
}
