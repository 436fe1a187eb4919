//go:build e2e

// Package yunikorn tests yunikorn-crds on kind: always with a stand-in for YuniKorn's REST API,
// and with a real YuniKorn when YUNIKORN_IMAGE or YUNIKORN_BIN names one.
package yunikorn

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/yunikornlab"
	"quintet.dev/shared/await"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
)

var (
	memberImage string
	suite       = labtest.Suite{Operator: yunikornlab.Operator, Install: func(ctx context.Context, l *lab.Lab) (err error) {
		if memberImage, err = yunikornlab.MemberImage(ctx, l); err != nil {
			return err
		}
		return yunikornlab.Install(ctx, l)
	}}
)

// begin starts a test with a scheduler of its own.
func begin(t *testing.T, start func(context.Context, *lab.Lab) error) (namespace string) {
	t.Helper()
	namespace = suite.Begin(t)
	t.Cleanup(func() { require.NoError(t, yunikornlab.Remove(context.Background(), suite.Lab)) })
	require.NoError(t, start(t.Context(), suite.Lab))
	return namespace
}

func size(memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse(memory)}
}

// declare creates an Application with one group of three pods of 32Mi.
func declare(t *testing.T, namespace, name, queue string, policy v1alpha1.PolicyType, timeout string) *v1alpha1.Application {
	t.Helper()
	app := &v1alpha1.Application{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: v1alpha1.ApplicationSpec{
		Queue: queue, SchedulingPolicy: v1alpha1.SchedulingPolicy{Type: policy, Parameters: map[string]string{"timeout": timeout}},
		TaskGroups: []v1alpha1.TaskGroup{{Name: "worker", MinMember: 3, MinResource: size("32Mi")}},
	}}
	require.NoError(t, suite.Client.Create(t.Context(), app))
	return app
}

func memberSpec(seconds string) corev1.PodSpec {
	return corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(0)), AutomountServiceAccountToken: new(false),
		Containers: []corev1.Container{{Name: "work", Image: memberImage, Command: []string{"sleep", seconds}, Resources: corev1.ResourceRequirements{Requests: size("32Mi")}}},
	}
}

func member(app *v1alpha1.Application, seconds string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, GenerateName: app.Name + "-", Labels: map[string]string{v1alpha1.ApplicationLabel: app.Name}},
		Spec:       memberSpec(seconds),
	}
}

// create waits for the namespace's ServiceAccount, without which pods are refused.
func create(t *testing.T, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	await.Object(t, suite.Client, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: "default"}}, nil)
	require.NoError(t, suite.Client.Create(t.Context(), pod))
	return pod
}

func awaitState(t *testing.T, app *v1alpha1.Application, state v1alpha1.State) {
	t.Helper()
	require.NoError(t, yunikornlab.AwaitState(t.Context(), suite.Lab, app, state))
	t.Logf("%s is %s: %s", app.Name, state, app.Status.Message)
}

func awaitMessage(t *testing.T, app *v1alpha1.Application, part string) {
	t.Helper()
	await.Within(t, labtest.Patience, app.Name+" to say "+part, func() error {
		if err := await.Reread(t.Context(), suite.Client, app); err != nil || strings.Contains(app.Status.Message, part) {
			return err
		}
		return fmt.Errorf("it is %s: %s", app.Status.AppStatus, app.Status.Message)
	})
	t.Logf("%s is %s: %s", app.Name, app.Status.AppStatus, app.Status.Message)
}

func reason(app *v1alpha1.Application, conditionType string) string {
	if condition := meta.FindStatusCondition(app.Status.Conditions, conditionType); condition != nil {
		return condition.Reason
	}
	return ""
}
