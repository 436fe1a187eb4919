package app_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/shared/testenv"
	"quintet.dev/slurm-operator/internal/apptest"
)

var env *testenv.Env

func TestMain(m *testing.M) { testenv.Main(m, &env, apptest.EnvConfig()) }

func start(t *testing.T) *apptest.World {
	t.Parallel()
	return apptest.New(t, env).Start()
}

func slurmctldOf(w *apptest.World) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: w.Meta("slurm-controller")}
}

// awaitConfig waits until slurm.conf has a line, or no longer has it.
func awaitConfig(w *apptest.World, line string, present bool) *corev1.ConfigMap {
	w.T.Helper()
	config := &corev1.ConfigMap{ObjectMeta: w.Meta("slurm-config")}
	await.Object(w.T, w.Client, config, func() error {
		if strings.Contains(config.Data["slurm.conf"], line+"\n") != present {
			return fmt.Errorf("looking for %q in:\n%s", line, config.Data["slurm.conf"])
		}
		return nil
	})
	return config
}

func awaitGeneration(w *apptest.World, obj client.Object, generation int64) {
	w.T.Helper()
	await.Object(w.T, w.Client, obj, func() error { return await.Equal(generation, obj.GetGeneration()) })
}

// patchSpec merges JSON members into a spec, which may make it one that Go's types cannot hold.
func patchSpec(w *apptest.World, obj client.Object, members string) {
	w.T.Helper()
	require.NoError(w.T, w.Client.Patch(w.T.Context(), obj, client.RawPatch(types.MergePatchType, []byte(`{"spec":{`+members+`}}`))))
}

// secretWith makes a Secret with one value.
func secretWith(w *apptest.World, name, value string) corev1.SecretKeySelector {
	w.Create(&corev1.Secret{ObjectMeta: w.Meta(name), StringData: map[string]string{"value": value}})
	return corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: name}, Key: "value"}
}

func setSecret(w *apptest.World, name, value string) {
	secret := &corev1.Secret{ObjectMeta: w.Meta(name)}
	await.Edit(w.T, w.Client, secret, func() { secret.Data["value"] = []byte(value) })
}
