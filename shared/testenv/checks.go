package testenv

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
)

// Patience bounds every wait. It is generous because it only costs time when a test fails.
const Patience = await.Patience

// RequireSettled makes the two checks that end every reconciler test, for each object.
func (o *Operator) RequireSettled(t testing.TB, objects ...client.Object) {
	t.Helper()
	for _, obj := range objects {
		o.RequireQuiet(t, obj)
		o.env.RequireStatusRules(t, obj)
	}
}

// RequireStatusRules rereads obj and checks its status with conditions.Validate.
func (e *Env) RequireStatusRules(t testing.TB, obj client.Object) {
	t.Helper()
	await.Until(t, "the status of "+obj.GetName()+" to follow the rules", func() error {
		status, err := await.ReadStatus(t.Context(), e.Client, obj)
		if err != nil {
			return err
		}
		return conditions.Validate(obj.GetGeneration(), status.ObservedGeneration, status.Conditions)
	})
}

// hotLoop is a pause between passes that is too short for an object at rest.
const hotLoop = 40 * time.Millisecond

// RequireQuiet checks that further passes over obj write nothing and are no hot loop. It holds the
// operator's own passes back and runs them itself. Caches may still be catching up,
// so it tries again, and fails when several quiet passes in a row never come.
func (o *Operator) RequireQuiet(t testing.TB, obj client.Object) {
	t.Helper()
	gvk, err := o.env.Client.GroupVersionKindFor(obj)
	require.NoError(t, err)
	reconciler, ok := o.reconcilers[gvk.Kind]
	require.True(t, ok, "no reconciler is registered for %s", gvk.Kind)

	quietPass := func() error {
		o.passes.Lock()
		defer o.passes.Unlock()
		before, invalid := len(o.Writes()), o.invalidWrites()
		result, err := reconciler.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
		if err == nil && result.RequeueAfter > 0 && result.RequeueAfter < hotLoop {
			err = fmt.Errorf("it asked for the next in %s", result.RequeueAfter)
		}
		// Only the API server can tell that a spec is still invalid, and its refusal changes nothing.
		if written := o.Writes()[before:]; len(written) > o.invalidWrites()-invalid || err != nil {
			return errors.Join(fmt.Errorf("a pass wrote %v", written), err)
		}
		return nil
	}
	// The passes are close together, so that they fit between two changes of an object that goes on retrying.
	const passesInARow, gap = 3, 10 * time.Millisecond
	await.Until(t, "passes over "+obj.GetName()+" to write nothing", func() error {
		for range passesInARow {
			time.Sleep(gap)
			if err := quietPass(); err != nil {
				return err
			}
		}
		return nil
	})
}

// RequireSecretsKept checks that no marker is in the operator's log, or in a namespace's Events,
// ConfigMaps, pods or the given objects.
func (o *Operator) RequireSecretsKept(t testing.TB, namespace string, markers []string, objects ...client.Object) {
	t.Helper()
	texts := map[string]string{"the log": o.Log()}
	add := func(place string, obj runtime.Object) {
		text, err := json.Marshal(obj)
		require.NoError(t, err)
		texts[place] = string(text)
	}
	for _, list := range []client.ObjectList{&corev1.EventList{}, &corev1.ConfigMapList{}, &corev1.PodList{}} {
		require.NoError(t, o.env.Client.List(t.Context(), list, client.InNamespace(namespace)))
		add(fmt.Sprintf("%T", list), list)
	}
	for _, obj := range objects {
		require.NoError(t, await.Reread(t.Context(), o.env.Client, obj))
		add(fmt.Sprintf("%T %s", obj, obj.GetName()), obj)
	}
	for place, text := range texts {
		for _, marker := range markers {
			require.False(t, strings.Contains(text, marker), "%s holds the secret %q", place, marker)
		}
	}
}
