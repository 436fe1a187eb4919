// Package progress decides an Application's status from a snapshot. It has no client.
package progress

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/shared/conditions"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/gang"
	"quintet.dev/yunikorn-crds/internal/yunikorn"
)

// Snapshot is all that a decision rests on.
type Snapshot struct {
	App *v1alpha1.Application
	// Pods carry the Application's label.
	Pods      []corev1.Pod
	Scheduler yunikorn.View
	// PlaceholdersRefusedAt is when YuniKorn last failed to create this id's placeholders.
	PlaceholdersRefusedAt time.Time
	Now                   time.Time
}

// pass works out the next status in a copy of the Application.
type pass struct {
	Snapshot
	status   *v1alpha1.ApplicationStatus
	compiled gang.Compiled
	members
	// live is the scheduler's record of the run, if it has one that has not ended.
	live *yunikorn.Run
	// withdrawn is true if the run's pods went before it had room. The condition GangReserved remembers that.
	withdrawn bool
}

// Decide returns the Application with its next status, and the verdict that is still to be applied to it.
func Decide(snapshot Snapshot) (*v1alpha1.Application, conditions.Verdict) {
	app := snapshot.App.DeepCopy()
	snapshot.App = app
	p := &pass{Snapshot: snapshot, status: &app.Status, compiled: gang.Compile(app.Spec)}
	p.status.AppID, p.status.ObservedGeneration = gang.ID(app.Namespace, app.Name), app.Generation
	if conditions.IsPaused(app) {
		return app, conditions.Paused()
	}
	if p.status.Run.Number == 0 {
		p.status.AppStatus, p.status.Run = v1alpha1.StateNew, v1alpha1.Run{Number: 1, Retry: p.retryRequest()}
	}
	p.withdrawn = p.stored(v1alpha1.GangReserved).reason == v1alpha1.ReasonWithdrawn
	p.members = sortMembers(p.Pods, p.status.AppID)
	p.followScheduler()
	p.followFailedPods()
	p.closeForgottenRun()
	p.retry()
	p.chooseDefinition()
	p.noteRefusedPlaceholders()
	p.countGroups()
	return app, p.report()
}

func (p *pass) retryRequest() string {
	return conditions.Truncate(p.App.Annotations[v1alpha1.RetryAnnotation], 256)
}

func (p *pass) ended() bool { return p.status.Run.EndedAt != nil }

func (p *pass) end(at time.Time) {
	p.status.Run.EndedAt = new(metav1.NewMicroTime(at.Truncate(time.Microsecond)))
	p.status.PendingResources, p.live = nil, nil
}

func (p *pass) beginNextRun() {
	p.status.Run = v1alpha1.Run{Number: p.status.Run.Number + 1, PreviousEndedAt: p.status.Run.EndedAt, Retry: p.retryRequest()}
	p.status.AppStatus, p.status.Queue, p.status.TaskGroups = v1alpha1.StateNew, "", nil
	p.withdrawn = false
	meta.RemoveStatusCondition(&p.status.Conditions, v1alpha1.QueueHonored)
}

// followScheduler goes through the scheduler's runs of this id, oldest first, and counts each new one.
func (p *pass) followScheduler() {
	for _, run := range p.Scheduler.Runs[p.status.AppID] {
		previous, over := p.status.Run.PreviousEndedAt, !run.Ended.IsZero()
		switch {
		case over && run.Ended.Before(p.App.CreationTimestamp.Time), previous != nil && !run.Began.After(previous.Time):
			continue
		case p.ended() && run.Began.After(p.status.Run.EndedAt.Time):
			p.beginNextRun()
		case p.ended() && !over:
			// The pods told of the end before this reading did.
			continue
		}
		p.adopt(run)
	}
}

func (p *pass) adopt(run yunikorn.Run) {
	wasPlaced := p.placed()
	// A restarted scheduler does not know that the run once had room.
	p.withdrawn = p.withdrawn || (run.Withdrawn && !wasPlaced)
	p.status.AppStatus, p.status.Queue, p.status.PendingResources = run.State, run.Queue, pendingResources(run.Pending)
	if run.Resumed {
		p.status.Run.Fallback = v1alpha1.ReasonSoftFallback
	}
	switch run.State {
	case v1alpha1.StateRejected:
		p.status.Run.Failure = run.Rejection
	case v1alpha1.StateFailing, v1alpha1.StateFailed:
		// A Hard gang's timeout is the scheduler's only way into these states.
		p.status.Run.Failure = v1alpha1.ReasonReservationTimeout
	}
	p.countPlaceholders(run, wasPlaced)
	if run.Ended.IsZero() {
		p.live = &run
	} else if !p.ended() {
		p.end(run.Ended)
	}
}

