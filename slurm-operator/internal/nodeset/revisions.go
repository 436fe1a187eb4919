package nodeset

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

const (
	revisionHashLabel = "controller.kubernetes.io/hash"
	// revisionFormat marks the revisions whose data is a revisionData.
	revisionFormat = "quintet.dev/revision-format"
)

// revisionData holds the user's words and none of our defaults, so that a new operator finds its revisions unchanged.
type revisionData struct {
	Template       v1beta1.PodTemplate      `json:"template"`
	Slurmd         v1beta1.ContainerWrapper `json:"slurmd"`
	LogFile        v1beta1.ContainerWrapper `json:"logfile"`
	ExtraConf      string                   `json:"extraConf"`
	Ssh            v1beta1.NodeSetSsh       `json:"ssh"`
	OrdinalPadding uint                     `json:"ordinalPadding"`
}

func (d revisionData) isIn(revision *appsv1.ControllerRevision) bool {
	var stored revisionData
	return revision.Annotations[revisionFormat] != "" && json.Unmarshal(revision.Data.Raw, &stored) == nil && equality.Semantic.DeepEqual(d, stored)
}

// ensureRevision puts the hash of the spec's revision into the status, and prunes the history.
func (p *pass) ensureRevision(ctx context.Context) error {
	spec := p.set.Spec
	data := revisionData{spec.Template, spec.Slurmd, spec.LogFile, spec.ExtraConf, spec.Ssh, spec.OrdinalPadding}
	var list appsv1.ControllerRevisionList
	if err := p.Store.Client.List(ctx, &list, client.InNamespace(p.set.Namespace), client.MatchingLabels(workload.Slurmd.Selector(p.set.Name))); err != nil {
		return err
	}
	history := slices.SortedFunc(slices.Values(list.Items), func(a, b appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) })
	next := int64(1)
	if len(history) > 0 {
		next = history[len(history)-1].Revision + 1
	}
	var (
		current *appsv1.ControllerRevision
		err     error
	)
	if i := slices.IndexFunc(history, func(revision appsv1.ControllerRevision) bool { return data.isIn(&revision) }); i < 0 {
		current, err = p.createRevision(ctx, data, next, p.inheritedHash(history))
	} else if current = &history[i]; i < len(history)-1 || !metav1.IsControlledBy(current, p.set) {
		current.Revision = next
		if err = p.Store.Own(p.set, current); err == nil {
			err = store.Explain("updating", current, p.Store.Client.Update(ctx, current))
		}
	}
	if err != nil {
		return err
	}
	p.set.Status.NodeSetHash = current.Labels[revisionHashLabel]
	return p.pruneRevisions(ctx, history, current.Name)
}

// inheritedHash is the hash that another operator gave this very spec. Keeping it keeps that operator's pods up to date.
func (p *pass) inheritedHash(history []appsv1.ControllerRevision) string {
	status := p.set.Status
	if (status.ObservedGeneration != 0 && status.ObservedGeneration != p.set.Generation) ||
		slices.ContainsFunc(history, func(revision appsv1.ControllerRevision) bool { return revision.Annotations[revisionFormat] != "" }) ||
		!slices.ContainsFunc(p.pods, func(pod *corev1.Pod) bool { return pod.Annotations[shapeHash] == "" }) {
		return ""
	}
	return status.NodeSetHash
}

func (p *pass) createRevision(ctx context.Context, data revisionData, number int64, inherited string) (*appsv1.ControllerRevision, error) {
	raw, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	collisions := ptr.Deref(p.set.Status.CollisionCount, 0)
	hash := workload.Hash(data, collisions)[:10]
	revision := &appsv1.ControllerRevision{
		ObjectMeta: workload.Slurmd.Meta(p.set, p.set.Name+"-"+hash, v1beta1.Metadata{
			Labels: map[string]string{revisionHashLabel: cmp.Or(inherited, hash)}, Annotations: map[string]string{revisionFormat: "1"},
		}),
		Data: runtime.RawExtension{Raw: raw}, Revision: number,
	}
	if err := p.Store.Own(p.set, revision); err != nil {
		return nil, err
	}
	if err := p.Store.Client.Create(ctx, revision); !apierrors.IsAlreadyExists(err) {
		return revision, store.Explain("creating", revision, err)
	}
	existing := &appsv1.ControllerRevision{}
	if err := p.Store.Live.Get(ctx, client.ObjectKeyFromObject(revision), existing); err != nil || data.isIn(existing) {
		return existing, err
	}
	p.set.Status.CollisionCount = new(collisions + 1)
	return nil, fmt.Errorf("ControllerRevision %s holds another spec; trying another hash", existing.Name)
}

func (p *pass) pruneRevisions(ctx context.Context, history []appsv1.ControllerRevision, current string) error {
	inUse := map[string]bool{}
	for _, pod := range p.pods {
		inUse[pod.Labels[appsv1.ControllerRevisionHashLabelKey]] = true
	}
	history = slices.DeleteFunc(history, func(revision appsv1.ControllerRevision) bool {
		return revision.Name == current || inUse[revision.Labels[revisionHashLabel]] || !metav1.IsControlledBy(&revision, p.set)
	})
	for i := range len(history) - int(p.set.Spec.RevisionHistoryLimit) {
		if err := operator.DeleteExactly(ctx, p.Store.Client, &history[i]); err != nil {
			return store.Explain("deleting", &history[i], err)
		}
	}
	return nil
}
