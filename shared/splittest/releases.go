package splittest

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"quintet.dev/shared/manifest"
)

// release is a rendered chart.
type release struct {
	watched string
	objects []*unstructured.Unstructured
}

// RequireReleasesApart renders pairs of releases that watch different namespaces, of which only the first has the CRDs.
// They must share no object, and neither may select the other's pods or intercept its namespace. root is the checkout.
func RequireReleasesApart(t *testing.T, root, chart string) {
	t.Helper()
	helm, err := exec.LookPath(filepath.Join(root, ".cache", "bin", "helm"))
	if err != nil {
		t.Skip("Helm is missing: run `make tools`")
	}
	render := func(name, namespace, watched string, crds bool) release {
		cmd := exec.CommandContext(t.Context(), helm, "template", name, filepath.Join(root, "deploy", "charts", chart), "--namespace", namespace, "--values", "-")
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{watchNamespaces: [%s], crds: {install: %t}, podDisruptionBudget: {enabled: true},
  networkPolicy: {enabled: true}, metrics: {serviceMonitor: {enabled: true}, alerts: {enabled: true}}}`, watched, crds))
		text, err := cmd.Output()
		require.NoError(t, err)
		objects, err := manifest.Parse(text)
		require.NoError(t, err)
		return release{watched, objects}
	}
	first := render("one", "operators", "team-a", true)
	for _, second := range []release{render("two", "operators", "team-b", false), render("one", "others", "team-b", false)} {
		for _, id := range second.identities() {
			assert.NotContains(t, first.identities(), id)
		}
		first.keepsOff(t, second)
		second.keepsOff(t, first)
	}
}

func (r release) identities() (ids []string) {
	for _, obj := range r.objects {
		ids = append(ids, obj.GetKind()+" "+obj.GetNamespace()+"/"+obj.GetName())
	}
	return ids
}

func ofKind[T any](t *testing.T, r release, kind string) (typed []T) {
	for _, obj := range r.objects {
		if obj.GetKind() == kind {
			var one T
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &one))
			typed = append(typed, one)
		}
	}
	return typed
}

func (r release) keepsOff(t *testing.T, other release) {
	selects := func(selector *metav1.LabelSelector, set labels.Set) bool {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		require.NoError(t, err)
		return parsed.Matches(set)
	}
	ours, theirs := ofKind[appsv1.Deployment](t, r, "Deployment")[0], ofKind[appsv1.Deployment](t, other, "Deployment")[0]
	assert.Contains(t, ours.Spec.Template.Spec.Containers[0].Args, "--watch-namespaces="+r.watched)
	if ours.Namespace == theirs.Namespace {
		assert.False(t, selects(ours.Spec.Selector, theirs.Spec.Template.Labels))
		for _, service := range ofKind[corev1.Service](t, r, "Service") {
			assert.False(t, selects(&metav1.LabelSelector{MatchLabels: service.Spec.Selector}, theirs.Spec.Template.Labels), service.Name)
		}
	}
	for _, configuration := range ofKind[registrationv1.MutatingWebhookConfiguration](t, r, "MutatingWebhookConfiguration") {
		for _, webhook := range configuration.Webhooks {
			assert.True(t, selects(webhook.NamespaceSelector, labels.Set{corev1.LabelMetadataName: r.watched}))
			assert.False(t, selects(webhook.NamespaceSelector, labels.Set{corev1.LabelMetadataName: other.watched}))
		}
	}
	for _, obj := range r.objects {
		assert.NotEqual(t, other.watched, obj.GetNamespace(), obj.GetName())
	}
}
