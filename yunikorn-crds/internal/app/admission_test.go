package app

import (
	"bytes"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/testenv"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/gang"
)

var gpuToleration = corev1.Toleration{Key: "gpu", Operator: corev1.TolerationOpExists}

func (w *world) placedApplication() *v1alpha1.Application {
	app := w.application("train")
	app.Spec.SchedulingPolicy.Parameters = map[string]string{"timeout": "60"}
	app.Spec.TaskGroups[0].NodeSelector = map[string]string{"zone": "west"}
	app.Spec.TaskGroups[0].Tolerations = []corev1.Toleration{gpuToleration}
	return app
}

func requireSettings(t *testing.T, pod *corev1.Pod) {
	t.Helper()
	assert.Equal(t, "yunikorn", pod.Spec.SchedulerName)
	assert.Equal(t, gang.ID(pod.Namespace, "train"), pod.Labels["yunikorn.apache.org/app-id"])
	assert.Equal(t, "root.batch", pod.Labels["yunikorn.apache.org/queue"])
	assert.Equal(t, "worker", pod.Annotations["yunikorn.apache.org/task-group-name"])
	assert.Equal(t, "gangSchedulingStyle=Hard placeholderTimeoutInSeconds=60", pod.Annotations["yunikorn.apache.org/schedulingPolicyParameters"])
	assert.JSONEq(t, `[{"name":"worker","minMember":3,"minResource":{"cpu":"500m","memory":"1Gi"},
		"nodeSelector":{"zone":"west"},"tolerations":[{"key":"gpu","operator":"Exists"}]}]`, pod.Annotations["yunikorn.apache.org/task-groups"])
	assert.Equal(t, "west", pod.Spec.NodeSelector["zone"])
	assert.Contains(t, pod.Spec.Tolerations, gpuToleration)
	assert.NotContains(t, pod.Annotations, v1alpha1.HeldAnnotation)
}

func TestAMemberIsGivenItsSettingsWithoutAnyCall(t *testing.T) {
	t.Parallel()
	w := prepare(t)
	var cut atomic.Bool
	w.transport = func(next http.RoundTripper) http.RoundTripper {
		return testenv.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if cut.Load() {
				return nil, errors.New("cut off")
			}
			return next.RoundTrip(r)
		})
	}
	w.scheduler.Stop()
	w.start()
	app := w.declare(w.placedApplication())
	pod := w.pod("first", app.Name)
	pod.Labels["applicationId"], pod.Labels[gang.IDKey] = "yunikorn-default-autogen", "yunikorn-default-autogen"
	pod.Spec.NodeSelector = map[string]string{"disk": "fast"}

	cut.Store(true)
	assert.Empty(t, w.createWarned(pod))
	cut.Store(false)
	requireSettings(t, pod)
	assert.Empty(t, pod.Spec.SchedulingGates)
	assert.Equal(t, app.Status.AppID, pod.Labels["applicationId"])
	assert.Equal(t, "fast", pod.Spec.NodeSelector["disk"])
	await.Reason(t, env.Client, app, v1alpha1.ReasonSchedulerUnreachable)
	w.operator.RequireSettled(t, app)
}

func TestAPodBeforeItsApplicationWaitsAndKeepsOtherGates(t *testing.T) {
	w := begin(t)
	theirs := corev1.PodSchedulingGate{Name: "example.com/quota"}
	pod := w.pod("early", "train")
	pod.Annotations = map[string]string{"example.com/note": "kept"}
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{theirs}
	assert.Contains(t, w.createWarned(pod), "there is no Application train")
	w.awaitHeld(pod, "there is no Application train")

	app := w.placedApplication()
	app.Spec.TaskGroups[0].MinMember = 0
	w.create(app)
	assert.Contains(t, await.Reason(t, env.Client, app, conditions.ReasonInvalidSpec), "spec.taskGroups[0].minMember")
	w.awaitHeld(pod, "has no valid spec")

	generation := pod.Generation
	await.Edit(t, env.Client, app, func() { app.Spec.TaskGroups[0].MinMember = 3 })
	w.awaitReleased(pod)
	requireSettings(t, pod)
	assert.Equal(t, generation+1, pod.Generation)
	assert.Equal(t, []corev1.PodSchedulingGate{theirs}, pod.Spec.SchedulingGates)
	assert.Equal(t, "kept", pod.Annotations["example.com/note"])
	w.operator.RequireSettled(t, app)
}

