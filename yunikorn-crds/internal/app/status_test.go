package app

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"quintet.dev/shared/await"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/gang"
)

func TestAnEditWaitsForTheNextRun(t *testing.T) {
	w := begin(t)
	app := w.declare(w.application("train"))
	first := w.join("first", app)
	run := w.submit(app).enter(v1alpha1.StateAccepted, v1alpha1.StateRunning)
	w.awaitStatus(app, v1alpha1.StateRunning, "")

	await.Edit(t, env.Client, app, func() { app.Spec.Queue = "root.other" })
	second := w.join("second", app)
	w.awaitReleased(second)
	assert.Equal(t, "root.batch", second.Labels[gang.QueueKey])
	w.awaitStatus(app, v1alpha1.StateRunning, "The edit of the spec waits for the next run")

	w.setPhase(corev1.PodSucceeded, first, second)
	w.awaitCondition(app, v1alpha1.SpecApplied, v1alpha1.ReasonRunEnding)
	run.enter(v1alpha1.StateCompleting, v1alpha1.StateCompleted)
	w.awaitCondition(app, v1alpha1.SpecApplied, v1alpha1.ReasonApplied)
	assert.Equal(t, "Run 1 completed", app.Status.Message)
	w.operator.RequireSettled(t, app)
	third := w.join("third", app)
	w.awaitReleased(third)
	assert.Equal(t, "root.other", third.Labels[gang.QueueKey])
	w.submit(app).enter(v1alpha1.StateAccepted)
	w.awaitStatus(app, v1alpha1.StateAccepted, "root.other")
	assert.EqualValues(t, 2, app.Status.Run.Number)
	w.operator.RequireSettled(t, app)
}

func TestASoftGangSaysThatItFellBack(t *testing.T) {
	w := begin(t)
	app := w.application("train")
	app.Spec.SchedulingPolicy.Type = v1alpha1.TryReserve
	w.setPhase(corev1.PodRunning, w.join("first", w.declare(app)))
	w.submit(app).placed(0, 0).enter(v1alpha1.StateAccepted, v1alpha1.StateResuming, v1alpha1.StateAccepted, v1alpha1.StateRunning)
	w.awaitStatus(app, v1alpha1.StateRunning, "fell back")

	// A restarted scheduler rebuilds the run from its pods, with no history.
	w.scheduler.Stop()
	w.awaitStatus(app, v1alpha1.StateRunning, "The status is stale")
	w.submit(app).enter(v1alpha1.StateAccepted, v1alpha1.StateRunning)
	w.scheduler.Start()
	w.awaitCondition(app, v1alpha1.Synced, v1alpha1.ReasonCurrent)
	assert.Equal(t, v1alpha1.Run{Number: 1, Fallback: v1alpha1.ReasonSoftFallback}, app.Status.Run)
	w.operator.RequireSettled(t, app)
}

func TestStatusFollowsPodsThatOnlyCarryTheID(t *testing.T) {
	w := begin(t)
	app := w.application("old")
	earlier := w.submit(app)
	earlier.State, earlier.SubmissionTime = "Failed", time.Now().Add(-time.Hour).UnixNano()
	w.scheduler.Put(earlier.Application)
	w.declare(app)
	w.awaitCondition(app, v1alpha1.Synced, v1alpha1.ReasonCurrent)
	assert.Equal(t, v1alpha1.StateNew, app.Status.AppStatus, "a run that ended before the Application was made")

	pod := w.pod("plain", "")
	pod.Labels, pod.Spec.SchedulerName = map[string]string{"applicationId": app.Status.AppID}, gang.SchedulerName
	w.create(pod)
	assert.Empty(t, pod.Annotations)
	w.submit(app).placed(0, 3).enter(v1alpha1.StateAccepted, v1alpha1.StateRunning)
	w.awaitStatus(app, v1alpha1.StateRunning, "3 of 3 members running")
	_, err := time.Parse(time.RFC3339, app.Status.LastUpdate)
	require.NoError(t, err)
	w.operator.RequireSettled(t, app)
}

func TestTrafficDoesNotGrowAndARestartWritesNothing(t *testing.T) {
	w := begin(t)
	await.Until(t, "the event stream", func() error {
		_, streams := w.scheduler.Traffic()
		return await.Equal(1, streams)
	})
	var apps []*v1alpha1.Application
	for i := range 30 {
		apps = append(apps, w.application(fmt.Sprint("app", i)))
		w.create(apps[i])
	}
	for _, app := range apps {
		w.awaitCondition(app, v1alpha1.Synced, v1alpha1.ReasonCurrent)
	}
	calls, streams := w.scheduler.Traffic()
	assert.LessOrEqual(t, calls, 3*3, "a first reading, one more if the stream was not yet open, and one when it opened")
	assert.Equal(t, 1, streams)

	w.operator.Stop()
	w.start()
	w.submit(apps[0]).enter(v1alpha1.StateAccepted)
	w.awaitStatus(apps[0], v1alpha1.StateAccepted, "")
	w.operator.RequireSettled(t, apps[0], apps[1])
	for _, write := range w.operator.Writes() {
		assert.True(t, strings.HasSuffix(write, "/app0/status"), write)
	}
}
