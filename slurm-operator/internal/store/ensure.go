package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/workload"
)

const (
	// appliedHash digests the object as we last wanted it, which reveals a field that we no longer set.
	appliedHash = "quintet.dev/applied-hash"
	// appliedKeys lists the labels and annotations that we set, so that other people's stay.
	appliedKeys = "quintet.dev/applied-keys"
	restartedAt = "kubectl.kubernetes.io/restartedAt"
)

// Ensure makes an object of owner's match desired, writing only if it does not, and
// leaves the server's copy in desired. An object that is someone else's is a Conflict verdict.
func (s *Store) Ensure(ctx context.Context, owner, desired client.Object) error {
	return s.ensure(ctx, desired, func(existing client.Object) bool { return Belongs(existing, owner, desired) },
		func(obj client.Object) error { return s.Own(owner, obj) })
}

// EnsureAdopting is Ensure that also takes an object for which inherited holds from its present controller.
func (s *Store) EnsureAdopting(ctx context.Context, owner, desired client.Object, inherited func(client.Object) bool) error {
	ours := func(existing client.Object) bool { return Belongs(existing, owner, desired) || inherited(existing) }
	return s.ensure(ctx, desired, ours, func(obj client.Object) error {
		obj.SetOwnerReferences(slices.DeleteFunc(obj.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
			return ref.Controller != nil && *ref.Controller && ref.UID != owner.GetUID()
		}))
		return s.Own(owner, obj)
	})
}

// EnsureShared is Ensure for an object that all of a cluster's NodeSets own together.
func (s *Store) EnsureShared(ctx context.Context, owner *v1beta1.NodeSet, desired client.Object) error {
	ours := func(existing client.Object) bool {
		return existing.GetAnnotations()[appliedHash] != "" ||
			slices.ContainsFunc(existing.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return isKind(ref, owner) })
	}
	return s.ensure(ctx, desired, ours, func(obj client.Object) error {
		return controllerutil.SetOwnerReference(owner, obj, s.Client.Scheme())
	})
}

// Own makes owner the controller of obj, in place of an earlier object of its name.
func (s *Store) Own(owner, obj client.Object) error {
	return controllerutil.SetControllerReference(owner, obj, s.Client.Scheme())
}

// Belongs reports whether owner may manage existing: it, or a predecessor of its name,
// controls it, or nothing does and its labels say that it is the object wanted.
func Belongs(existing, owner, desired client.Object) bool {
	if controller := metav1.GetControllerOf(existing); controller != nil {
		return isKind(*controller, owner) && controller.Name == owner.GetName()
	}
	have, want := existing.GetLabels(), desired.GetLabels()
	return want[workload.LabelName] != "" &&
		have[workload.LabelName] == want[workload.LabelName] && have[workload.LabelInstance] == want[workload.LabelInstance]
}

func isKind(ref metav1.OwnerReference, owner client.Object) bool {
	return ref.Kind == kindOf(owner) && strings.HasPrefix(ref.APIVersion, v1beta1.SchemeGroupVersion.Group+"/")
}

// Conflict is the verdict for an object that has a name we need.
func Conflict(existing client.Object) error {
	return conditions.Stall(conditions.ReasonConflict, "%s %s exists and belongs to someone else: remove it, or use another name",
		kindOf(existing), client.ObjectKeyFromObject(existing))
}

func (s *Store) ensure(ctx context.Context, desired client.Object, ours func(client.Object) bool, own func(client.Object) error) error {
	keys := slices.Concat(slices.Sorted(maps.Keys(desired.GetLabels())), slices.Sorted(maps.Keys(desired.GetAnnotations())))
	desired.SetAnnotations(workload.Overlay(desired.GetAnnotations(),
		map[string]string{appliedHash: workload.Hash(desired), appliedKeys: strings.Join(keys, ",")}))

	existing := emptyLike(desired)
	err := s.Get(ctx, client.ObjectKeyFromObject(desired), existing)
	if apierrors.IsNotFound(err) {
		if err := own(desired); err != nil {
			return err
		}
		return Explain("creating", desired, s.Client.Create(ctx, desired))
	}
	if err != nil {
		return Explain("reading", desired, err)
	}
	if !ours(existing) {
		return Conflict(existing)
	}
	carryOver(existing, desired)
	if err := own(desired); err != nil {
		return err
	}
	if satisfied, err := satisfies(existing, desired); satisfied || err != nil {
		assign(desired, existing)
		return err
	}
	return Explain("updating", desired, s.Client.Update(ctx, desired))
}

