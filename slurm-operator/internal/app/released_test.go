package app_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/slurm-operator/internal/apptest"
)

// A worker is replaced when one of its hashes changes, and a daemon when its pod template does. These are
// what the released operator makes, so a change here would restart pods in every cluster on an upgrade.
func TestAnUpgradeRestartsNoPod(t *testing.T) {
	t.Parallel()
	// The name enters the hashes.
	const namespace = "released"
	require.NoError(t, env.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	w := apptest.NewIn(t, env, namespace).Start()
	_, slurmdbd := newAccounting(w)
	w.Controller(withAccounting)
	require.NoError(t, w.Apply("RestApi", "slurm", "{controllerRef: {name: slurm}}"))
	slurmctld, slurmrestd, worker := slurmctldOf(w), &appsv1.Deployment{ObjectMeta: w.Meta("slurm-restapi")}, &corev1.Pod{ObjectMeta: w.Meta("cpu-0")}
	for _, daemon := range []client.Object{slurmdbd, slurmctld, slurmrestd} {
		w.RollOut(daemon)
	}
	w.NodeSet("cpu", 1)
	await.Object(t, w.Client, worker, nil)

	digest := func(template corev1.PodTemplateSpec) string {
		text, err := json.Marshal(template)
		require.NoError(t, err)
		return fmt.Sprintf("%.6x", sha256.Sum256(text))
	}
	assert.Equal(t, map[string]string{
		"slurmdbd": "e194a7860bec", "slurmctld": "18a58cb11c42", "slurmrestd": "5c959e402b6f",
		"worker's revision": "2ba5a69de7", "worker's inputs": "9a76116cab47144ae24f42fbe503ab70", "worker's shape": "946a50b873bc",
	}, map[string]string{
		"slurmdbd": digest(slurmdbd.Spec.Template), "slurmctld": digest(slurmctld.Spec.Template), "slurmrestd": digest(slurmrestd.Spec.Template),
		"worker's revision": worker.Labels[appsv1.ControllerRevisionHashLabelKey],
		"worker's inputs":   worker.Annotations["quintet.dev/inputs-hash"], "worker's shape": worker.Annotations["quintet.dev/shape-hash"],
	})
}
