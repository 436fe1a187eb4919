//go:build e2e

package nodetask

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/nodetasklab"
	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/shared/await"
)

func TestSmokeNodeTask(t *testing.T) {
	namespace := suite.Begin(t)
	key, password := newCredential(t, namespace+"-key", nodetasklab.Bare), newCredential(t, namespace+"-password", nodetasklab.Prepared)
	bare, prepared := startMachine(t, namespace+"-bare", nodetasklab.Bare, key), startMachine(t, namespace+"-prepared", nodetasklab.Prepared, password)
	silent, err := nodetasklab.StartWithoutSSH(t.Context(), suite.Lab, namespace+"-silent", nodetasklab.Bare)
	labtest.AtEnd(t, silent.Remove)
	require.NoError(t, err)
	require.Empty(t, shell(t, bare, "for program in containerd runc iptables kubelet kubeadm; do command -v $program || true; done"))
	const installed = "stat -c '%n %Y %i' /usr/local/*bin/* /etc/containerd/config.toml"
	before := shell(t, prepared, installed)

	task := nodetasklab.NewTask(namespace, key, bare, prepared, silent)
	task.Spec.Logins = []v1beta1.Login{{Machines: []v1beta1.Address{v1beta1.Address(prepared.Address)}, SSHCredential: password.Secret.Name, SSHUser: password.User}}
	task.Spec.NodeLabels = map[string]v1beta1.LabelValue{"node-role.kubernetes.io/edge": ""}
	require.NoError(t, submit(t, task))

	assert.Contains(t, awaitNode(t, task, prepared).Labels, "node-role.kubernetes.io/edge")
	assert.Equal(t, before, shell(t, prepared, installed), "a prepared machine is only joined")
	runPod(t, namespace, awaitNode(t, task, bare))

	assert.Contains(t, awaitReason(t, task, silent, v1beta1.ReasonUnreachable), "connection refused")
	assert.Equal(t, map[string]string{nodetasklab.StatusOf(task, silent).Name: silent.Address}, task.Status.NodeStatus)
	table, err := suite.Kubectl(t.Context(), "get", "nt", task.Name)
	require.NoError(t, err)
	assert.Regexp(t, `2/3 +2 +creating +Unreachable`, table)

	require.NoError(t, nodetasklab.DeleteTask(t.Context(), suite.Lab, task.Name))
	requireNoToken(t, task, bare, prepared)
	await.Until(t, "the Node to stay", func() error { return suite.NodeReady(t.Context(), nodetasklab.StatusOf(task, bare).Name) })
}
