package task

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/plan"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
)

func (p *pass) taints() []corev1.Taint {
	var taints []corev1.Taint
	for _, taint := range p.task.Spec.NodeTaints {
		taints = append(taints, corev1.Taint{Key: taint.Key, Value: string(taint.Value), Effect: taint.Effect})
	}
	return taints
}

// patchNode fails rather than change another Node of the same name. Only a change of
// taints, which replaces the whole list, also fails if the Node has moved on.
func (p *pass) patchNode(ctx context.Context, node *corev1.Node, change func(*corev1.Node)) error {
	base, changed := node.DeepCopy(), node.DeepCopy()
	change(changed)
	if equality.Semantic.DeepEqual(base, changed) {
		return nil
	}
	base.UID = ""
	if !equality.Semantic.DeepEqual(base.Spec.Taints, changed.Spec.Taints) {
		base.ResourceVersion = ""
	}
	if err := p.cached.Patch(ctx, changed, client.MergeFrom(base)); err != nil {
		return fmt.Errorf("changing Node %s: %w", node.Name, err)
	}
	return nil
}

// finishNode sets the labels here because a kubelet may not give itself all of them.
func (p *pass) finishNode(ctx context.Context, decision plan.Decision) error {
	return p.patchNode(ctx, decision.Finish, func(node *corev1.Node) {
		if adopted := node.Labels[v1beta1.LabelRun] != p.snapshot.RunID; adopted {
			for _, taint := range p.taints() {
				node.Spec.Taints = append(slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }), taint)
			}
		}
		metav1.SetMetaDataLabel(&node.ObjectMeta, v1beta1.LabelRun, p.snapshot.RunID)
		for key, value := range p.task.Spec.NodeLabels {
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, string(value))
		}
		if !slices.Contains(plan.Addresses(node), decision.Address) {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1beta1.AnnotationSSHAddress, decision.Address)
		}
	})
}

// clearOldNodes drains and deletes, and takes the permit from each decision for which that is not finished.
func (p *pass) clearOldNodes(ctx context.Context) error {
	var failures []error
	for i := range p.decisions {
		decision := &p.decisions[i]
		for _, node := range decision.Drain {
			waiting, err := p.drain(ctx, node, decision.Address)
			if failures = append(failures, err); waiting != "" || err != nil {
				decision.Permit, p.draining[decision.Address] = "", waiting
				p.requeueIn(p.DrainPoll)
			}
		}
		for _, node := range decision.Delete {
			// A finalizer may keep the Node, so the permit waits for a pass that sees it gone.
			decision.Permit = ""
			if node.DeletionTimestamp.IsZero() {
				failures = append(failures, operator.DeleteExactly(ctx, p.cached, node.DeepCopy()))
			}
		}
	}
	return errors.Join(failures...)
}

// drain cordons a Node, evicts its pods and says what it still waits for.
func (p *pass) drain(ctx context.Context, node *corev1.Node, address string) (waiting string, err error) {
	if err := p.patchNode(ctx, node, func(node *corev1.Node) {
		node.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1beta1.AnnotationReinstall, plan.ReinstallMark(p.snapshot.RunID, address))
	}); err != nil {
		return "", err
	}
	var pods corev1.PodList
	if err := p.live.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node.Name}); err != nil {
		return "", fmt.Errorf("listing the pods of Node %s: %w", node.Name, err)
	}
	var remaining []string
	for _, pod := range pods.Items {
		if !mustLeave(&pod, node) || p.cameDespiteCordon(&pod, node) {
			continue
		}
		state := "stopping"
		if pod.DeletionTimestamp.IsZero() {
			eviction := &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}}}
			switch err := p.cached.SubResource("eviction").Create(ctx, &pod, eviction); {
			case apierrors.IsTooManyRequests(err):
				state = "eviction refused: " + err.Error()
			case client.IgnoreNotFound(err) != nil:
				return "", fmt.Errorf("evicting pod %s/%s: %w", pod.Namespace, pod.Name, err)
			}
		}
		remaining = append(remaining, fmt.Sprintf("%s/%s (%s)", pod.Namespace, pod.Name, state))
	}
	if len(remaining) == 0 {
		return "", nil
	}
	return fmt.Sprintf("Node %s still has the pods %s", node.Name, conditions.Names(remaining, 3)), nil
}

// cameDespiteCordon finds the pods that tolerate a cordon, which would come back after each eviction.
func (p *pass) cameDespiteCordon(pod *corev1.Pod, node *corev1.Node) bool {
	return p.task.CreationTimestamp.Before(&pod.CreationTimestamp) && slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeUnschedulable && taint.TimeAdded.Before(&pod.CreationTimestamp)
	})
}

func mustLeave(pod *corev1.Pod, node *corev1.Node) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	// No kubelet will confirm the end of this one; the reset stops it if it still runs.
	stranded := !pod.DeletionTimestamp.IsZero() && !plan.IsReady(node) && pod.DeletionTimestamp.Before(new(metav1.Now()))
	return !mirror && !finished && !stranded && (owner == nil || owner.Kind != "DaemonSet")
}
