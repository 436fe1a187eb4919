package nodeset

import (
	"encoding/json"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/nodeset/plan"
)

// alsoUser ends the cause on a pod that a user had cordoned before we did.
const alsoUser = "+User"

func readMarks(pod *corev1.Pod) plan.Marks {
	cause, user := strings.CutSuffix(pod.Annotations[v1beta1.AnnotationCordonCause], alsoUser)
	marks := plan.Marks{
		CordonedAt: readTime(pod.Annotations[v1beta1.AnnotationCordonedAt]),
		Protected:  pod.Labels[v1beta1.LabelPodProtect] == "true",
		Deadline:   readTime(pod.Annotations[v1beta1.AnnotationPodDeadline]),
		Topology:   pod.Annotations[v1beta1.AnnotationTopology],
	}
	if pod.Annotations[v1beta1.AnnotationPodCordon] == "true" {
		marks.Cause, marks.UserCordon = plan.Cause(cause), user || cause == ""
	}
	return marks
}

func readTime(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	parsed, _ := time.Parse(time.RFC3339, text) // A mangled time is the zero one, which the next marking replaces.
	return parsed.UTC()
}

// metadataPatch is a merge patch in which a nil value removes its key. The resource version
// makes it fail rather than undo what a user has set meanwhile.
type metadataPatch struct {
	ResourceVersion string                   `json:"resourceVersion,omitempty"`
	UID             types.UID                `json:"uid,omitempty"`
	Labels          map[string]*string       `json:"labels,omitempty"`
	Annotations     map[string]*string       `json:"annotations,omitempty"`
	OwnerReferences *[]metav1.OwnerReference `json:"ownerReferences,omitempty"`
}

// Type implements client.Patch.
func (metadataPatch) Type() types.PatchType { return types.MergePatchType }

// Data implements client.Patch.
func (m metadataPatch) Data(client.Object) ([]byte, error) {
	return json.Marshal(struct {
		Metadata metadataPatch `json:"metadata"`
	}{m})
}

func marksPatch(pod *corev1.Pod, marks plan.Marks) metadataPatch {
	cause := string(marks.Cause)
	if cause != "" && marks.UserCordon {
		cause += alsoUser
	}
	return metadataPatch{
		ResourceVersion: pod.ResourceVersion,
		Labels:          map[string]*string{v1beta1.LabelPodProtect: flag(marks.Protected)},
		Annotations: map[string]*string{
			v1beta1.AnnotationPodCordon:   flag(marks.Cordoned()),
			v1beta1.AnnotationCordonCause: text(cause),
			v1beta1.AnnotationCordonedAt:  timestamp(marks.CordonedAt),
			v1beta1.AnnotationPodDeadline: timestamp(marks.Deadline),
			v1beta1.AnnotationTopology:    text(marks.Topology),
		},
	}
}

func text(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}

func flag(set bool) *string {
	if !set {
		return nil
	}
	return new("true")
}

func timestamp(when time.Time) *string {
	if when.IsZero() {
		return nil
	}
	return new(when.UTC().Format(time.RFC3339))
}
