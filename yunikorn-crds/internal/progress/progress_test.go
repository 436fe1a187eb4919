package progress

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/shared/conditions"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/gang"
	"quintet.dev/yunikorn-crds/internal/yunikorn"
)

func at(second int) time.Time { return time.Unix(1_800_000_000+int64(second), 0) }

// story feeds each decision back in, as the reconciler does.
type story struct {
	*testing.T
	Snapshot
}

func newStory(t *testing.T) *story {
	s := &story{t, Snapshot{App: &v1alpha1.Application{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "app", UID: "uid", CreationTimestamp: metav1.NewTime(at(0))},
		Spec: v1alpha1.ApplicationSpec{Queue: "Batch", TaskGroups: []v1alpha1.TaskGroup{
			{Name: "w", MinMember: 2, MinResource: corev1.ResourceList{"cpu": resource.MustParse("1")}},
		}},
	}}}
	_ = s.see(0)
	return s
}

// see decides on a reading of the scheduler, and requires that deciding again changes nothing.
func (s *story) see(second int, runs ...yunikorn.Run) conditions.Verdict {
	s.Helper()
	s.Now, s.Scheduler = at(second), yunikorn.View{At: at(second), Runs: map[string][]yunikorn.Run{"ns-app": runs}}
	app, verdict := Decide(s.Snapshot)
	s.App = app
	again, same := Decide(s.Snapshot)
	require.Equal(s, app.Status, again.Status)
	require.Equal(s, verdict, same)
	return verdict
}

func (s *story) admit(name string, status corev1.PodStatus) {
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{SchedulerName: gang.SchedulerName}, Status: status}
	gang.SettingsOf(s.App).Admit(&pod)
	s.Pods = append(s.Pods, pod)
}

func record(state v1alpha1.State, began, ended int) yunikorn.Run {
	run := yunikorn.Run{State: state, Queue: "root.batch", Began: at(began)}
	if ended > 0 {
		run.Ended = at(ended)
	}
	return run
}

var timedOut = corev1.PodStatus{Phase: corev1.PodFailed, Reason: v1alpha1.ReasonReservationTimeout}

func TestEachRunIsCountedOnceHoweverOftenWeLook(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		s := newStory(t)
		var history []yunikorn.Run
		for n := range 6 {
			live := record(v1alpha1.StateAccepted, 10*n+1, 0)
			over := record([]v1alpha1.State{v1alpha1.StateCompleted, v1alpha1.StateFailed}[random.IntN(2)], 10*n+1, 10*n+5)
			for _, latest := range [][]yunikorn.Run{{live}, {live, over}, {over}} {
				if random.IntN(2) == 0 {
					_ = s.see(10*n+6, append(history, latest...)...)
					require.EqualValues(t, n+1, s.App.Status.Run.Number)
					require.Equal(t, latest[len(latest)-1].State, s.App.Status.AppStatus)
				}
			}
			history = append(history, over)
		}
	}
}

func TestALaggingListDoesNotUndoWhatThePodsShow(t *testing.T) {
	s := newStory(t)
	s.admit("first", timedOut)
	for _, lagging := range [][]yunikorn.Run{nil, {record(v1alpha1.StateAccepted, 1, 0)}, {record(v1alpha1.StateFailed, 1, 7)}} {
		assert.Equal(t, v1alpha1.ReasonReservationTimeout, s.see(6, lagging...).Reason)
		assert.EqualValues(t, 1, s.App.Status.Run.Number)
	}
}

func TestARetryWaitsForThePodsOfTheFailedRun(t *testing.T) {
	s, failed := newStory(t), record(v1alpha1.StateFailed, 1, 5)
	s.admit("straggler", corev1.PodStatus{Phase: corev1.PodPending})
	_ = s.see(6, failed)
	s.App.Annotations = map[string]string{v1alpha1.RetryAnnotation: "now"}
	assert.Contains(t, s.see(7, failed).Message, "delete pod straggler")

	s.Pods[0].Status = timedOut
	assert.Equal(t, v1alpha1.ReasonAwaitingPods, s.see(8, failed).Reason)
	assert.EqualValues(t, 2, s.App.Status.Run.Number)
	assert.Equal(t, v1alpha1.ReasonReservationTimeout, s.see(20, failed, record(v1alpha1.StateFailed, 9, 15)).Reason, "one request is one retry")
}

