package app

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/gang"
	"quintet.dev/yunikorn-crds/internal/yunikorn/yunikorntest"
)

// Each test here is a way in which hand-written gangs have gone wrong for their users.

func TestScenarioAMemberOutgrowsItsPlaceholder(t *testing.T) {
	w := begin(t)
	app := w.declare(w.application("etl"))
	pod := w.pod("executor", app.Name)
	pod.Spec.Containers[0].Resources.Requests = size("500m", "1500Mi")
	const gap = "pod executor requests memory 1500Mi where minResource has 1Gi"
	assert.Contains(t, w.createWarned(pod), gap)
	assert.Contains(t, await.Reason(t, env.Client, app, v1alpha1.ReasonMemberTooLarge), gap)
	w.operator.RequireSettled(t, app)
}

func TestScenarioALaterWebhookAddsASidecar(t *testing.T) {
	w := begin(t)
	app := w.declare(w.application("ray"))
	// The pod is stored as it would be after a last webhook: with our settings, and a container that we never saw.
	pod := w.pod("head", app.Name)
	require.NoError(t, env.Client.Create(t.Context(), pod, client.DryRunAll))
	pod.ObjectMeta = metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, Labels: pod.Labels, Annotations: pod.Annotations}
	pod.Spec.InitContainers = []corev1.Container{{
		Name: "autoscaler", Image: "sidecar", RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}},
	}}
	const gap = "pod head requests cpu 600m where minResource has 500m"
	assert.Contains(t, w.createWarned(pod.DeepCopy()), gap, "a second call of the webhook")
	require.NoError(t, env.Client.Delete(t.Context(), pod))
	await.Reason(t, env.Client, app, v1alpha1.ReasonAwaitingPods)

	delete(pod.Labels, v1alpha1.ApplicationLabel)
	w.create(pod)
	await.Edit(t, env.Client, pod, func() { pod.Labels[v1alpha1.ApplicationLabel] = app.Name })
	assert.Contains(t, await.Reason(t, env.Client, app, v1alpha1.ReasonMemberTooLarge), gap)
	w.operator.RequireSettled(t, app)
}

func TestScenarioAControllerReplacesTimedOutPods(t *testing.T) {
	w := begin(t)
	app := w.declare(w.application("train"))
	first := w.join("first", app)
	run := w.submit(app).placed(2, 0).enter(v1alpha1.StateAccepted)
	w.awaitStatus(app, v1alpha1.StateAccepted, "2 of 3 reserved")

	run.enter(v1alpha1.StateFailing)
	w.timeOut(first)
	run.placed(0, 0).enter(v1alpha1.StateFailed)
	w.awaitStatus(app, v1alpha1.StateFailed, "Run 1 failed with ResourceReservationTimeout")
	w.awaitAdmission(app, true)
	replacement := w.join("replacement", app)
	w.awaitHeld(replacement, "run 1 of Application train failed")
	w.awaitStatus(app, v1alpha1.StateFailed, "Pods held: 1")
	w.operator.RequireSettled(t, app)

	await.Edit(t, env.Client, app, func() { app.Annotations = map[string]string{v1alpha1.RetryAnnotation: "once"} })
	w.awaitReleased(replacement)
	// The pods alone tell of this failure.
	w.scheduler.Stop()
	w.timeOut(replacement)
	w.awaitStatus(app, v1alpha1.StateFailed, "Run 2 failed with ResourceReservationTimeout")

	third := w.join("third", app)
	w.awaitHeld(third, "run 2")
	await.Edit(t, env.Client, app, func() { app.Spec.TaskGroups[0].MinMember = 2 })
	w.awaitReleased(third)
	assert.Contains(t, third.Annotations[gang.GroupsAnnotation], `"minMember":2`)
	w.awaitStatus(app, v1alpha1.StateNew, "Waiting for YuniKorn")
	assert.EqualValues(t, 3, app.Status.Run.Number)
	w.operator.RequireSettled(t, app)
}

func TestScenarioAPodMisnamesItsGroup(t *testing.T) {
	w := begin(t)
	app := w.declare(w.application("train"))
	pod := w.pod("typo", app.Name)
	pod.Labels[v1alpha1.TaskGroupLabel] = "workers"
	const advice = `names task group "workers", which does not exist; set its label quintet.dev/task-group to one of: worker`
	assert.Contains(t, w.createWarned(pod), advice)
	w.awaitHeld(pod, advice)
	assert.Contains(t, await.Reason(t, env.Client, app, v1alpha1.ReasonUnknownTaskGroup), advice)
	w.operator.RequireSettled(t, app)

	await.Edit(t, env.Client, pod, func() { pod.Labels[v1alpha1.TaskGroupLabel] = "worker" })
	w.awaitReleased(pod)
	assert.Equal(t, "worker", pod.Annotations[gang.GroupAnnotation])
}

