package progress

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"quintet.dev/shared/conditions"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/gang"
)

// finding is a condition in the making. One without a reason does not apply.
type finding struct {
	holds           bool
	reason, message string
}

func found(holds bool, reason, format string, args ...any) finding {
	return finding{holds, reason, fmt.Sprintf(format, args...)}
}

func (f finding) fails() bool { return f.reason != "" && !f.holds }

func (p *pass) set(conditionType string, f finding) finding {
	if f.reason == "" {
		meta.RemoveStatusCondition(&p.status.Conditions, conditionType)
	} else {
		conditions.Set(&p.status.Conditions, p.App.Generation, conditionType, f.holds, f.reason, f.message)
	}
	return f
}

// report sets the further conditions, and returns the verdict. Its message leads with
// the worst news, and repeats whatever else a reader of `kubectl get` must not miss.
func (p *pass) report() conditions.Verdict {
	reserved := p.set(v1alpha1.GangReserved, p.gangFinding())
	valid := p.set(v1alpha1.MembersValid, p.membersFinding())
	queue := p.set(v1alpha1.QueueHonored, p.queueFinding())
	applied := p.set(v1alpha1.SpecApplied, p.specFinding())
	synced := p.set(v1alpha1.Synced, p.syncFinding())

	state := p.stateVerdict(reserved)
	verdict := state
	switch {
	case len(p.compiled.Faults) > 0:
		verdict = conditions.Stall(conditions.ReasonInvalidSpec, "%s", applied.message)
	case gang.HasFailed(p.status.AppStatus):
	case valid.fails():
		verdict = conditions.Stall(valid.reason, "%s", valid.message)
	case p.forgotten() && p.ended():
		verdict = conditions.Stall(synced.reason, "%s", synced.message)
	case synced.fails() && state.Reason != v1alpha1.ReasonAwaitingPods:
		verdict = conditions.Waiting(synced.reason, "%s", synced.message)
	}
	parts := []string{verdict.Message}
	note := func(due bool, message string) {
		if due && !slices.Contains(parts, message) {
			parts = append(parts, message)
		}
	}
	note(state.Reason != v1alpha1.ReasonAwaitingPods, state.Message)
	note(p.status.Run.Fallback != "" && reserved.fails(), reserved.message)
	note(valid.fails(), valid.message)
	note(synced.fails(), synced.message)
	note(queue.fails(), queue.message)
	note(applied.reason == v1alpha1.ReasonEditPending, applied.message)
	note(p.status.HeldPods > 0, fmt.Sprintf("Pods held: %d", p.status.HeldPods))
	verdict.Message = strings.Join(parts, ". ")
	return verdict
}

func (p *pass) stateVerdict(reserved finding) conditions.Verdict {
	state, total := p.status.AppStatus, p.totals()
	unused := ""
	if total.Unused > 0 {
		unused = fmt.Sprintf("; %d of %d reservations unused", total.Unused, total.Wanted)
	}
	switch {
	case gang.HasFailed(state):
		return p.failureVerdict()
	case p.awaitsPods():
		return conditions.Done(v1alpha1.ReasonAwaitingPods, "Waiting for pods with the label %s=%s", v1alpha1.ApplicationLabel, p.App.Name)
	case state == v1alpha1.StateNew:
		return conditions.Waiting(v1alpha1.ReasonSubmitting, "Waiting for YuniKorn to accept application %s", p.status.AppID)
	case state == v1alpha1.StateRunning && total.Wanted > 0:
		return conditions.Done(string(state), "%d of %d members running%s", total.Running, total.Wanted, unused)
	case state == v1alpha1.StateRunning:
		return conditions.Done(string(state), "Running in queue %s", p.status.Queue)
	case state == v1alpha1.StateCompleting:
		return conditions.Done(string(state), "No member is left, and YuniKorn completes the run unless another comes%s", unused)
	case state == v1alpha1.StateCompleted:
		return conditions.Done(string(state), "Run %d completed%s", p.status.Run.Number, unused)
	case reserved.reason == v1alpha1.ReasonReserving || reserved.reason == v1alpha1.ReasonNoPlaceholderPlaced:
		return conditions.Waiting(reserved.reason, "%s", reserved.message)
	}
	return conditions.Waiting(string(v1alpha1.StateAccepted), "Waiting for room in queue %s%s", p.status.Queue, p.shortage())
}

