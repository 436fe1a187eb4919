//go:build e2e

package yunikorn

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/yunikornlab"
	"quintet.dev/shared/await"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
)

const (
	forever     = "3600"
	longTimeout = "600"
)

func TestRealYuniKorn(t *testing.T) {
	if !yunikornlab.RealAvailable() {
		t.Skip("neither YUNIKORN_IMAGE nor YUNIKORN_BIN names a YuniKorn to run")
	}
	namespace := begin(t, yunikornlab.StartReal)
	stories := map[string]func(t *testing.T, namespace string){
		"a gang that fits runs and completes":         fits,
		"a Hard gang that does not fit fails":         hardTimeout,
		"a Soft gang that does not fit falls back":    softTimeout,
		"an unknown queue is rejected":                unknownQueue,
		"refused placeholders lose the guarantee":     refusedPlaceholders,
		"unused reservations are counted":             unusedReservations,
		"a gang waits for a full queue, then goes on": fullQueue,
	}
	// They mostly wait on the scheduler's timers, so all run at once, whatever -parallel says.
	var running sync.WaitGroup
	for name, story := range stories {
		running.Go(func() { t.Run(name, func(t *testing.T) { story(t, namespace) }) })
	}
	running.Wait()
	t.Run("a restart changes no final state", func(t *testing.T) { restart(t, namespace) })
}

func fits(t *testing.T, namespace string) {
	application, job, err := yunikornlab.Example(suite.Lab, memberImage)
	require.NoError(t, err)
	require.NoError(t, suite.Apply(t.Context(), namespace, application+"\n---\n"+job))
	app := &v1alpha1.Application{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: yunikornlab.ExampleName}}
	awaitState(t, app, v1alpha1.StateCompleted)
	assert.Equal(t, "Run 1 completed", app.Status.Message)
	assert.Equal(t, v1alpha1.ReasonReserved, reason(app, v1alpha1.GangReserved))
	_, err = yunikornlab.AwaitExamplePods(t.Context(), suite.Lab, namespace, func(pod corev1.Pod) error { return await.Equal(corev1.PodSucceeded, pod.Status.Phase) })
	require.NoError(t, err)
}

// occupy takes memory in a queue with a pod that has no gang.
func occupy(t *testing.T, namespace, queue, memory string) *corev1.Pod {
	app := &v1alpha1.Application{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "in-" + queue}, Spec: v1alpha1.ApplicationSpec{Queue: "root." + queue}}
	require.NoError(t, suite.Client.Create(t.Context(), app))
	pod := member(app, forever)
	pod.Spec.Containers[0].Resources.Requests = size(memory)
	create(t, pod)
	awaitState(t, app, v1alpha1.StateRunning)
	return pod
}

func podsOf(t *testing.T, app *v1alpha1.Application) []corev1.Pod {
	var pods corev1.PodList
	require.NoError(t, suite.Client.List(t.Context(), &pods, client.InNamespace(app.Namespace), client.MatchingLabels{v1alpha1.ApplicationLabel: app.Name}))
	return pods.Items
}

func startJob(t *testing.T, app *v1alpha1.Application) {
	require.NoError(t, suite.Client.Create(t.Context(), &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name},
		Spec: batchv1.JobSpec{Completions: new(int32(3)), Parallelism: new(int32(3)), Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: member(app, "").Labels}, Spec: memberSpec("1"),
		}},
	}))
}

func hardTimeout(t *testing.T, namespace string) {
	occupy(t, namespace, "hard", "32Mi")
	app := declare(t, namespace, "hard", "root.hard", v1alpha1.TryOnce, "5")
	startJob(t, app)
	awaitState(t, app, v1alpha1.StateFailed)
	awaitMessage(t, app, "Pods held: 3")
	assert.Contains(t, app.Status.Message, "Run 1 failed with ResourceReservationTimeout")
	for _, pod := range podsOf(t, app) {
		assert.Empty(t, pod.Spec.NodeName, "member %s was started", pod.Name)
	}

	// The Job's replacements make a second run, once they are allowed to.
	await.Edit(t, suite.Client, app, func() { app.Annotations = map[string]string{v1alpha1.RetryAnnotation: "1"} })
	awaitMessage(t, app, "Run 2 failed with ResourceReservationTimeout")
	awaitState(t, app, v1alpha1.StateFailed)
}