func TestScenarioAQuotaRefusesThePlaceholders(t *testing.T) {
	w := begin(t)
	app := w.declare(w.application("train"))
	pod := w.join("first", app)
	w.submit(app).enter(v1alpha1.StateAccepted, v1alpha1.StateRunning)
	event := &eventsv1.Event{
		ObjectMeta: w.meta("refused"), EventTime: metav1.NewMicroTime(time.Now()), ReportingController: "yunikorn", ReportingInstance: "yunikorn",
		Regarding: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name},
		Type:      corev1.EventTypeWarning, Reason: "GangScheduling", Action: "PlaceholderCreateFailed",
		Note: "Application " + app.Status.AppID + " fall back to normal scheduling",
	}
	w.create(event)
	const loss = "could not create the placeholders, so the gang guarantee is lost"
	w.awaitStatus(app, v1alpha1.StateRunning, loss)

	// Events expire.
	require.NoError(t, env.Client.Delete(t.Context(), event))
	w.operator.RequireSettled(t, app)
	assert.Contains(t, w.awaitCondition(app, v1alpha1.GangReserved, v1alpha1.ReasonPlaceholderCreateFailed), loss)
}

func TestScenarioAnUnknownQueueIsRejected(t *testing.T) {
	w := begin(t)
	app, live := w.declare(w.application("lost")), w.declare(w.application("live"))
	w.submit(live).enter(v1alpha1.StateAccepted)
	w.setStatus(w.join("first", app), corev1.PodStatus{Phase: corev1.PodFailed, Reason: gang.RejectedReason, Message: " failed to place application"})
	run := w.submit(app)
	run.StateLog = []yunikorntest.StateChange{{Time: app.CreationTimestamp.UnixNano(), State: "New"}}
	run.Queue, run.RejectedMessage = "", "failed to place application: application rejected: no placement rule matched"
	run.enter(v1alpha1.StateRejected)
	w.awaitStatus(app, v1alpha1.StateRejected, "run 1: "+run.RejectedMessage)
	w.operator.RequireSettled(t, app)
	version := app.ResourceVersion

	w.scheduler.Stop()
	w.awaitCondition(live, v1alpha1.Synced, v1alpha1.ReasonSchedulerUnreachable)
	w.scheduler.Start()
	w.awaitCondition(live, v1alpha1.Synced, v1alpha1.ReasonRunForgotten)
	assert.Equal(t, v1alpha1.StateAccepted, live.Status.AppStatus)
	w.operator.RequireSettled(t, app, live)
	assert.Equal(t, version, app.ResourceVersion)
}

func TestScenarioReservationsStayUnused(t *testing.T) {
	w := begin(t)
	app := w.declare(w.application("etl"))
	pod := w.join("only", app)
	run := w.submit(app).placed(2, 1).enter(v1alpha1.StateAccepted, v1alpha1.StateRunning)
	w.setPhase(corev1.PodRunning, pod)
	w.awaitStatus(app, v1alpha1.StateRunning, "1 of 3 members running; 2 of 3 reservations unused")
	assert.Equal(t, []v1alpha1.TaskGroupStatus{{Name: "worker", Wanted: 3, Reserved: 2, Running: 1, Unused: 2}}, app.Status.TaskGroups)

	w.setPhase(corev1.PodSucceeded, pod)
	w.awaitStatus(app, v1alpha1.StateRunning, "0 of 3 members running")
	run.enter(v1alpha1.StateCompleting, v1alpha1.StateCompleted)
	w.awaitStatus(app, v1alpha1.StateCompleted, "Run 1 completed; 2 of 3 reservations unused")
	w.operator.RequireSettled(t, app)
}

func TestScenarioAQueueIsFull(t *testing.T) {
	w := begin(t)
	app := w.declare(w.application("second"))
	w.join("first", app)
	run := w.submit(app).placed(0, 0)
	run.Queue, run.PendingResource = "root.team", map[string]int64{"vcore": 1500, "memory": 3 << 30}
	run.Requests = []yunikorntest.Request{{Log: []yunikorntest.Note{{Message: "Not enough queue quota"}}}}
	run.enter(v1alpha1.StateAccepted)
	message := await.Reason(t, env.Client, app, v1alpha1.ReasonNoPlaceholderPlaced)
	for _, part := range []string{"0 of 3 reserved in queue root.team", "pending: cpu=1500m, memory=3Gi", "Not enough queue quota", "chose queue root.team, not root.batch"} {
		assert.Contains(t, message, part)
	}
	require.NoError(t, errors.Join(await.Equal(v1alpha1.StateAccepted, app.Status.AppStatus), await.Equal("root.team", app.Status.Queue)))
	w.operator.RequireSettled(t, app)

	run.PendingResource, run.Requests = nil, nil
	run.placed(2, 1).enter(v1alpha1.StateRunning)
	w.awaitCondition(app, v1alpha1.GangReserved, v1alpha1.ReasonReserved)
	assert.Empty(t, app.Status.PendingResources)
}

func TestScenarioAGangIsDeletedBeforeItHasRoom(t *testing.T) {
	w := begin(t)
	app := w.declare(w.application("train"))
	pod := w.join("first", app)
	run := w.submit(app).placed(0, 0).enter(v1alpha1.StateAccepted)
	w.awaitCondition(app, v1alpha1.GangReserved, v1alpha1.ReasonNoPlaceholderPlaced)
	require.NoError(t, env.Client.Delete(t.Context(), pod))
	for _, state := range []v1alpha1.State{v1alpha1.StateCompleting, v1alpha1.StateCompleted} {
		run.enter(state)
		w.awaitStatus(app, state, "")
		w.awaitCondition(app, v1alpha1.GangReserved, v1alpha1.ReasonWithdrawn)
		assert.NotContains(t, app.Status.Message, "unused")
	}
	w.operator.RequireSettled(t, app)
}
