package nodeset

import (
	"context"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/nodeset/plan"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/store"
)

// conditionStates maps each pod condition, such as SlurmNodeStateNotResponding, to its state.
var conditionStates = func() map[corev1.PodConditionType]slurm.State {
	states := map[corev1.PodConditionType]slurm.State{}
	for _, name := range (^slurm.Reserved).Names() {
		conditionType := v1beta1.PodConditionPrefix
		for word := range strings.SplitSeq(name, "_") {
			conditionType += word[:1] + strings.ToLower(word[1:])
		}
		states[corev1.PodConditionType(conditionType)] = slurm.ParseState(name)
	}
	return states
}()

// conditionChange is an item of a strategic merge patch, which leaves the kubelet's conditions alone.
type conditionChange struct {
	Type               corev1.PodConditionType `json:"type"`
	Directive          string                  `json:"$patch,omitempty"`
	Status             corev1.ConditionStatus  `json:"status,omitempty"`
	Message            *string                 `json:"message,omitempty"`
	LastTransitionTime *metav1.Time            `json:"lastTransitionTime,omitempty"`
}

type conditionsPatch struct {
	Metadata metadataPatch `json:"metadata"`
	Status   struct {
		Conditions []conditionChange `json:"conditions"`
	} `json:"status"`

	pod *corev1.Pod
}

func conditionChanges(pod *corev1.Pod, record *slurm.Node) (changes []conditionChange) {
	if record == nil {
		record = &slurm.Node{}
	}
	shown := slurm.Reserved
	for _, condition := range pod.Status.Conditions {
		switch state := conditionStates[condition.Type]; {
		case !isSlurmCondition(condition):
		case !record.State.Any(state):
			changes = append(changes, conditionChange{Type: condition.Type, Directive: "delete"})
		case condition.Status == corev1.ConditionTrue:
			if shown |= state; condition.Message != record.Reason {
				changes = append(changes, conditionChange{Type: condition.Type, Message: &record.Reason})
			}
		}
	}
	if missing := record.State &^ shown; missing != 0 {
		for conditionType, state := range conditionStates {
			if missing.Any(state) {
				changes = append(changes, conditionChange{Type: conditionType, Status: corev1.ConditionTrue, Message: &record.Reason, LastTransitionTime: new(metav1.Now())})
			}
		}
	}
	return changes
}

// mirrorStates shows each node's Slurm state on its pod. While that is unknown, the last one stays.
func (p *pass) mirrorStates(ctx context.Context) error {
	view := p.snapshot.Slurm
	if !view.Known() {
		return nil
	}
	deleted := make(map[*plan.Pod]bool, len(p.plan.Delete))
	for _, deletion := range p.plan.Delete {
		deleted[deletion.Pod] = true
	}
	var patches []conditionsPatch
	for _, pod := range p.snapshot.Pods {
		if pod.Terminating || deleted[pod] || !pod.MayRunSlurmd() || pod.Phase == corev1.PodPending {
			continue
		}
		patch := conditionsPatch{Metadata: metadataPatch{UID: pod.UID}, pod: p.objects[pod]}
		patch.Status.Conditions = conditionChanges(patch.pod, view.Nodes[pod.SlurmName])
		if len(patch.Status.Conditions) > 0 {
			patches = append(patches, patch)
		}
	}
	_, err := inBatches(p, patches, func(patch conditionsPatch) error {
		data, err := json.Marshal(patch)
		if err != nil {
			return err
		}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: patch.pod.Namespace, Name: patch.pod.Name}}
		switch err = p.Store.Client.Status().Patch(ctx, pod, client.RawPatch(types.StrategicMergePatchType, data)); {
		case err == nil:
			p.memory.wrote(pod, false)
		case apierrors.IsNotFound(err) || apierrors.IsInvalid(err):
			// The pod is gone, or another has its name.
			return nil
		}
		return store.Explain("updating the status of", pod, err)
	})
	return err
}
