package app

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/fault"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/gang"
)

// guardMembers fails the test if any version of any pod is past the gate without its settings.
func (w *world) guardMembers() {
	watch, err := env.Client.Watch(w.Context(), &corev1.PodList{}, client.InNamespace(w.namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	require.NoError(w, err)
	done := make(chan struct{})
	w.Cleanup(func() {
		watch.Stop()
		<-done
	})
	go func() {
		defer close(done)
		for event := range watch.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok && !gang.IsGated(pod) {
				assert.True(w, pod.Spec.SchedulerName == gang.SchedulerName && pod.Labels[gang.IDKey] != "" &&
					pod.Annotations[gang.GroupAnnotation] != "" && gang.DefinitionOf(pod) != nil, "pod %s was released without its settings", pod.Name)
			}
		}
	}()
}

type ending struct {
	Message string
	Run     int32
	Queues  []string
}

func TestChaosCrashPoints(t *testing.T) {
	t.Parallel()
	fault.Sweep(t, func(t *testing.T, injector *fault.Injector) ending {
		w := prepare(t)
		w.guardMembers()
		injector.Start(t, env, w.run)
		w.awaitWebhook()

		app := w.application("train")
		early := w.join("early", app)
		w.awaitHeld(early, "there is no Application")
		w.create(app)
		w.awaitReleased(early)
		failed := w.submit(app).placed(2, 0).enter(v1alpha1.StateAccepted)
		w.awaitStatus(app, v1alpha1.StateAccepted, "2 of 3 reserved")
		failed.enter(v1alpha1.StateFailing, v1alpha1.StateFailed)
		w.timeOut(early)
		w.awaitStatus(app, v1alpha1.StateFailed, "Run 1 failed")
		w.awaitAdmission(app, true)
		replacement := w.join("replacement", app)
		w.awaitHeld(replacement, "failed")

		await.Edit(t, env.Client, app, func() { app.Spec.Queue = "root.large" })
		w.awaitReleased(replacement)
		run := w.submit(app).placed(2, 1).enter(v1alpha1.StateAccepted, v1alpha1.StateRunning)
		w.awaitStatus(app, v1alpha1.StateRunning, "")
		await.Edit(t, env.Client, app, func() { app.Spec.Queue = "root.next" })
		late := w.join("late", app)
		w.awaitReleased(late)
		w.setPhase(corev1.PodSucceeded, replacement, late)
		run.enter(v1alpha1.StateCompleted)
		w.awaitCondition(app, v1alpha1.SpecApplied, v1alpha1.ReasonApplied)
		w.awaitStatus(app, v1alpha1.StateCompleted, "")
		injector.Operator().RequireSettled(t, app)
		end := ending{app.Status.Message, app.Status.Run.Number, []string{early.Labels[gang.QueueKey], replacement.Labels[gang.QueueKey], late.Labels[gang.QueueKey]}}
		assert.Equal(t, ending{"Run 2 completed; 2 of 3 reservations unused", 2, []string{"root.batch", "root.large", "root.large"}}, end)

		require.NoError(t, env.Client.Delete(t.Context(), app))
		w.awaitAdmission(app, true)
		w.awaitHeld(w.join("orphan", app), "there is no Application")
		return end
	})
}

func beginStale(t *testing.T, resource string) (*world, *fault.Watches) {
	t.Parallel()
	w, watches := prepare(t), &fault.Watches{Resources: []string{resource}}
	w.transport = watches.Transport
	w.guardMembers()
	w.start()
	return w, watches
}

func TestChaosAStalePodCacheDoesNotSplitARun(t *testing.T) {
	w, watches := beginStale(t, "pods")
	app := w.declare(w.application("train"))
	watches.Hold()
	w.join("unseen", app)
	await.Edit(t, env.Client, app, func() { app.Spec.Queue = "root.other" })
	w.awaitCondition(app, v1alpha1.SpecApplied, v1alpha1.ReasonEditPending)
	second := w.join("second", app)
	watches.Release()
	w.awaitReleased(second)
	assert.Equal(t, "root.batch", second.Labels[gang.QueueKey])
	w.operator.RequireSettled(t, app)
}

func TestChaosAStaleApplicationReleasesNoPod(t *testing.T) {
	w, watches := beginStale(t, "applications")
	app := w.declare(w.application("train"))
	pod := w.pod("typo", app.Name)
	pod.Labels[v1alpha1.TaskGroupLabel] = "workers"
	w.create(pod)
	w.awaitHeld(pod, "does not exist")
	w.awaitStatus(app, v1alpha1.StateNew, "Pods held: 1")
	w.operator.RequireSettled(t, app)

	watches.Hold()
	require.NoError(t, env.Client.Delete(t.Context(), app))
	writes := len(w.operator.Writes())
	await.Edit(t, env.Client, pod, func() { pod.Labels[v1alpha1.TaskGroupLabel] = "worker" })
	await.Until(t, "a pass on the old copy", func() error {
		return await.Equal(true, slices.Contains(w.operator.Writes()[writes:], "PUT /apis/yunikorn.apache.org/v1alpha1/namespaces/"+w.namespace+"/applications/train/status"))
	})
	watches.Release()
	w.awaitHeld(pod, "there is no Application")
}

func TestChaosAReplacementIsHeldBeforeStatusTellsOfTheFailure(t *testing.T) {
	w, watches := beginStale(t, "applications")
	app := w.declare(w.application("train"))
	first := w.join("first", app)
	await.Reason(t, env.Client, app, v1alpha1.ReasonSubmitting)
	w.operator.RequireSettled(t, app)
	watches.Hold()
	defer watches.Release()
	w.timeOut(first)
	w.awaitAdmission(app, true)
}

// A restored backup is the same case: a new UID and no status, beside pods that are under way.
func TestChaosARecreatedApplicationTakesUpTheLiveRun(t *testing.T) {
	w := begin(t)
	w.guardMembers()
	old := w.declare(w.application("train"))
	w.timeOut(w.join("failed", old))
	w.awaitStatus(old, v1alpha1.StateFailed, "")
	await.Edit(t, env.Client, old, func() { old.Annotations = map[string]string{v1alpha1.RetryAnnotation: "1"} })
	live := w.join("live", old)
	w.awaitReleased(live)
	w.submit(old).enter(v1alpha1.StateAccepted, v1alpha1.StateRunning)

	w.operator.Stop()
	require.NoError(t, env.Client.Delete(t.Context(), old))
	app := w.application("train")
	app.Spec.TaskGroups[0].MinMember = 5
	w.create(app)
	w.start()
	next := w.join("next", app)
	w.awaitReleased(next)
	assert.Equal(t, live.Annotations[gang.GroupsAnnotation], next.Annotations[gang.GroupsAnnotation])
	w.awaitStatus(app, v1alpha1.StateRunning, "waits for the next run")
	w.operator.RequireSettled(t, app)
}

func TestChaosSpecWalk(t *testing.T) {
	w := begin(t)
	w.guardMembers()
	app := w.declare(w.application("train"))
	edits := []struct {
		valid  bool
		change func(*v1alpha1.ApplicationSpec)
	}{
		{true, func(s *v1alpha1.ApplicationSpec) { s.Queue = "" }},
		{true, func(s *v1alpha1.ApplicationSpec) { s.SchedulingPolicy.Type = v1alpha1.TryPreempt }},
		{true, func(s *v1alpha1.ApplicationSpec) { s.TaskGroups[0].MinResource = size("1.5", "1.953125Ki") }},
		{true, func(s *v1alpha1.ApplicationSpec) { s.TaskGroups[0].Tolerations = []corev1.Toleration{gpuToleration} }},
		{false, func(s *v1alpha1.ApplicationSpec) { s.Queue = "_root" }},
		{false, func(s *v1alpha1.ApplicationSpec) { s.TaskGroups[0].MinMember = -1 }},
		{false, func(s *v1alpha1.ApplicationSpec) { s.TaskGroups = append(s.TaskGroups, s.TaskGroups[0]) }},
		{false, func(s *v1alpha1.ApplicationSpec) {
			s.SchedulingPolicy.Parameters = map[string]string{"timeout": "1 x=y"}
		}},
	}
	random, steps := fault.Random(t), 12
	if fault.Thorough() {
		steps = 150
	}
	for step := range steps {
		edit := edits[random.IntN(len(edits))]
		await.Edit(t, env.Client, app, func() {
			app.Spec = w.application("").Spec
			edit.change(&app.Spec)
		})
		// With no member under way, the definition follows the spec.
		await.Object(t, env.Client, app, func() error {
			return errors.Join(await.Equal(app.Generation, app.Status.ObservedGeneration), await.Equal(gang.Hash(gang.Compile(app.Spec).Definition), gang.Hash(app.Status.Definition)))
		})
		w.operator.RequireSettled(t, app)
		pod := w.join(fmt.Sprint("pod", step), app)
		if edit.valid {
			w.awaitReleased(pod)
		} else {
			await.Reason(t, env.Client, app, conditions.ReasonInvalidSpec)
			w.awaitHeld(pod, "no valid spec")
		}
		require.NoError(t, env.Client.Delete(t.Context(), pod))
	}
}

func TestChaosSafeguards(t *testing.T) {
	t.Parallel()
	fault.RequireNeeded(t, fault.Safeguard{
		Name: "the fresh read before a release", File: "../application/held.go",
		Code: "r.GetAPIReader().Get(", Without: "r.GetClient().Get(",
		Test: "TestChaosAStaleApplicationReleasesNoPod", Says: "there is no Application",
	}, fault.Safeguard{
		Name: "the look for members before a new definition", File: "../application/reconciler.go",
		Code: "snapshot.Pods = fresh.Items", Without: "",
		Test: "TestChaosAStalePodCacheDoesNotSplitARun", Says: "want EditPending",
	})
}
