package app

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/manifest"
	"quintet.dev/shared/testenv"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
)

func glob(t *testing.T, elem ...string) []string {
	files, err := filepath.Glob(filepath.Join(elem...))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	return files
}

// apply creates a file's objects, of which the first is an Application, and waits until that is Ready.
func (w *world) apply(file string) *v1alpha1.Application {
	objects, err := manifest.Read(file)
	require.NoError(w, err)
	require.NoError(w, manifest.Create(w.Context(), env.Client, w.namespace, objects...))
	app := &v1alpha1.Application{ObjectMeta: w.meta(objects[0].GetName())}
	await.Ready(w, env.Client, app)
	w.operator.RequireSettled(w, app)
	return app
}

func TestExamples(t *testing.T) {
	w := begin(t)
	for _, file := range glob(t, "..", "..", "examples", "*.yaml") {
		w.awaitCondition(w.apply(file), v1alpha1.SpecApplied, v1alpha1.ReasonApplied)
	}
}

func TestTheManualsApplicationIsTheExamples(t *testing.T) {
	shown, err := manifest.Parse([]byte(testenv.ManualYAML(t, "yunikorn.md")))
	require.NoError(t, err)
	example, err := manifest.Read("../../examples/gang.yaml")
	require.NoError(t, err)
	assert.Equal(t, example[:1], shown)
}

func TestReferenceManifests(t *testing.T) {
	dir := testenv.CompatDir(t, "yunikorn")
	w := begin(t)
	for _, file := range glob(t, dir, "invalid", "*.yaml") {
		objects, err := manifest.Read(file)
		require.NoError(t, err)
		// The refusal must be for the field that the file is about, and one of them has a bad name as well.
		objects[0].SetName("invalid")
		err = manifest.Create(t.Context(), env.Client, w.namespace, objects...)
		assert.True(t, apierrors.IsInvalid(err), "%s: %v", file, err)
	}
	one := w.apply(filepath.Join(dir, "e2e-one-group.yaml"))
	assert.Equal(t, "gangSchedulingStyle=Hard", one.Status.Definition.Policy)
	require.NoError(t, env.Client.Delete(t.Context(), one))

	two := w.apply(filepath.Join(dir, "sample-two-groups.yaml"))
	assert.Equal(t, "gangSchedulingStyle=Hard placeholderTimeoutInSeconds=60", two.Status.Definition.Policy)
	assert.Len(t, two.Status.TaskGroups, 2)
	assert.Contains(t, w.awaitCondition(two, v1alpha1.SpecApplied, v1alpha1.ReasonNoEffect), "retrySecond")
}

func TestAnUnreadableAmountStallsOnlyItsOwnApplication(t *testing.T) {
	w := begin(t)
	for i, amount := range []string{`"1e1.5"`, `"1e999999999"`, `"9223372036854775807"`, `-1`} {
		objects, err := manifest.Parse(fmt.Appendf(nil, `{"apiVersion": "yunikorn.apache.org/v1alpha1", "kind": "Application", "metadata": {"name": "bad%d"},
			"spec": {"taskGroups": [{"name": "w", "minMember": 2, "minResource": {"memory": %s}}]}}`, i, amount))
		require.NoError(t, err)
		require.NoError(t, manifest.Create(t.Context(), env.Client, w.namespace, objects...))
		bad := &v1alpha1.Application{ObjectMeta: w.meta(objects[0].GetName())}
		assert.Contains(t, await.Reason(t, env.Client, bad, conditions.ReasonInvalidSpec), "spec.taskGroups[0].minResource[memory]")
		w.operator.RequireSettled(t, bad)
	}
	w.operator.RequireSettled(t, w.declare(w.application("good")))
}