func (p *pass) awaitsPods() bool {
	return p.status.AppStatus == v1alpha1.StateNew && p.live == nil && len(p.admitted) == 0 && int(p.status.HeldPods) == len(p.held)
}

func (p *pass) failureVerdict() conditions.Verdict {
	next := "New pods are held until you edit the spec or change the annotation " + v1alpha1.RetryAnnotation
	if p.retryWanted() && len(p.admitted) > 0 {
		next = fmt.Sprintf("The next run waits for the pods of this one to end; delete pod %s if it stays Pending", p.admitted[0].Name)
	}
	run := p.status.Run
	if p.status.AppStatus == v1alpha1.StateRejected {
		return conditions.Stall(string(v1alpha1.StateRejected), "YuniKorn rejected run %d: %s. %s", run.Number, run.Failure, next)
	}
	return conditions.Stall(v1alpha1.ReasonReservationTimeout, "Run %d failed with %s: the Hard gang did not fit in time. %s", run.Number, run.Failure, next)
}

func (p *pass) shortage() (text string) {
	var amounts []string
	for _, name := range slices.Sorted(maps.Keys(p.status.PendingResources)) {
		amounts = append(amounts, fmt.Sprintf("%s=%s", name, new(p.status.PendingResources[name])))
	}
	if len(amounts) > 0 {
		text = "; pending: " + conditions.Names(amounts, 8)
	}
	if p.live != nil && p.live.Hindrance != "" {
		text += "; YuniKorn notes: " + strings.TrimSuffix(p.live.Hindrance, ".")
	}
	return text
}

func (p *pass) gangFinding() finding {
	state, total := p.status.AppStatus, p.totals()
	switch {
	case p.status.Run.Fallback == v1alpha1.ReasonPlaceholderCreateFailed:
		return found(false, p.status.Run.Fallback, "YuniKorn could not create the placeholders, so the gang guarantee is lost and members start one by one; "+
			"check the ResourceQuota, LimitRange and Pod Security level of namespace %s", p.App.Namespace)
	case p.status.Run.Fallback != "":
		return found(false, p.status.Run.Fallback, "The Soft gang did not fit in time, and fell back to starting members one by one")
	case total.Wanted == 0:
		return finding{}
	case p.withdrawn:
		return found(false, v1alpha1.ReasonWithdrawn, "The run's pods were deleted before there was room for all %d members", total.Wanted)
	case p.placed() && p.live != nil && len(p.Pods) == 0 && p.live.Groups[""].Members > 0:
		return found(false, v1alpha1.ReasonNoEffect, "The run's pods lack the label %s, so taskGroups has no effect on them", v1alpha1.ApplicationLabel)
	case p.placed():
		return found(true, v1alpha1.ReasonReserved, "YuniKorn found room for all %d members", total.Wanted)
	case state == v1alpha1.StateRejected:
		return found(false, string(state), "The run was rejected")
	case gang.HasFailed(state):
		return found(false, v1alpha1.ReasonReservationTimeout, "The gang did not fit in time")
	case state == v1alpha1.StateNew:
		return found(false, v1alpha1.ReasonAwaitingPods, "YuniKorn reserves room once it has accepted the first member")
	case total.Reserved == 0:
		return found(false, v1alpha1.ReasonNoPlaceholderPlaced,
			"0 of %d reserved in queue %s, and the timeout starts only with the first%s", total.Wanted, p.status.Queue, p.shortage())
	}
	return found(false, v1alpha1.ReasonReserving, "%d of %d reserved in queue %s%s", total.Reserved, total.Wanted, p.status.Queue, p.shortage())
}

