//go:build e2e

// Package nodetask tests nodetask-operator on kind, with real sshd and kubeadm.
package nodetask

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/nodetasklab"
	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/shared/await"
)

var suite = labtest.Suite{Operator: nodetasklab.Operator, Install: nodetasklab.Install}

func newCredential(t *testing.T, name string, kind nodetasklab.Kind) nodetasklab.Credential {
	t.Helper()
	credential, err := nodetasklab.NewCredential(t.Context(), suite.Lab, name, kind)
	require.NoError(t, err)
	labtest.AtEnd(t, func(ctx context.Context) error { return suite.Client.Delete(ctx, credential.Secret) })
	return credential
}

func startMachine(t *testing.T, name string, kind nodetasklab.Kind, credential nodetasklab.Credential) *nodetasklab.Machine {
	t.Helper()
	m, err := nodetasklab.StartMachine(t.Context(), suite.Lab, name, kind, credential)
	labtest.AtEnd(t, m.Remove)
	require.NoError(t, err)
	return m
}

// submit deletes the task when owner ends.
func submit(owner *testing.T, task *v1beta1.NodeTask) error {
	name := task.Name
	labtest.AtEnd(owner, func(ctx context.Context) error { return nodetasklab.DeleteTask(ctx, suite.Lab, name) })
	return suite.Client.Create(owner.Context(), task)
}

func shell(t *testing.T, m *nodetasklab.Machine, script string) string {
	t.Helper()
	output, err := m.Shell(t.Context(), script)
	require.NoError(t, err)
	return output
}

func awaitShell(t *testing.T, m *nodetasklab.Machine, script string) {
	t.Helper()
	await.Within(t, nodetasklab.Patience, script, func() error {
		_, err := m.Shell(t.Context(), script)
		return err
	})
}

func awaitNode(t *testing.T, task *v1beta1.NodeTask, m *nodetasklab.Machine) *corev1.Node {
	t.Helper()
	name, err := nodetasklab.AwaitNode(t.Context(), suite.Lab, task, m)
	require.NoError(t, err)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	require.NoError(t, await.Reread(t.Context(), suite.Client, node))
	assert.Equal(t, task.Status.RunID, node.Labels[v1beta1.LabelRun])
	assert.Contains(t, node.Spec.Taints, nodetasklab.Taint)
	return node
}

func awaitReason(t *testing.T, task *v1beta1.NodeTask, m *nodetasklab.Machine, reason string) (lastError string) {
	t.Helper()
	await.Within(t, labtest.Patience, reason, func() error {
		if err := await.Reread(t.Context(), suite.Client, task); err != nil || nodetasklab.StatusOf(task, m).Reason == reason {
			return err
		}
		return fmt.Errorf("the status is %+v", task.Status)
	})
	return nodetasklab.StatusOf(task, m).LastError
}

func runPod(t *testing.T, namespace string, node *corev1.Node) *corev1.Pod {
	t.Helper()
	toolbox, err := suite.Bases.Toolbox(t.Context())
	require.NoError(t, err)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "guest-"}, Spec: corev1.PodSpec{
		NodeSelector: map[string]string{corev1.LabelHostname: node.Name}, Tolerations: []corev1.Toleration{nodetasklab.Toleration},
		Containers: []corev1.Container{{Name: "guest", Image: toolbox, Command: []string{"catatonit", "-P"}}},
	}}
	await.Until(t, "the namespace to take pods", func() error { return suite.Client.Create(t.Context(), pod) })
	await.Within(t, labtest.Patience, "a pod to run on "+node.Name, func() error {
		if err := await.Reread(t.Context(), suite.Client, pod); err != nil || pod.Status.Phase == corev1.PodRunning {
			return err
		}
		return fmt.Errorf("its status is %+v", pod.Status)
	})
	return pod
}

// requireNoToken looks in the cluster, and where a join keeps one on the machines.
func requireNoToken(t *testing.T, task *v1beta1.NodeTask, machines ...*nodetasklab.Machine) {
	t.Helper()
	var secrets corev1.SecretList
	require.NoError(t, suite.Client.List(t.Context(), &secrets, client.MatchingLabels{v1beta1.LabelHelper: task.Status.RunID}))
	assert.Empty(t, secrets.Items)
	for _, m := range machines {
		awaitShell(t, m, "test ! -e /run/quintet-join -a ! -e /etc/kubernetes/bootstrap-kubelet.conf")
		found := shell(t, m, `grep -rlE '\b[a-z0-9]{6}\.[a-z0-9]{16}\b' /etc/kubernetes /var/lib/quintet /var/lib/kubelet/*.* /root /home /tmp || true`)
		assert.Empty(t, strings.Fields(found))
	}
}