func TestPodsThatCannotBeMembers(t *testing.T) {
	w := begin(t)
	app := w.declare(w.placedApplication())

	placeholder := w.pod("placeholder", app.Name)
	placeholder.Annotations = map[string]string{"internal.yunikorn.apache.org/placeholder": "true"}
	w.create(placeholder)
	assert.NotContains(t, placeholder.Labels, gang.IDKey)

	bound := w.pod("bound", app.Name)
	bound.Spec.NodeName = "node"
	require.ErrorContains(t, env.Client.Create(t.Context(), bound), "bypasses the scheduler")

	nameless := w.pod("nameless", "")
	w.create(nameless)
	w.awaitHeld(nameless, "is empty")

	eastern := w.pod("eastern", app.Name)
	eastern.Spec.NodeSelector = map[string]string{"zone": "east"}
	w.create(eastern)
	w.awaitHeld(eastern, "zone=east, but task group worker has zone=west")
	assert.Contains(t, await.Reason(t, env.Client, app, v1alpha1.ReasonNodeSelectorConflict), "pod eastern")
	require.NoError(t, env.Client.Delete(t.Context(), eastern))

	late := w.pod("late", "")
	late.Labels = nil
	w.create(late)
	await.Edit(t, env.Client, late, func() { late.Labels = map[string]string{v1alpha1.ApplicationLabel: app.Name} })
	assert.Contains(t, await.Reason(t, env.Client, app, v1alpha1.ReasonMissedAdmission), "pod late missed the webhook and belongs to scheduler default-scheduler")
	w.operator.RequireSettled(t, app)
	require.NoError(t, await.Reread(t.Context(), env.Client, late))
}

func TestPauseHoldsPodsAndDeletionExplainsThem(t *testing.T) {
	w := begin(t)
	app := w.declare(w.application("train"))
	running := w.join("running", app)
	w.setPhase(corev1.PodRunning, running)
	await.Edit(t, env.Client, app, func() { app.Annotations = map[string]string{conditions.PausedAnnotation: "true"} })
	await.Reason(t, env.Client, app, conditions.ReasonPaused)
	waiting := w.join("waiting", app)
	w.awaitHeld(waiting, "is paused")
	w.operator.RequireSettled(t, app)

	w.scheduler.Stop()
	require.NoError(t, env.Client.Delete(t.Context(), app))
	require.NoError(t, await.Absent(t.Context(), env.Client, app))
	w.awaitHeld(waiting, "there is no Application train")
	version := running.ResourceVersion
	require.NoError(t, await.Reread(t.Context(), env.Client, running))
	assert.Equal(t, version, running.ResourceVersion)
}

func TestTheCertificateIsRestoredAndKeptSecret(t *testing.T) {
	t.Parallel()
	w := prepare(t)
	w.config.CertificatePeriod = 200 * time.Millisecond
	w.start()
	app := w.declare(w.application("train"))
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: testenv.OperatorNamespace, Name: w.namespace}}
	configuration := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}

	await.Edit(t, env.Client, configuration, func() { configuration.Webhooks[0].ClientConfig.CABundle = nil })
	await.Object(t, env.Client, configuration, func() error { return contains(string(configuration.Webhooks[0].ClientConfig.CABundle), "CERTIFICATE") })
	first := configuration.Webhooks[0].ClientConfig.CABundle

	await.Edit(t, env.Client, secret, func() { secret.Data["keypairs.pem"] = []byte("damaged") })
	await.Object(t, env.Client, configuration, func() error {
		return await.Equal(false, bytes.Equal(first, configuration.Webhooks[0].ClientConfig.CABundle))
	})
	w.awaitWebhook()

	require.NoError(t, env.Client.Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
	_, key, found := strings.Cut(string(secret.Data["keypairs.pem"]), "BEGIN PRIVATE KEY-----\n")
	require.True(t, found)
	assert.NotContains(t, string(configuration.Webhooks[0].ClientConfig.CABundle), "PRIVATE")
	w.operator.RequireSecretsKept(t, w.namespace, []string{key[:60]}, app)
	w.operator.RequireSettled(t, app)
}
