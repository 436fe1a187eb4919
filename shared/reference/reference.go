// Package reference holds the reference from one object to another, and the
// rule for references that leave their namespace.
package reference

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// AllowedNamespacesAnnotation lists, on a target, the other namespaces that may
// refer to it: names separated by commas, or "*".
const AllowedNamespacesAnnotation = "quintet.dev/allowed-namespaces"

// ObjectReference points at a namespaced object.
type ObjectReference struct {
	// Namespace holds the target. Empty means the namespace of the object that refers to it.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`

	// Name is the target's name.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`
}

// DeepCopyInto serves the generated deep copies of the APIs that use this type.
func (r *ObjectReference) DeepCopyInto(out *ObjectReference) { *out = *r }

// DeepCopy returns a copy, or nil for nil.
func (r *ObjectReference) DeepCopy() *ObjectReference {
	if r == nil {
		return nil
	}
	return new(*r)
}

// From returns the target's key as seen from a referrer in the given namespace.
func (r ObjectReference) From(namespace string) types.NamespacedName {
	if r.Namespace != "" {
		namespace = r.Namespace
	}
	return types.NamespacedName{Namespace: namespace, Name: r.Name}
}

// NotAllowedError reports a target that has not opted in to a referrer's namespace.
type NotAllowedError struct {
	Kind   string
	Target types.NamespacedName
	From   string
}

func (e *NotAllowedError) Error() string {
	return fmt.Sprintf("%s %s does not accept references from namespace %s: add %q to its annotation %s",
		e.Kind, e.Target, e.From, e.From, AllowedNamespacesAnnotation)
}

// Check returns a *NotAllowedError unless objects in namespace from may refer to target.
func Check(from, kind string, target metav1.Object) error {
	if from == target.GetNamespace() {
		return nil
	}
	for entry := range strings.SplitSeq(target.GetAnnotations()[AllowedNamespacesAnnotation], ",") {
		if entry = strings.TrimSpace(entry); entry == "*" || (entry != "" && entry == from) {
			return nil
		}
	}
	return &NotAllowedError{
		Kind:   kind,
		Target: types.NamespacedName{Namespace: target.GetNamespace(), Name: target.GetName()},
		From:   from,
	}
}