func TestAForgottenRunIsNotCompletedAndBlocksNoEdit(t *testing.T) {
	s := newStory(t)
	s.admit("first", corev1.PodStatus{Phase: corev1.PodRunning})
	assert.Equal(t, "1 of 2 members running", s.see(2, record(v1alpha1.StateRunning, 1, 0)).Message)
	assert.Equal(t, conditions.Reconciling, s.see(3).Type)

	s.Pods[0].Status.Phase = corev1.PodSucceeded
	s.App.Spec.Queue = "root.other"
	verdict := s.see(4)
	assert.Equal(t, []string{conditions.Stalled, v1alpha1.ReasonRunForgotten}, []string{verdict.Type, verdict.Reason})
	assert.Equal(t, v1alpha1.StateRunning, s.App.Status.AppStatus)
	assert.Equal(t, "root.other", s.App.Status.Definition.Queue)

	_ = s.see(6, record(v1alpha1.StateAccepted, 5, 0))
	assert.EqualValues(t, 2, s.App.Status.Run.Number)
}

func TestRefusedPlaceholdersBelongToTheirOwnRun(t *testing.T) {
	s, first := newStory(t), record(v1alpha1.StateCompleted, 1, 5)
	s.PlaceholdersRefusedAt = at(2)
	assert.Contains(t, s.see(6, first).Message, "guarantee is lost")
	assert.NotContains(t, s.see(8, first, record(v1alpha1.StateRunning, 7, 0)).Message, "guarantee is lost")
}

func TestAMemberWithAnotherDefinitionIsReported(t *testing.T) {
	s := newStory(t)
	s.admit("early", corev1.PodStatus{})
	s.App.Spec.Queue = "root.other"
	s.App.Status.Definition = gang.Compile(s.App.Spec).Definition
	s.admit("late", corev1.PodStatus{})
	verdict := s.see(1)
	assert.Equal(t, v1alpha1.ReasonOtherDefinition, verdict.Reason)
	assert.Contains(t, verdict.Message, "pod early")
}

func TestAnInvalidEditLeavesALiveRunOpen(t *testing.T) {
	s := newStory(t)
	s.admit("first", corev1.PodStatus{})
	s.App.Spec.TaskGroups[0].MinMember = 0
	assert.Equal(t, conditions.ReasonInvalidSpec, s.see(1).Reason)
	assert.Empty(t, gang.WhyClosed("app", s.App))
}

func TestPlaceholdersMadeAgainAfterARestartAreNotUnused(t *testing.T) {
	s := newStory(t)
	see := func(run yunikorn.Run, counts yunikorn.Group) string {
		run.Groups = map[string]yunikorn.Group{"w": counts}
		return s.see(20, run).Message
	}
	assert.Contains(t, see(record(v1alpha1.StateRunning, 1, 0), yunikorn.Group{Placeholders: 2, Reserved: 2}), "2 of 2 reservations unused")
	assert.Equal(t, "2 of 2 members running", see(record(v1alpha1.StateRunning, 1, 0), yunikorn.Group{Placeholders: 2, Replaced: 2, Members: 2}))
	assert.Equal(t, "2 of 2 members running", see(record(v1alpha1.StateRunning, 9, 0), yunikorn.Group{Placeholders: 2, Members: 2}))
	assert.Equal(t, "Run 1 completed", see(record(v1alpha1.StateCompleted, 9, 15), yunikorn.Group{Placeholders: 2}))
}

func TestAWithdrawalOutlastsTheSchedulersMemoryButNotItsRun(t *testing.T) {
	s, withdrawn := newStory(t), record(v1alpha1.StateCompleted, 1, 5)
	withdrawn.Withdrawn = true
	reason := func(second int, runs ...yunikorn.Run) string {
		_ = s.see(second, runs...)
		return meta.FindStatusCondition(s.App.Status.Conditions, v1alpha1.GangReserved).Reason
	}
	assert.Equal(t, v1alpha1.ReasonWithdrawn, reason(6, withdrawn))
	assert.Equal(t, v1alpha1.ReasonWithdrawn, reason(7))
	assert.Equal(t, v1alpha1.ReasonReserved, reason(9, withdrawn, record(v1alpha1.StateRunning, 8, 0)))

	rebuilt := record(v1alpha1.StateCompleting, 10, 0)
	rebuilt.Withdrawn = true
	assert.Equal(t, v1alpha1.ReasonReserved, reason(11, rebuilt))
}