func pendingResources(pending map[string]int64) corev1.ResourceList {
	if len(pending) == 0 {
		return nil
	}
	list := corev1.ResourceList{}
	for name, amount := range pending {
		switch {
		case name == "vcore":
			list[corev1.ResourceCPU] = *resource.NewMilliQuantity(amount, resource.DecimalSI)
		case name == "memory" && amount%1024 == 0:
			list[corev1.ResourceMemory] = *resource.NewQuantity(amount, resource.BinarySI)
		default:
			list[corev1.ResourceName(name)] = *resource.NewQuantity(amount, resource.DecimalSI)
		}
	}
	return list
}

// followFailedPods reads the verdict that YuniKorn writes on the pods of a failed run. It comes
// sooner than the lists, and holds without them.
func (p *pass) followFailedPods() {
	token := gang.RunToken(p.App)
	index := slices.IndexFunc(p.Pods, func(pod corev1.Pod) bool { return gang.FailedRun(&pod) == token })
	if index < 0 {
		return
	}
	if p.ended() {
		p.beginNextRun()
	}
	p.status.AppStatus, p.status.Run.Failure = v1alpha1.StateFailed, v1alpha1.ReasonReservationTimeout
	if failed := p.Pods[index].Status; failed.Reason == gang.RejectedReason {
		p.status.AppStatus, p.status.Run.Failure = v1alpha1.StateRejected, conditions.Truncate(strings.TrimSpace(failed.Message), 600)
	}
	p.end(p.Now)
}

// unfinished reports whether the last known state is that of a run under way.
func (p *pass) unfinished() bool {
	return !slices.Contains([]v1alpha1.State{v1alpha1.StateNew, v1alpha1.StateCompleted, v1alpha1.StateFailed, v1alpha1.StateRejected}, p.status.AppStatus)
}

// forgotten reports whether the scheduler lost the run in a restart.
func (p *pass) forgotten() bool {
	return p.unfinished() && (p.ended() || (!p.Scheduler.At.IsZero() && p.live == nil))
}

// closeForgottenRun ends a run that no pod can bring back. Its state stays the last one seen.
func (p *pass) closeForgottenRun() {
	if p.forgotten() && !p.ended() && len(p.admitted) == 0 {
		p.end(p.Scheduler.At)
	}
}

func (p *pass) editPending() bool {
	return p.compiled.Definition != nil && gang.Hash(p.compiled.Definition) != gang.Hash(p.status.Definition)
}

func (p *pass) retryWanted() bool {
	return (p.status.Definition != nil && p.editPending()) || p.retryRequest() != p.status.Run.Retry
}

// retry opens the next run after a failed one. YuniKorn starts it only when every pod of the failed run has ended.
func (p *pass) retry() {
	switch {
	case !gang.HasFailed(p.status.AppStatus):
		p.status.Run.Retry = p.retryRequest()
	case p.ended() && p.compiled.Definition != nil && p.retryWanted() && len(p.admitted) == 0:
		p.beginNextRun()
	}
}

// chooseDefinition keeps a live run on the definition that its members carry, and otherwise follows the spec.
func (p *pass) chooseDefinition() {
	var carried *v1alpha1.Definition
	hash := gang.Hash(p.status.Definition)
	for _, pod := range p.admitted {
		own := pod.Annotations[v1alpha1.DefinitionAnnotation]
		if own != "" && own == hash {
			return
		}
		if own != "" && carried == nil {
			carried = gang.DefinitionOf(pod)
		}
	}
	// A failed run keeps its definition, to tell an edit from the spec that failed.
	keep := (p.unfinished() && !p.ended()) || gang.HasFailed(p.status.AppStatus)
	if carried == nil && keep {
		carried = p.status.Definition
	}
	p.status.Definition = cmp.Or(carried, p.compiled.Definition)
}

func (p *pass) noteRefusedPlaceholders() {
	run, since := &p.status.Run, p.App.CreationTimestamp.Time
	if run.PreviousEndedAt != nil {
		since = run.PreviousEndedAt.Time
	}
	if at := p.PlaceholdersRefusedAt; at.After(since) && (run.EndedAt == nil || at.Before(run.EndedAt.Time)) {
		run.Fallback = v1alpha1.ReasonPlaceholderCreateFailed
	}
}
