// Package await lets tests wait on conditions, against envtest and kind alike.
package await

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/conditions"
)

// Patience bounds Until. It is generous because it only costs time when a test fails.
const Patience = 90 * time.Second

// Poll calls check, less often as time passes, until it returns nil. After the
// timeout it returns check's last error.
func Poll(ctx context.Context, timeout time.Duration, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for pause := 10 * time.Millisecond; ; pause = min(pause*5/4, timeout/100, 2*time.Second) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up after %s: %w", timeout, err)
		case <-time.After(pause):
		}
	}
}

// Until fails the test unless check returns nil within Patience.
func Until(t testing.TB, what string, check func() error) {
	t.Helper()
	Within(t, Patience, what, check)
}

// Within is Until with a timeout of the caller's.
func Within(t testing.TB, timeout time.Duration, what string, check func() error) {
	t.Helper()
	if err := Poll(t.Context(), timeout, check); err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

// Equal is a check that got is want.
func Equal[T any](want, got T) error {
	if !reflect.DeepEqual(want, got) {
		return fmt.Errorf("want %+v, have %+v", want, got)
	}
	return nil
}

// Reread replaces obj with the server's copy, leaving no field of the old one behind.
func Reread(ctx context.Context, c client.Reader, obj client.Object) error {
	fresh := reflect.New(reflect.TypeOf(obj).Elem())
	target := fresh.Interface().(client.Object)
	target.GetObjectKind().SetGroupVersionKind(obj.GetObjectKind().GroupVersionKind())
	if err := c.Get(ctx, client.ObjectKeyFromObject(obj), target); err != nil {
		return err
	}
	reflect.ValueOf(obj).Elem().Set(fresh.Elem())
	return nil
}

// Object rereads obj until check, which may be nil, passes.
func Object(t testing.TB, c client.Reader, obj client.Object, check func() error) {
	t.Helper()
	Until(t, fmt.Sprintf("%T %s", obj, obj.GetName()), func() error {
		if err := Reread(t.Context(), c, obj); err != nil || check == nil {
			return err
		}
		return check()
	})
}

// Absent is a check that obj does not exist.
func Absent(ctx context.Context, c client.Reader, obj client.Object) error {
	err := Reread(ctx, c, obj)
	if err == nil {
		return fmt.Errorf("it still exists, with finalizers %v", obj.GetFinalizers())
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Gone waits until obj no longer exists.
func Gone(t testing.TB, c client.Reader, obj client.Object) {
	t.Helper()
	Until(t, obj.GetName()+" to go", func() error { return Absent(t.Context(), c, obj) })
}

// Edit applies change to the server's copy of obj, again if someone else wrote first.
func Edit(t testing.TB, c client.Client, obj client.Object, change func()) {
	t.Helper()
	Object(t, c, obj, func() error {
		patch := client.MergeFromWithOptions(obj.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
		change()
		err := c.Patch(t.Context(), obj, patch)
		if err != nil && !apierrors.IsConflict(err) {
			t.Fatalf("editing %s: %v", obj.GetName(), err)
		}
		return err
	})
}

// Status is the part of a status that all kinds share.
type Status struct {
	ObservedGeneration int64              `json:"observedGeneration"`
	Conditions         []metav1.Condition `json:"conditions"`
}

// ReadStatus rereads obj and returns its Status.
func ReadStatus(ctx context.Context, c client.Reader, obj client.Object) (Status, error) {
	var view struct {
		Status Status `json:"status"`
	}
	if err := Reread(ctx, c, obj); err != nil {
		return Status{}, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &view)
	}
	return view.Status, err
}

// CurrentReady rereads obj and returns its Ready condition, if that is about its present generation.
func CurrentReady(ctx context.Context, c client.Reader, obj client.Object) (metav1.Condition, error) {
	status, err := ReadStatus(ctx, c, obj)
	if err != nil {
		return metav1.Condition{}, err
	}
	ready := meta.FindStatusCondition(status.Conditions, conditions.Ready)
	if ready == nil || ready.ObservedGeneration != obj.GetGeneration() {
		return metav1.Condition{}, errors.New("the operator has not reported on this generation")
	}
	return *ready, nil
}

// IsReady is a check that obj is Ready at its present generation.
func IsReady(ctx context.Context, c client.Reader, obj client.Object) error {
	ready, err := CurrentReady(ctx, c, obj)
	if err == nil && ready.Status != metav1.ConditionTrue {
		err = fmt.Errorf("%s: %s", ready.Reason, ready.Message)
	}
	return err
}

// Ready waits for IsReady.
func Ready(t testing.TB, c client.Reader, obj client.Object) {
	t.Helper()
	Until(t, obj.GetName()+" to be Ready", func() error { return IsReady(t.Context(), c, obj) })
}

// Reason waits until obj's Ready condition gives a reason, and returns its message.
func Reason(t testing.TB, c client.Reader, obj client.Object, reason string) (message string) {
	t.Helper()
	Until(t, obj.GetName()+" to report "+reason, func() error {
		ready, err := CurrentReady(t.Context(), c, obj)
		if message = ready.Message; err == nil && ready.Reason != reason {
			err = fmt.Errorf("%s: %s", ready.Reason, ready.Message)
		}
		return err
	})
	return message
}
