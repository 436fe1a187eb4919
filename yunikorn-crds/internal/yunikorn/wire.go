// Package yunikorn reads the scheduler's REST API, once for all Applications.
package yunikorn

import (
	"strings"
	"time"

	"quintet.dev/shared/conditions"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
)

const maxTextBytes = 600

// Run is one life of an application in the scheduler.
type Run struct {
	State v1alpha1.State
	Queue string
	// Began tells runs of one id apart. Ended is zero for a live run. Both are cut to the microseconds that status stores.
	Began, Ended time.Time
	Rejection    string
	// Resumed is true once a Soft gang has timed out.
	Resumed bool
	// Withdrawn is true if it lost its last pod while it still waited for room.
	Withdrawn bool
	// Pending is in YuniKorn's names and units.
	Pending map[string]int64
	// Hindrance is one of the scheduler's notes on why a request is not placed.
	Hindrance string
	Groups    map[string]Group
}

// Group counts one task group's pods.
type Group struct {
	// Placeholders is how many were asked for, and Replaced how many gave way to members.
	Placeholders, Replaced int32
	// Reserved and Members count the placeholders and the real pods that have a node now.
	Reserved, Members int32
}

type wireApplication struct {
	ID              string           `json:"applicationID"`
	State           v1alpha1.State   `json:"applicationState"`
	Queue           string           `json:"queueName"`
	SubmissionTime  int64            `json:"submissionTime"`
	FinishedTime    int64            `json:"finishedTime"`
	RejectedMessage string           `json:"rejectedMessage"`
	PendingResource map[string]int64 `json:"pendingResource"`
	StateLog        []struct {
		Time  int64          `json:"time"`
		State v1alpha1.State `json:"applicationState"`
	} `json:"stateLog"`
	PlaceholderData []struct {
		Group    string `json:"taskGroupName"`
		Count    int32  `json:"count"`
		Replaced int32  `json:"replaced"`
	} `json:"placeholderData"`
	Allocations []struct {
		Group       string `json:"taskGroupName"`
		Placeholder bool   `json:"placeholder"`
	} `json:"allocations"`
	Requests []struct {
		Log []struct {
			Message string `json:"message"`
		} `json:"allocationLog"`
	} `json:"requests"`
}

const stateExpired = "Expired"

func instant(nanoseconds int64) time.Time { return time.UnixMicro(nanoseconds / 1000).UTC() }

func (w *wireApplication) run() Run {
	run := Run{
		State: w.State, Queue: conditions.Truncate(w.Queue, maxTextBytes), Began: instant(w.SubmissionTime),
		Rejection: conditions.Truncate(w.RejectedMessage, maxTextBytes), Pending: w.PendingResource,
		Hindrance: w.hindrance(), Groups: w.groups(),
	}
	// submissionTime moves back to the creation of the oldest pod, which may have been held since an earlier run.
	if len(w.StateLog) > 0 {
		run.Began = instant(w.StateLog[0].Time)
	}
	lastChange := w.SubmissionTime
	for i, change := range w.StateLog {
		if change.State == stateExpired {
			continue
		}
		lastChange = change.Time
		run.Resumed = run.Resumed || change.State == v1alpha1.StateResuming
		run.Withdrawn = run.Withdrawn || (change.State == v1alpha1.StateCompleting && i > 0 && w.StateLog[i-1].State == v1alpha1.StateAccepted)
		if w.State == stateExpired {
			run.State = change.State
		}
	}
	if run.State == v1alpha1.StateCompleted || run.State == v1alpha1.StateFailed || run.State == v1alpha1.StateRejected {
		run.Ended = instant(max(w.FinishedTime, lastChange, run.Began.UnixNano()))
	}
	return run
}

func (w *wireApplication) groups() map[string]Group {
	if len(w.PlaceholderData)+len(w.Allocations) == 0 {
		return nil
	}
	groups := map[string]Group{}
	for _, data := range w.PlaceholderData {
		groups[data.Group] = Group{Placeholders: data.Count, Replaced: data.Replaced}
	}
	for _, allocation := range w.Allocations {
		group := groups[allocation.Group]
		if allocation.Placeholder {
			group.Reserved++
		} else {
			group.Members++
		}
		groups[allocation.Group] = group
	}
	return groups
}

// hindrance takes the first note by alphabet. The scheduler's order changes from call to call, and status must not.
func (w *wireApplication) hindrance() string {
	var chosen string
	for _, request := range w.Requests {
		for _, note := range request.Log {
			if !strings.HasPrefix(note.Message, "Preemption") && (chosen == "" || note.Message < chosen) {
				chosen = note.Message
			}
		}
	}
	return conditions.Truncate(strings.Join(strings.Fields(chosen), " "), maxTextBytes)
}
