package task

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/exchange"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
)

// helperKey names each of a task's helpers, whatever its kind.
func (p *pass) helperKey() client.ObjectKey {
	return client.ObjectKey{Namespace: p.CredentialNamespace, Name: runID(p.task)}
}

func (p *pass) helperMeta() metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: p.CredentialNamespace, Name: runID(p.task), Labels: map[string]string{v1beta1.LabelHelper: runID(p.task)},
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: v1beta1.SchemeGroupVersion.String(), Kind: "NodeTask", Name: p.task.Name, UID: p.task.UID, Controller: new(true),
		}},
	}
}

func (p *pass) owns(obj client.Object) bool { return metav1.IsControlledBy(obj, p.task) }

// made is also true for what this task made before it was restored from a backup.
func (p *pass) made(obj client.Object) bool {
	owner := metav1.GetControllerOf(obj)
	return obj.GetLabels()[v1beta1.LabelHelper] == runID(p.task) && (owner == nil || owner.Name == p.task.Name)
}

// isPredecessors recognises the Job and the ConfigMap that SuperEdge made for this run.
func isPredecessors(obj client.Object) bool {
	switch obj := obj.(type) {
	case *corev1.ConfigMap:
		return obj.Data["job.toml"] != ""
	case *batchv1.Job:
		return slices.ContainsFunc(obj.Spec.Template.Spec.Volumes, func(v corev1.Volume) bool { return v.ConfigMap != nil && v.ConfigMap.Name == obj.Name })
	}
	return false
}

// ensure reads a helper into present, or creates it from want. It replaces one that is not current.
func (p *pass) ensure(ctx context.Context, want, present client.Object, current func() bool) error {
	kind, err := p.cached.GroupVersionKindFor(want)
	if err != nil {
		return err
	}
	switch err = p.live.Get(ctx, p.helperKey(), present); {
	case apierrors.IsNotFound(err):
		err = nil
	case err != nil:
	case p.owns(present) && (current == nil || current()):
		return nil
	case p.made(present) || isPredecessors(present):
		err = operator.DeleteExactly(ctx, p.cached, present)
	default:
		return conditions.Stall(conditions.ReasonConflict, "%s %s belongs to someone else: remove it, or make a new NodeTask without this run id", kind.Kind, p.helperKey())
	}
	if err == nil {
		err = p.cached.Create(ctx, want)
	}
	if err != nil {
		return fmt.Errorf("making %s %s: %w", kind.Kind, p.helperKey(), err)
	}
	return nil
}

// employWorker makes sure that the task's Job runs, with these orders and access to nothing else.
func (p *pass) employWorker(ctx context.Context, orders exchange.Orders) error {
	name := []string{p.snapshot.RunID}
	// The objects that the Role names come first, so that it never opens someone else's.
	if err := p.ensure(ctx, &corev1.ConfigMap{ObjectMeta: p.helperMeta()}, &corev1.ConfigMap{}, nil); err != nil {
		return err
	}
	if err := p.writeOrders(ctx, orders); err != nil {
		return err
	}
	for _, helper := range [][2]client.Object{
		{&corev1.ServiceAccount{ObjectMeta: p.helperMeta()}, &corev1.ServiceAccount{}},
		{&rbacv1.Role{ObjectMeta: p.helperMeta(), Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: name, Verbs: []string{"list", "watch"}},
			{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: name, Verbs: []string{"get", "patch"}},
		}}, &rbacv1.Role{}},
		{&rbacv1.RoleBinding{
			ObjectMeta: p.helperMeta(), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name[0]},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: p.CredentialNamespace, Name: name[0]}},
		}, &rbacv1.RoleBinding{}},
	} {
		if err := p.ensure(ctx, helper[0], helper[1], nil); err != nil {
			return err
		}
	}
	return p.runJob(ctx)
}

func (p *pass) writeOrders(ctx context.Context, orders exchange.Orders) error {
	text, err := json.Marshal(orders)
	if err != nil {
		return err
	}
	want, present := &corev1.Secret{ObjectMeta: p.helperMeta(), Data: map[string][]byte{exchange.OrdersKey: text}}, &corev1.Secret{}
	if err := p.ensure(ctx, want, present, nil); err != nil || !p.owns(present) || bytes.Equal(present.Data[exchange.OrdersKey], text) {
		return err
	}
	present.Data = want.Data
	return p.cached.Update(ctx, present)
}

func (p *pass) remove(ctx context.Context, helper client.Object) error {
	if runID(p.task) == "" {
		return nil
	}
	if err := p.live.Get(ctx, p.helperKey(), helper); err != nil || (!p.made(helper) && !isPredecessors(helper)) {
		return client.IgnoreNotFound(err)
	}
	return operator.DeleteExactly(ctx, p.cached, helper)
}

// withdrawOrders makes the worker drop its connections, and takes the credential away from it.
func (p *pass) withdrawOrders(ctx context.Context) error { return p.remove(ctx, &corev1.Secret{}) }

func (p *pass) dismissWorker(ctx context.Context) error {
	if err := p.revokeTokens(ctx); err != nil {
		return err
	}
	for _, helper := range []client.Object{&corev1.Secret{}, &batchv1.Job{}, &rbacv1.RoleBinding{}, &rbacv1.Role{}, &corev1.ServiceAccount{}, &corev1.ConfigMap{}} {
		if err := p.remove(ctx, helper); err != nil {
			return fmt.Errorf("removing the task's helpers: %w", err)
		}
	}
	return nil
}