// Explain names the object in a failed write. One that the API server finds invalid
// came from a schemaless field, and only a change to the spec can mend it.
func Explain(action string, obj client.Object, err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err):
		return conditions.Stall(conditions.ReasonInvalidSpec, "Kubernetes refuses the %s made from this spec: %v", kindOf(obj), err)
	}
	return fmt.Errorf("%s %s %s: %w", action, kindOf(obj), obj.GetName(), err)
}

// carryOver copies into desired what is not ours to change, or cannot be changed.
func carryOver(existing, desired client.Object) {
	formerlyOurs := strings.Split(existing.GetAnnotations()[appliedKeys], ",")
	others := func(entries map[string]string) map[string]string {
		entries = maps.Clone(entries)
		maps.DeleteFunc(entries, func(key, _ string) bool { return slices.Contains(formerlyOurs, key) })
		return entries
	}
	desired.SetLabels(workload.Overlay(others(existing.GetLabels()), desired.GetLabels()))
	desired.SetAnnotations(workload.Overlay(others(existing.GetAnnotations()), desired.GetAnnotations()))
	desired.SetUID(existing.GetUID())
	desired.SetResourceVersion(existing.GetResourceVersion())
	desired.SetFinalizers(existing.GetFinalizers())
	desired.SetOwnerReferences(slices.Clone(existing.GetOwnerReferences()))

	keepRestart := func(from, to *corev1.PodTemplateSpec) {
		if stamp := from.Annotations[restartedAt]; stamp != "" {
			metav1.SetMetaDataAnnotation(&to.ObjectMeta, restartedAt, stamp)
		}
	}
	switch existing := existing.(type) {
	case *appsv1.Deployment:
		keepRestart(&existing.Spec.Template, &desired.(*appsv1.Deployment).Spec.Template)
	case *appsv1.StatefulSet:
		spec := &desired.(*appsv1.StatefulSet).Spec
		keepRestart(&existing.Spec.Template, &spec.Template)
		spec.VolumeClaimTemplates = existing.Spec.VolumeClaimTemplates
	case *corev1.Service:
		// A webhook may have set it, and it is immutable.
		if spec := &desired.(*corev1.Service).Spec; spec.LoadBalancerClass == nil && spec.Type == existing.Spec.Type {
			spec.LoadBalancerClass = existing.Spec.LoadBalancerClass
		}
	}
}

// satisfies reports whether existing has every field that desired sets. It may have more: defaults, and status.
func satisfies(existing, desired client.Object) (bool, error) {
	have, err := runtime.DefaultUnstructuredConverter.ToUnstructured(existing)
	if err != nil {
		return false, err
	}
	want, err := runtime.DefaultUnstructuredConverter.ToUnstructured(desired)
	delete(want, "status")
	return contains(have, want), err
}

func contains(have, want any) bool {
	switch want := want.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := have.(map[string]any)
		for key, value := range want {
			if !contains(fields[key], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := have.([]any)
		return len(items) >= len(want) && slices.EqualFunc(items[:len(want)], want, contains)
	}
	return have == want
}

// Remove deletes an object of owner's, if the cache has one of that name.
func (s *Store) Remove(ctx context.Context, owner client.Object, name string, kind client.Object) error {
	key := client.ObjectKey{Namespace: owner.GetNamespace(), Name: name}
	obj := emptyLike(kind)
	switch kind.(type) {
	case *corev1.Secret, *corev1.ConfigMap:
		obj = &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kindOf(kind)}}
	}
	if err := s.Client.Get(ctx, key, obj); err != nil || !metav1.IsControlledBy(obj, owner) || obj.GetDeletionTimestamp() != nil {
		return client.IgnoreNotFound(err)
	}
	return Explain("deleting", obj, operator.DeleteExactly(ctx, s.Client, obj))
}
