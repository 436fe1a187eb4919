package v1beta1

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"
)

// UnmarshalJSON leaves a malformed volumeClaimTemplates empty and says so in DecodeError,
// for the reason given at the wrappers.
func (s *NodeSetSpec) UnmarshalJSON(data []byte) error {
	type plain NodeSetSpec
	lenient := struct {
		*plain
		VolumeClaimTemplates json.RawMessage `json:"volumeClaimTemplates"`
	}{plain: (*plain)(s)}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(data, &lenient); err != nil {
		return err
	}
	s.VolumeClaimTemplates, s.DecodeError = decodeField[[]corev1.PersistentVolumeClaim]("volumeClaimTemplates", lenient.VolumeClaimTemplates)
	return nil
}

// UnmarshalJSON leaves a malformed lifetime empty and says so in DecodeError.
func (s *TokenSpec) UnmarshalJSON(data []byte) error {
	type plain TokenSpec
	lenient := struct {
		*plain
		Lifetime json.RawMessage `json:"lifetime"`
	}{plain: (*plain)(s)}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(data, &lenient); err != nil {
		return err
	}
	s.Lifetime, s.DecodeError = decodeField[*metav1.Duration]("lifetime", lenient.Lifetime)
	return nil
}

func decodeField[T any](name string, data json.RawMessage) (value T, fault string) {
	if data == nil {
		return value, ""
	}
	value, source := decodeTolerantly[T](data)
	if err := source.Err(); err != nil {
		fault = fmt.Sprintf("spec.%s: %v", name, err)
	}
	return value, fault
}