func (p *pass) membersFinding() finding {
	problems := p.inspectMembers()
	if len(problems) == 0 {
		return found(true, v1alpha1.ReasonValid, "No pod is at odds with the Application")
	}
	messages := make([]string, len(problems))
	for i, problem := range problems {
		messages[i] = problem.Message
	}
	return found(false, problems[0].Reason, "%s", firstFew(messages, 3))
}

func firstFew(messages []string, shown int) string {
	text := strings.Join(messages[:min(shown, len(messages))], "; ")
	if len(messages) > shown {
		text += fmt.Sprintf("; and %d more", len(messages)-shown)
	}
	return text
}

func (p *pass) queueFinding() finding {
	asked := cmp.Or(p.status.Definition, &v1alpha1.Definition{}).Queue
	// Once a run has ended, the definition may be that of the next.
	if p.ended() && p.status.Queue != "" {
		if last := p.stored(v1alpha1.QueueHonored); last.reason != "" {
			return last
		}
	}
	if asked == "" || p.status.Queue == "" {
		return finding{}
	}
	// Without the prefix, YuniKorn takes the whole value as the name of one child of root.
	if strings.EqualFold(asked, p.status.Queue) || strings.EqualFold("root."+strings.ReplaceAll(asked, ".", "_dot_"), p.status.Queue) {
		return found(true, v1alpha1.ReasonAsRequested, "YuniKorn chose queue %s", p.status.Queue)
	}
	return found(false, v1alpha1.ReasonPlacedElsewhere, "YuniKorn's placement rules chose queue %s, not %s", p.status.Queue, asked)
}

func (p *pass) specFinding() finding {
	ignored := p.compiled.Ignored
	if len(p.App.Name) > validation.LabelValueMaxLength {
		ignored = append(ignored, "the name is longer than a label's 63 characters, so no pod can be given this spec")
	}
	switch {
	case len(p.compiled.Faults) > 0:
		return found(false, conditions.ReasonInvalidSpec, "%s", firstFew(p.compiled.Faults, 5))
	case p.live != nil && (p.editPending() || p.live.Began.Before(p.App.CreationTimestamp.Time)) &&
		!slices.ContainsFunc(p.admitted, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil }):
		// A new pod would revive that run, in its old queue and with no new placeholders.
		return found(false, v1alpha1.ReasonRunEnding, "New pods are held until YuniKorn has ended the earlier run")
	case p.editPending():
		return found(false, v1alpha1.ReasonEditPending, "The edit of the spec waits for the next run; members of this one keep status.definition")
	case len(ignored) > 0:
		return found(false, v1alpha1.ReasonNoEffect, "%s", firstFew(ignored, 10))
	}
	return found(true, v1alpha1.ReasonApplied, "Members are given the whole spec")
}

func (p *pass) syncFinding() finding {
	current := found(true, v1alpha1.ReasonCurrent, "The state is the scheduler's latest word")
	switch {
	case p.forgotten():
		return found(false, v1alpha1.ReasonRunForgotten, "The status is stale: YuniKorn no longer knows run %d, as after a restart, and last reported %s",
			p.status.Run.Number, p.status.AppStatus)
	case p.ended() && len(p.admitted) == 0:
		return current
	case p.Scheduler.Outage != "":
		return found(false, v1alpha1.ReasonSchedulerUnreachable, "The status is stale: %s", p.Scheduler.Outage)
	case p.Scheduler.At.IsZero():
		// The operator has only just started.
		return p.stored(v1alpha1.Synced)
	}
	return current
}

func (p *pass) stored(conditionType string) finding {
	if condition := meta.FindStatusCondition(p.status.Conditions, conditionType); condition != nil {
		return finding{condition.Status == metav1.ConditionTrue, condition.Reason, condition.Message}
	}
	return finding{}
}
