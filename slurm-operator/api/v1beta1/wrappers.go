package v1beta1

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	kjson "sigs.k8s.io/json"
)

// The API server does not check what the wrappers hold, so decoding one never fails:
// a single mistyped object would otherwise break the list and watch of all. A value
// that does not fit its type is kept as written, is encoded the same again, and Err reports it.

// ContainerWrapper is a partial Container, merged over the operator's.
// +kubebuilder:validation:Type=object
// +kubebuilder:pruning:PreserveUnknownFields
type ContainerWrapper struct {
	corev1.Container `json:"-"`

	source `json:"-"`
}

// PodSpecWrapper is a partial PodSpec, merged over the operator's.
// +kubebuilder:validation:Type=object
// +kubebuilder:pruning:PreserveUnknownFields
type PodSpecWrapper struct {
	corev1.PodSpec `json:"-"`

	source `json:"-"`
}

// ServiceSpecWrapper is a partial ServiceSpec.
// +kubebuilder:validation:Type=object
// +kubebuilder:pruning:PreserveUnknownFields
type ServiceSpecWrapper struct {
	corev1.ServiceSpec `json:"-"`

	source `json:"-"`
}

// UnmarshalJSON never fails; see Err.
func (w *ContainerWrapper) UnmarshalJSON(data []byte) error {
	w.Container, w.source = decodeTolerantly[corev1.Container](data)
	return nil
}

// MarshalJSON encodes the bare Container.
func (w ContainerWrapper) MarshalJSON() ([]byte, error) { return w.encode(w.Container) }

// UnmarshalJSON never fails; see Err.
func (w *PodSpecWrapper) UnmarshalJSON(data []byte) error {
	w.PodSpec, w.source = decodeTolerantly[corev1.PodSpec](data)
	return nil
}

// MarshalJSON encodes the bare PodSpec.
func (w PodSpecWrapper) MarshalJSON() ([]byte, error) { return w.encode(w.PodSpec) }

// UnmarshalJSON never fails; see Err.
func (w *ServiceSpecWrapper) UnmarshalJSON(data []byte) error {
	w.ServiceSpec, w.source = decodeTolerantly[corev1.ServiceSpec](data)
	return nil
}

// MarshalJSON encodes the bare ServiceSpec.
func (w ServiceSpecWrapper) MarshalJSON() ([]byte, error) { return w.encode(w.ServiceSpec) }

// source remembers a value that could not be decoded in full.
// Its fields are exported because apimachinery's semantic equality panics on others.
type source struct {
	// Undecodable is the JSON as written, if it does not fit the type.
	Undecodable string `json:"-"`
	// DecodeError says what is wrong, which may be as little as an unknown field.
	DecodeError string `json:"-"`
}

// Err says why the value as written is not a valid one of its type.
func (s source) Err() error {
	if s.DecodeError == "" {
		return nil
	}
	return fmt.Errorf("%s", s.DecodeError)
}

func (s source) encode(value any) ([]byte, error) {
	if s.Undecodable != "" {
		return []byte(s.Undecodable), nil
	}
	return json.Marshal(value)
}

func decodeTolerantly[T any](data []byte) (T, source) {
	var value, zero T
	unknown, err := kjson.UnmarshalStrict(data, &value, kjson.DisallowUnknownFields)
	switch {
	case err != nil:
		return zero, source{Undecodable: string(data), DecodeError: err.Error()}
	case len(unknown) > 0:
		return value, source{DecodeError: unknown[0].Error()}
	}
	return value, source{}
}