func softTimeout(t *testing.T, namespace string) {
	occupy(t, namespace, "soft", "32Mi")
	app := declare(t, namespace, "soft", "root.soft", v1alpha1.TryReserve, "5")
	startJob(t, app)
	awaitMessage(t, app, "fell back")
	awaitState(t, app, v1alpha1.StateCompleted)
	assert.Equal(t, v1alpha1.ReasonSoftFallback, reason(app, v1alpha1.GangReserved))
}

func unknownQueue(t *testing.T, namespace string) {
	app := declare(t, namespace, "lost", "root.missing", v1alpha1.TryOnce, longTimeout)
	create(t, member(app, "1"))
	awaitMessage(t, app, "application rejected: no placement rule matched")
	assert.Equal(t, v1alpha1.StateRejected, app.Status.AppStatus)
}

func refusedPlaceholders(t *testing.T, _ string) {
	namespace := suite.Begin(t)
	quota := &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "three-pods"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("3")}},
	}
	require.NoError(t, suite.Client.Create(t.Context(), quota))
	await.Object(t, suite.Client, quota, func() error { return await.Equal(1, len(quota.Status.Used)) })
	app := declare(t, namespace, "quota", "root.batch", v1alpha1.TryOnce, longTimeout)
	create(t, member(app, forever))
	awaitMessage(t, app, "could not create the placeholders, so the gang guarantee is lost")
	assert.Equal(t, v1alpha1.ReasonPlaceholderCreateFailed, reason(app, v1alpha1.GangReserved))
}

func unusedReservations(t *testing.T, namespace string) {
	app := declare(t, namespace, "partial", "root.batch", v1alpha1.TryOnce, longTimeout)
	create(t, member(app, "1"))
	awaitState(t, app, v1alpha1.StateCompleted)
	assert.Equal(t, []v1alpha1.TaskGroupStatus{{Name: "worker", Wanted: 3, Unused: 2}}, app.Status.TaskGroups)
	assert.Contains(t, app.Status.Message, "2 of 3 reservations unused")
}

func fullQueue(t *testing.T, namespace string) {
	first := occupy(t, namespace, "full", "96Mi")
	app := declare(t, namespace, "second", "root.full", v1alpha1.TryOnce, longTimeout)
	for range 3 {
		create(t, member(app, forever))
	}
	awaitMessage(t, app, "memory=96Mi")
	assert.Contains(t, app.Status.Message, "0 of 3 reserved in queue root.full")
	assert.Equal(t, v1alpha1.StateAccepted, app.Status.AppStatus)

	require.NoError(t, suite.Client.Delete(t.Context(), first))
	awaitMessage(t, app, "3 of 3 members running")
}

func restart(t *testing.T, namespace string) {
	live := &v1alpha1.Application{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "second"}}
	var final []*v1alpha1.Application
	for name, state := range map[string]v1alpha1.State{
		yunikornlab.ExampleName: v1alpha1.StateCompleted, "soft": v1alpha1.StateCompleted, "partial": v1alpha1.StateCompleted,
		"hard": v1alpha1.StateFailed, "lost": v1alpha1.StateRejected,
	} {
		app := &v1alpha1.Application{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		require.NoError(t, await.Reread(t.Context(), suite.Client, app))
		require.Equal(t, state, app.Status.AppStatus, name)
		final = append(final, app)
	}

	require.NoError(t, yunikornlab.Scale(t.Context(), suite.Lab, 0))
	awaitMessage(t, live, "The status is stale")
	assert.Equal(t, v1alpha1.StateRunning, live.Status.AppStatus)
	require.NoError(t, yunikornlab.Scale(t.Context(), suite.Lab, 1))
	await.Within(t, labtest.Patience, "the live run to be followed again", func() error {
		return errors.Join(await.IsReady(t.Context(), suite.Client, live), await.Equal(v1alpha1.ReasonCurrent, reason(live, v1alpha1.Synced)))
	})
	assert.Equal(t, v1alpha1.StateRunning, live.Status.AppStatus)
	assert.EqualValues(t, 1, live.Status.Run.Number)

	for _, app := range final {
		before := app.Status
		require.NoError(t, await.Reread(t.Context(), suite.Client, app))
		assert.Equal(t, before.AppStatus, app.Status.AppStatus, app.Name)
		assert.Equal(t, before.Run, app.Status.Run, app.Name)
		// A Job may replace further pods meanwhile.
		said, _, _ := strings.Cut(before.Message, ". Pods held")
		assert.Contains(t, app.Status.Message, said, app.Name)
	}
}
