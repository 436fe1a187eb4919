package nodeset

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/nodeset/plan"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

func (p *pass) claimName(template corev1.PersistentVolumeClaim, slotID string) string {
	return template.Name + "-" + p.set.Name + "-" + slotID
}

// ensureClaims makes the claims of new pods, and returns the slots that have theirs.
func (p *pass) ensureClaims(ctx context.Context, slots []plan.Slot) ([]plan.Slot, error) {
	if len(p.set.Spec.VolumeClaimTemplates) == 0 {
		return slots, nil
	}
	return inBatches(p, slots, func(slot plan.Slot) error {
		for _, template := range p.set.Spec.VolumeClaimTemplates {
			if err := p.ensureClaim(ctx, template, slot); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *pass) ensureClaim(ctx context.Context, template corev1.PersistentVolumeClaim, slot plan.Slot) error {
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: workload.Slurmd.Meta(p.set, p.claimName(template, slot.ID), v1beta1.Metadata{Labels: template.Labels, Annotations: template.Annotations}),
		Spec:       *template.Spec.DeepCopy(),
	}
	// The cache will not do: a pod made for a claim that has just gone would stay Pending for good.
	var existing corev1.PersistentVolumeClaim
	switch err := p.Store.Live.Get(ctx, client.ObjectKeyFromObject(claim), &existing); {
	case apierrors.IsNotFound(err):
		claim.OwnerReferences = p.claimOwners(nil, nil)
		return store.Explain("creating", claim, p.Store.Client.Create(ctx, claim))
	case err != nil:
		return store.Explain("reading", claim, err)
	case existing.DeletionTimestamp != nil || slices.ContainsFunc(existing.OwnerReferences, isPod):
		return itemError{conditions.Waiting(store.ReasonStarting, "Worker %s waits until the claim %s of its predecessor is deleted", slot.Hostname, claim.Name)}
	}
	return nil
}

func isPod(ref metav1.OwnerReference) bool { return ref.Kind == "Pod" && ref.APIVersion == "v1" }

// claimOwners applies the retention policies. The garbage collector then deletes a claim with its owner.
func (p *pass) claimOwners(present []metav1.OwnerReference, scaledIn *plan.Pod) []metav1.OwnerReference {
	owners := slices.DeleteFunc(slices.Clone(present), func(ref metav1.OwnerReference) bool {
		return isPod(ref) || (ref.Kind == "NodeSet" && ref.Name == p.set.Name)
	})
	switch policy := p.set.Spec.PersistentVolumeClaimRetentionPolicy; {
	case scaledIn != nil && policy.WhenScaled == v1beta1.DeletePersistentVolumeClaimRetentionPolicyType:
		return append(owners, metav1.OwnerReference{APIVersion: "v1", Kind: "Pod", Name: scaledIn.Name, UID: scaledIn.UID})
	case policy.WhenDeleted == v1beta1.DeletePersistentVolumeClaimRetentionPolicyType:
		return append(owners, metav1.OwnerReference{APIVersion: v1beta1.SchemeGroupVersion.String(), Kind: "NodeSet", Name: p.set.Name, UID: p.set.UID})
	}
	return owners
}

// syncClaimOwners runs before pods are deleted, so that a claim is handed to its pod while that exists.
func (p *pass) syncClaimOwners(ctx context.Context) error {
	if len(p.set.Spec.VolumeClaimTemplates) == 0 {
		return nil
	}
	var claims corev1.PersistentVolumeClaimList
	if err := p.Store.Client.List(ctx, &claims, client.InNamespace(p.set.Namespace), client.MatchingLabels(workload.Slurmd.Selector(p.set.Name)), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	users := map[string]*plan.Pod{}
	for _, pod := range p.snapshot.Pods {
		for _, template := range p.set.Spec.VolumeClaimTemplates {
			// Of two pods for one slot, the one that stays decides.
			if name := p.claimName(template, p.slotID(p.objects[pod])); users[name] == nil || p.plan.Causes[pod.Name] == "" {
				users[name] = pod
			}
		}
	}
	for _, claim := range claims.Items {
		user := users[claim.Name]
		if claim.DeletionTimestamp != nil || (slices.ContainsFunc(claim.OwnerReferences, isPod) && (user == nil || user.Terminating)) {
			continue
		}
		if user != nil && (p.plan.Causes[user.Name] != plan.ScaleIn || (!p.snapshot.Fresh && user.Marks.Cause != plan.ScaleIn)) {
			user = nil
		}
		if owners := p.claimOwners(claim.OwnerReferences, user); !equality.Semantic.DeepEqual(owners, claim.OwnerReferences) {
			target := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Name}}
			if err := p.Store.Client.Patch(ctx, target, metadataPatch{ResourceVersion: claim.ResourceVersion, OwnerReferences: &owners}); client.IgnoreNotFound(err) != nil {
				return store.Explain("updating", target, err)
			}
		}
	}
	return nil
}
