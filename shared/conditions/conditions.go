// Package conditions reports an object's state the way kstatus reads it: Ready is
// always present, and at most one of Reconciling and Stalled is, only while true.
package conditions

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Condition types that every kind has.
const (
	Ready       = "Ready"
	Reconciling = "Reconciling"
	Stalled     = "Stalled"
)

// Reasons that mean the same for every kind.
const (
	// ReasonPaused: the object carries PausedAnnotation.
	ReasonPaused = "Paused"
	// ReasonInvalidSpec: the spec has a mistake that admission could not see.
	ReasonInvalidSpec = "InvalidSpec"
	// ReasonConflict: an object of the name that we need belongs to someone else.
	ReasonConflict = "Conflict"
	// ReasonRetrying: a call failed and will be tried again.
	ReasonRetrying = "Retrying"
)

// PausedAnnotation, set to "true", stops all action on an object.
const PausedAnnotation = "quintet.dev/paused"

// MaxMessageBytes keeps a message readable and far below the schema's limit of 32 KiB.
const MaxMessageBytes = 2048

// Verdict is the outcome of one pass over an object. It is also an error, so a
// step that cannot go on returns Waiting or Stall like any other failure.
type Verdict struct {
	// Type is the condition that is true: Ready, Reconciling or Stalled.
	Type    string
	Reason  string
	Message string
}

func (v Verdict) Error() string { return v.Message }

// EventType is the type of an Event that tells of the verdict.
func (v Verdict) EventType() string {
	if v.Type == Stalled || v.Reason == ReasonRetrying {
		return corev1.EventTypeWarning
	}
	return corev1.EventTypeNormal
}

// Done says that the object is as its spec asks.
func Done(reason, format string, args ...any) Verdict {
	return Verdict{Ready, reason, fmt.Sprintf(format, args...)}
}

// Waiting says that the object will get there without a change to its spec.
func Waiting(reason, format string, args ...any) Verdict {
	return Verdict{Reconciling, reason, fmt.Sprintf(format, args...)}
}

// Stall says that someone has to change something first.
func Stall(reason, format string, args ...any) Verdict {
	return Verdict{Stalled, reason, fmt.Sprintf(format, args...)}
}

// IsPaused reports whether obj carries PausedAnnotation.
func IsPaused(obj metav1.Object) bool {
	return obj.GetAnnotations()[PausedAnnotation] == "true"
}

// Paused is the verdict for an object for which IsPaused holds.
func Paused() Verdict {
	return Waiting(ReasonPaused, "Paused: remove the annotation %s to resume", PausedAnnotation)
}

// FromError turns the non-nil failure of a pass into the verdict to report and
// the error to retry on. The latter is nil when the failure consists of verdicts
// alone, because a watch ends those waits. Among several, Stalled wins.
func FromError(err error) (Verdict, error) {
	var (
		chosen    Verdict
		transient []error
	)
	for _, leaf := range flatten(err) {
		var verdict Verdict
		if !errors.As(leaf, &verdict) {
			transient = append(transient, leaf)
			verdict = Verdict{Type: Reconciling, Reason: ReasonRetrying}
		}
		verdict.Message = leaf.Error()
		if chosen.Type == "" || (verdict.Type == Stalled && chosen.Type != Stalled) {
			chosen = verdict
		}
	}
	return chosen, errors.Join(transient...)
}

func flatten(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var leaves []error
	for _, part := range joined.Unwrap() {
		leaves = append(leaves, flatten(part)...)
	}
	return leaves
}

// Apply writes the verdict into list, and reports whether Ready's status or
// reason changed, which is when an Event is due.
func (v Verdict) Apply(list *[]metav1.Condition, generation int64) (transitioned bool) {
	before := meta.FindStatusCondition(*list, Ready)
	transitioned = before == nil || before.Reason != v.Reason || (before.Status == metav1.ConditionTrue) != (v.Type == Ready)
	Set(list, generation, Ready, v.Type == Ready, v.Reason, v.Message)
	for _, abnormal := range []string{Reconciling, Stalled} {
		if abnormal == v.Type {
			Set(list, generation, abnormal, true, v.Reason, v.Message)
		} else {
			meta.RemoveStatusCondition(list, abnormal)
		}
	}
	return transitioned
}

// Set writes one further condition, keeping its transition time if its status stays.
func Set(list *[]metav1.Condition, generation int64, conditionType string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(list, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason,
		Message: Truncate(message, MaxMessageBytes), ObservedGeneration: generation,
	})
}

// Truncate cuts text to at most limit bytes of valid UTF-8, marking the cut.
func Truncate(text string, limit int) string {
	const mark = "..."
	if len(text) > limit {
		text = text[:limit-len(mark)] + mark
	}
	return strings.ToValidUTF8(text, "")
}

// Names lists a few names for a message and counts the rest: "a, b and 3 more".
func Names(names []string, shown int) string {
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
