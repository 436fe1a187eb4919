package conditions

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Validate lists every way in which a settled object's status breaks the rules of this package.
func Validate(generation, observedGeneration int64, list []metav1.Condition) error {
	var faults []error
	if observedGeneration != generation {
		faults = append(faults, fmt.Errorf("observedGeneration is %d, generation is %d", observedGeneration, generation))
	}
	ready := meta.FindStatusCondition(list, Ready)
	if ready == nil {
		return errors.Join(append(faults, errors.New("there is no Ready condition"))...)
	}
	if ready.ObservedGeneration != generation {
		faults = append(faults, fmt.Errorf("condition Ready is about generation %d, not %d", ready.ObservedGeneration, generation))
	}
	abnormal := 0
	for _, condition := range list {
		if condition.Reason == "" || condition.Message == "" {
			faults = append(faults, fmt.Errorf("condition %s lacks a reason or a message", condition.Type))
		}
		if condition.Type == Reconciling || condition.Type == Stalled {
			abnormal++
			if condition.Status != metav1.ConditionTrue {
				faults = append(faults, fmt.Errorf("condition %s is present but not true", condition.Type))
			}
		}
	}
	switch isReady := ready.Status == metav1.ConditionTrue; {
	case isReady && abnormal > 0:
		faults = append(faults, errors.New("a ready object is also Reconciling or Stalled"))
	case !isReady && abnormal != 1:
		faults = append(faults, errors.New("an unready object must be either Reconciling or Stalled"))
	}
	return errors.Join(faults...)
}
