//go:build e2e

package nodetask

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/e2e/internal/nodetasklab"
	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/shared/await"
)

// watchKubeadm puts a script in front of kubeadm. It logs each reset and join, and holds a join while /run/hold exists.
const watchKubeadm = `cat >/usr/local/sbin/kubeadm <<'EOF'
#!/bin/sh
case "$1 $2" in
"join phase") ;;
reset*) echo reset >>/var/log/kubeadm-calls ;;
join*) echo join >>/var/log/kubeadm-calls; while [ -e /run/hold ]; do sleep 0.2; done ;;
esac
exec /usr/local/bin/kubeadm "$@"
EOF
chmod 755 /usr/local/sbin/kubeadm
: >/var/log/kubeadm-calls`

// rig is one machine that goes through several tasks.
type rig struct {
	namespace  string
	credential nodetasklab.Credential
	machine    *nodetasklab.Machine
}

// takeCalls returns kubeadm's resets and joins since the last call.
func (r rig) takeCalls(t *testing.T) []string {
	return strings.Fields(shell(t, r.machine, "cat /var/log/kubeadm-calls; : >/var/log/kubeadm-calls"))
}

func (r rig) reinstallTask(suffix, nodeName string) *v1beta1.NodeTask {
	task := nodetasklab.NewTask(r.namespace+suffix, r.credential)
	task.Spec.NodeNamesOverride = map[string]v1beta1.Address{nodeName: v1beta1.Address(r.machine.Address)}
	return task
}

func (r rig) finish(t *testing.T, task *v1beta1.NodeTask) *corev1.Node {
	t.Helper()
	node := awaitNode(t, task, r.machine)
	await.Ready(t, suite.Client, task)
	requireNoToken(t, task, r.machine)
	return node
}

// killInMidJoin kills the operator and the Job while kubeadm join runs, and lets that go on once a new worker has logged in.
func (r rig) killInMidJoin(t *testing.T, task *v1beta1.NodeTask) {
	t.Helper()
	ctx := t.Context()
	shell(t, r.machine, "touch /run/hold")
	require.NoError(t, submit(t, task))
	awaitShell(t, r.machine, "grep -q join /var/log/kubeadm-calls")
	require.NoError(t, await.Reread(ctx, suite.Client, task))
	attempts := nodetasklab.StatusOf(task, r.machine).Attempts
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: nodetasklab.CredentialNamespace, Name: task.Annotations[v1beta1.AnnotationJob]}}
	require.NoError(t, errors.Join(
		suite.Client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(nodetasklab.Operator), client.GracePeriodSeconds(0)),
		suite.Client.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground)),
		suite.Client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(job.Namespace), client.MatchingLabels{v1beta1.LabelHelper: job.Name}, client.GracePeriodSeconds(0)),
	))
	await.Within(t, nodetasklab.Patience, "a new worker to log in", func() error {
		err := await.Reread(ctx, suite.Client, task)
		status := nodetasklab.StatusOf(task, r.machine)
		return errors.Join(err, await.Equal(v1beta1.StepChecking, status.Step), await.Equal(true, status.Attempts > attempts))
	})
	shell(t, r.machine, "rm /run/hold")
}

func TestOneMachineThroughCrashesAndReinstalls(t *testing.T) {
	r := rig{namespace: suite.Begin(t)}
	r.credential = newCredential(t, r.namespace, nodetasklab.Prepared)
	r.machine = startMachine(t, r.namespace, nodetasklab.Prepared, r.credential)
	shell(t, r.machine, watchKubeadm)
	var node *corev1.Node
	step := func(name string, run func(*testing.T)) {
		if !t.Run(name, run) {
			t.FailNow()
		}
	}

	step("a failed preflight check is reported, and the join follows once it is mended", func(t *testing.T) {
		shell(t, r.machine, "mkdir -p /etc/kubernetes/pki; touch /etc/kubernetes/pki/ca.crt")
		task := nodetasklab.NewTask(r.namespace, r.credential, r.machine)
		require.NoError(t, submit(t, task))
		assert.Contains(t, awaitReason(t, task, r.machine, v1beta1.ReasonJoinFailed), "ca.crt already exists")
		shell(t, r.machine, "rm /etc/kubernetes/pki/ca.crt")
		node = r.finish(t, task)
		assert.Equal(t, []string{"join"}, r.takeCalls(t))
	})

	step("the add form refuses a machine that has another name", func(t *testing.T) {
		task := nodetasklab.NewTask(r.namespace+"-again", r.credential, r.machine)
		require.NoError(t, submit(t, task))
		assert.Contains(t, awaitReason(t, task, r.machine, v1beta1.ReasonAlreadyJoined), node.Name)
		assert.Empty(t, r.takeCalls(t))
	})

	step("a reinstall that is killed in mid-join resets and joins once", func(t *testing.T) {
		old, guest := node, runPod(t, r.namespace, node)
		task := r.reinstallTask("-killed", old.Name)
		r.killInMidJoin(t, task)
		node = r.finish(t, task)
		assert.Equal(t, []string{"reset", "join"}, r.takeCalls(t))
		assert.NotEqual(t, old.UID, node.UID)
		assert.NoError(t, await.Absent(t.Context(), suite.Client, guest))
		runPod(t, r.namespace, node)
	})

	step("a changed host key gets no credential until it is accepted", func(t *testing.T) {
		const fingerprint = "ssh-keygen -l -f /etc/ssh/ssh_host_ed25519_key.pub | cut -d' ' -f2"
		const logins = "journalctl --sync; journalctl --output cat | grep -cE '^(Accepted|Failed) |authenticating user' || true"
		oldKey := shell(t, r.machine, fingerprint)
		require.NoError(t, r.machine.ChangeHostKeys(t.Context()))
		newKey, loginsBefore := shell(t, r.machine, fingerprint), shell(t, r.machine, logins)
		require.NotEqual(t, "0", loginsBefore)

		old, task := node, r.reinstallTask("-rekeyed", r.namespace+"-renamed")
		controlPlane, err := nodetasklab.ContainerAddress(t.Context(), lab.ControlPlane)
		require.NoError(t, err)
		task.Spec.APIServerEndpoint = controlPlane + ":6443"
		require.NoError(t, submit(t, task))
		message := awaitReason(t, task, r.machine, v1beta1.ReasonHostKeyChanged)
		assert.Contains(t, message, oldKey)
		assert.Contains(t, message, newKey)
		assert.Equal(t, loginsBefore, shell(t, r.machine, logins))

		await.Edit(t, suite.Client, task, func() { task.Spec.HostKeys = map[string]v1beta1.HostKeys{r.machine.Address: v1beta1.HostKeys(newKey)} })
		node = r.finish(t, task)
		assert.Equal(t, []string{"reset", "join"}, r.takeCalls(t))
		assert.NoError(t, await.Absent(t.Context(), suite.Client, old))
		assert.Contains(t, shell(t, r.machine, "grep server: /etc/kubernetes/kubelet.conf"), task.Spec.APIServerEndpoint)
	})
}
