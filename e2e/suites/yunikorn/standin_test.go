//go:build e2e

package yunikorn

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/yunikornlab"
	"quintet.dev/shared/await"
	"quintet.dev/shared/manifest"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
)

func TestSmokeYuniKorn(t *testing.T) {
	namespace := begin(t, yunikornlab.StartStandIn)
	application, job, err := yunikornlab.Example(suite.Lab, memberImage)
	require.NoError(t, err)

	require.NoError(t, suite.Apply(t.Context(), namespace, job))
	pods, err := yunikornlab.AwaitExamplePods(t.Context(), suite.Lab, namespace, func(pod corev1.Pod) error {
		explained := strings.Contains(pod.Annotations[v1alpha1.HeldAnnotation], "there is no Application training")
		return errors.Join(await.Equal(true, explained), await.Equal(1, len(pod.Spec.SchedulingGates)))
	})
	require.NoError(t, err)
	// Creation times are whole seconds. The run then begins before its Application every time.
	time.Sleep(time.Until(pods[0].CreationTimestamp.Add(time.Second)))

	require.NoError(t, suite.Apply(t.Context(), namespace, application))
	app := &v1alpha1.Application{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: yunikornlab.ExampleName}}
	require.NoError(t, yunikornlab.PlayScheduler(t.Context(), suite.Lab, app))
	assert.Equal(t, "root.batch", app.Status.Queue)
	await.Ready(t, suite.Client, app)

	// With the Application there, the webhook alone does it all.
	pod := member(app, "1")
	require.NoError(t, suite.Client.Create(t.Context(), pod, client.DryRunAll))
	assert.Empty(t, pod.Spec.SchedulingGates)
	assert.Equal(t, "yunikorn", pod.Spec.SchedulerName)
	assert.Equal(t, app.Status.AppID, pod.Labels["yunikorn.apache.org/app-id"])
	assert.Equal(t, "gangSchedulingStyle=Hard placeholderTimeoutInSeconds=300", pod.Annotations["yunikorn.apache.org/schedulingPolicyParameters"])
	assert.JSONEq(t, `[{"name":"worker","minMember":3,"minResource":{"cpu":"10m","memory":"32Mi"}}]`, pod.Annotations["yunikorn.apache.org/task-groups"])
}

func TestAnOutageRefusesOnlyMembers(t *testing.T) {
	app := declare(t, suite.Begin(t), "gang", "root.batch", v1alpha1.TryOnce, "60")
	create(t, member(app, "1"))
	operate := func(args ...string) {
		_, err := suite.Kubectl(context.Background(), append(args, "--namespace", yunikornlab.Operator)...)
		require.NoError(t, err)
	}
	tryMember := func() error { return suite.Client.Create(t.Context(), member(app, "1"), client.DryRunAll) }
	t.Cleanup(func() { operate("scale", "deployment", yunikornlab.Operator, "--replicas=2") })
	operate("scale", "deployment", yunikornlab.Operator, "--replicas=0")
	operate("wait", "--for=delete", "pods", "--all", "--timeout=3m")

	require.ErrorContains(t, tryMember(), "members.yunikorn.quintet.dev")
	other := member(app, "1")
	other.Labels = nil
	assert.Equal(t, corev1.DefaultSchedulerName, create(t, other).Spec.SchedulerName)

	// Both replicas start without keys, and must agree on new ones.
	operate("delete", "secret", yunikornlab.Operator+"-webhook")
	operate("scale", "deployment", yunikornlab.Operator, "--replicas=2")
	operate("rollout", "status", "deployment", yunikornlab.Operator, "--timeout=5m")
	await.Within(t, labtest.Patience, "members to be admitted again", tryMember)
}

func TestTheChartCanInstallTheCRDAlone(t *testing.T) {
	suite.Begin(t)
	text, err := suite.Helm(t.Context(), "template", suite.Path("deploy", "charts", yunikornlab.Operator), "--set", "operator.install=false")
	require.NoError(t, err)
	objects, err := manifest.Parse([]byte(text))
	require.NoError(t, err)
	require.Len(t, objects, 1)
	assert.Equal(t, "applications.yunikorn.apache.org", objects[0].GetName())
}
