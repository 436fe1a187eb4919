package app

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/bundle"
	"quintet.dev/nodetask-operator/internal/sshtest"
	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/fault"
)

func TestMachinesAreAddedAndReadyIsFinal(t *testing.T) {
	w := begin(t)
	first, second := w.machine(), w.machine(func(s *sshtest.State) { s.KeyboardInteractive, s.User, s.Password = true, "admin", "second marker" })
	w.create(&corev1.Secret{ObjectMeta: w.meta("second"), StringData: map[string]string{"passwd": "second marker"}})
	nt := w.addTask(first, second, first)
	nt.Spec.Logins = []v1beta1.Login{{Machines: []v1beta1.Address{v1beta1.Address(second.Address)}, SSHCredential: "second", SSHUser: "admin"}}
	nt.Annotations = map[string]string{"team": "edge"}
	nt.Spec.NodeLabels = map[string]v1beta1.LabelValue{"node-role.kubernetes.io/edge": ""}
	nt.Spec.NodeTaints = []v1beta1.Taint{{Key: "edge", Effect: corev1.TaintEffectNoSchedule}}
	w.finish(w.submit(nt))

	run := nt.Labels[v1beta1.LabelRun]
	assert.Regexp(t, "^"+nt.Name+"-[a-z0-9]{6}$", run)
	assert.Subset(t, nt.Annotations, map[string]string{"team": "edge", v1beta1.AnnotationJob: run, v1beta1.AnnotationConfigMap: run})
	assert.Equal(t, "2/2", nt.Status.Progress)
	require.Len(t, nt.Spec.NodeNamesOverride, 2)
	for name := range nt.Spec.NodeNamesOverride {
		assert.Regexp(t, "^"+w.name+"-[a-z0-9]{6}$", name)
		assert.Equal(t, map[string]string{v1beta1.LabelRun: run, "node-role.kubernetes.io/edge": ""}, w.node(name).Labels)
		assert.Contains(t, w.node(name).Spec.Taints, corev1.Taint{Key: "edge", Effect: corev1.TaintEffectNoSchedule})
	}
	w.requireSecretsKept(nt, first, second)
	await.Until(t, "an Event on the task", func() error {
		var events corev1.EventList
		require.NoError(t, env.Client.List(t.Context(), &events, client.MatchingFields{"involvedObject.name": nt.Name, "reason": "Joined"}))
		return await.Equal(true, len(events.Items) > 0)
	})

	w.op.Stop()
	require.NoError(t, env.Client.Delete(t.Context(), w.node(statusOf(nt, first).Name)))
	w.op = env.Start(t, w.run())
	await.Object(t, env.Client, nt, func() error { return await.Equal(1, nt.Status.ReadyNodes) })
	w.finish(nt)
	assert.Equal(t, counts{0, 1}, countsOf(first))
}

func TestTheAddFormLooksBeforeItActs(t *testing.T) {
	w := begin(t)
	ours, node := w.member("ours")
	renamed, _ := w.member("other-name")
	foreign := w.machine(func(s *sshtest.State) { s.CA, s.NodeName = sshtest.Certificate("another CA"), w.name+"-foreign" })
	nt := w.addTask(ours, renamed, foreign)
	nt.Spec.NodeTaints = []v1beta1.Taint{{Key: "edge", Effect: corev1.TaintEffectNoSchedule}}
	nt.Spec.NodeNamesOverride = map[string]v1beta1.Address{
		node.Name: v1beta1.Address(ours.Address), w.name + "-wanted": v1beta1.Address(renamed.Address), w.name + "-foreign": v1beta1.Address(foreign.Address),
	}
	w.awaitProgress(w.submit(nt), "1/3")
	assert.Contains(t, w.awaitReason(nt, renamed, v1beta1.ReasonAlreadyJoined), "other-name")
	assert.Contains(t, w.awaitReason(nt, foreign, v1beta1.ReasonAlreadyJoined), "another cluster")
	assert.Equal(t, nt.Status.RunID, w.node(node.Name).Labels[v1beta1.LabelRun])
	assert.Contains(t, w.node(node.Name).Spec.Taints, corev1.Taint{Key: "edge", Effect: corev1.TaintEffectNoSchedule})
	w.op.RequireSettled(t, nt)
	for _, m := range []*sshtest.Machine{ours, renamed, foreign} {
		assert.Equal(t, counts{}, countsOf(m))
	}

	foreign.Change(func(s *sshtest.State) { s.CA = nil })
	w.awaitProgress(nt, "2/3")
}

func TestABadLoginWaitsForNewInput(t *testing.T) {
	w := begin(t)
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("phrase marker"))
	require.NoError(t, err)
	m := w.machine(func(s *sshtest.State) {
		s.User, s.Password, s.SudoPassword = "admin", "another", "sudo marker"
		s.AuthorizedKey, _ = ssh.NewPublicKey(public)
	})
	nt := w.addTask(m)
	nt.Spec.SSHUser = "admin"
	w.awaitReason(w.submit(nt), m, v1beta1.ReasonLoginRefused)
	w.restartWorker()
	w.op.RequireSettled(t, nt)
	assert.Equal(t, 1, m.State().CredentialsSeen)

	await.Edit(t, env.Client, nt, func() { nt.Annotations[v1beta1.AnnotationRetry] = "1" })
	await.Until(t, "one more login", func() error { return await.Equal(2, m.State().CredentialsSeen) })

	set := func(key, value string) {
		await.Edit(t, env.Client, w.secret, func() { w.secret.Data[key] = []byte(value) })
	}
	set("sshkey", strings.ReplaceAll(string(pem.EncodeToMemory(block)), "\n", "\r\n"))
	assert.Contains(t, await.Reason(t, env.Client, nt, v1beta1.ReasonCredentialInvalid), "passphrase")
	set("passphrase", "phrase marker\n")
	w.awaitReason(nt, m, v1beta1.ReasonSudoRefused)
	set("sudoPasswd", "sudo marker\n")
	w.finish(nt)
	w.requireSecretsKept(nt, m)
}

func TestAWrongSudoPasswordIsTriedOnceForEachRetry(t *testing.T) {
	w := begin(t)
	m := w.machine(func(s *sshtest.State) { s.User, s.SudoPassword = "admin", "another" })
	nt := w.addTask(m)
	nt.Spec.SSHUser = "admin"
	assert.Contains(t, w.awaitReason(w.submit(nt), m, v1beta1.ReasonSudoRefused), v1beta1.AnnotationRetry)
	w.restartWorker()
	w.op.RequireSettled(t, nt)
	assert.Equal(t, 1, m.State().SudoFailures, "more would lock the account")

	retry := func(value string) {
		await.Edit(t, env.Client, nt, func() { nt.Annotations[v1beta1.AnnotationRetry] = value })
	}
	retry("1")
	await.Until(t, "one more try", func() error { return await.Equal(2, m.State().SudoFailures) })
	m.Change(func(s *sshtest.State) { s.SudoPassword = "" })
	retry("2")
	w.finish(nt)
	assert.Equal(t, 2, m.State().SudoFailures)
	w.requireSecretsKept(nt, m)
}

func TestATaskSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.signTokens()
	w.op = env.Start(t, w.run())
	nt := w.addTask(w.machine())
	nt.Spec.SSHCredential, nt.Spec.ProxyNode = "later", w.name+"-later"
	assert.Contains(t, await.Reason(t, env.Client, w.submit(nt), v1beta1.ReasonCredentialMissing), w.name+"/later")
	secret := &corev1.Secret{ObjectMeta: w.meta("later")}
	w.create(secret)
	await.Reason(t, env.Client, nt, v1beta1.ReasonCredentialInvalid)
	await.Edit(t, env.Client, secret, func() { secret.Data = w.secret.Data })
	await.Reason(t, env.Client, nt, v1beta1.ReasonProxyNodeMissing)
	proxy := nodeAt(nt.Spec.ProxyNode, w.address(), "later")
	proxy.Status.Conditions[0].Status = corev1.ConditionFalse
	w.create(proxy)
	await.Reason(t, env.Client, nt, v1beta1.ReasonProxyNodeNotReady)
	w.op.RequireSettled(t, nt)
	w.requireNothingLeft(nt)

	stranger := &corev1.Secret{ObjectMeta: w.meta(nt.Status.RunID)}
	w.create(stranger)
	w.setReady(proxy, corev1.ConditionTrue)
	await.Reason(t, env.Client, nt, conditions.ReasonConflict)
	require.NoError(t, env.Client.Delete(t.Context(), stranger))

	await.Reason(t, env.Client, nt, v1beta1.ReasonWorkerNotRunning)
	job := &batchv1.Job{ObjectMeta: w.meta(nt.Status.RunID)}
	await.Object(t, env.Client, job, nil)
	assert.Equal(t, proxy.Name, job.Spec.Template.Spec.NodeName)
	assert.Equal(t, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}, job.Spec.Template.Spec.Tolerations)
	w.runJobs()
	w.finish(nt)
}

func TestTheWorkerReachesOnlyItsOwnTaskAndStopsWithIt(t *testing.T) {
	w := begin(t)
	done, waiting := w.machine(), w.poweredOff()
	nt := w.submit(w.addTask(done, waiting))
	w.awaitProgress(nt, "1/2")

	config := rest.CopyConfig(env.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + w.name + ":" + nt.Status.RunID
	api, ctx := corev1client.NewForConfigOrDie(config), t.Context()
	denied := func(_ any, err error) { assert.True(t, apierrors.IsForbidden(err), "%v", err) }
	denied(api.Secrets(w.name).List(ctx, metav1.ListOptions{}))
	denied(api.Secrets(w.name).Get(ctx, w.secret.Name, metav1.GetOptions{}))
	denied(api.ConfigMaps(w.name).Get(ctx, "nodetask-known-hosts", metav1.GetOptions{}))
	denied(api.Nodes().List(ctx, metav1.ListOptions{}))

	await.Edit(t, env.Client, nt, func() { nt.Annotations[conditions.PausedAnnotation] = "true" })
	await.Reason(t, env.Client, nt, conditions.ReasonPaused)
	assert.Empty(t, w.tokens(nt))
	await.Gone(t, env.Client, &corev1.Secret{ObjectMeta: w.meta(nt.Status.RunID)})
	w.op.RequireSettled(t, nt)
	await.Edit(t, env.Client, nt, func() { delete(nt.Annotations, conditions.PausedAnnotation) })
	await.Reason(t, env.Client, nt, v1beta1.ReasonUnreachable)

	require.NoError(t, env.Client.Delete(ctx, nt))
	await.Gone(t, env.Client, nt.DeepCopy())
	w.requireNothingLeft(nt)
	w.node(statusOf(nt, done).Name)
}

func (w *world) writeBundle(version string, damaged bundle.Part) {
	dir := filepath.Join(w.bundleRoot, "arm64")
	require.NoError(w.t, os.MkdirAll(dir, 0o755))
	contents := bundle.Bundle{KubernetesVersion: version, SHA256: map[bundle.Part]string{}}
	for _, part := range bundle.Parts {
		data := []byte(part)
		if contents.SHA256[part] = fmt.Sprintf("%x", sha256.Sum256(data)); part == damaged {
			data[0]++
		}
		require.NoError(w.t, os.WriteFile(filepath.Join(dir, string(part)+".tar.gz"), data, 0o644))
	}
	text, err := json.Marshal(contents)
	require.NoError(w.t, err)
	require.NoError(w.t, os.WriteFile(filepath.Join(dir, "bundle.json"), text, 0o644))
}

func TestOnlyWhatIsMissingIsInstalled(t *testing.T) {
	w := begin(t)
	m := w.machine(func(s *sshtest.State) { s.Architecture, s.Lacks = "aarch64", []string{"kubelet", "cni"} })
	nt := w.submit(w.addTask(m))
	assert.Contains(t, w.awaitReason(nt, m, v1beta1.ReasonBundleUnusable), "lacks kubelet, and no bundle for arm64")
	w.writeBundle("v1.99.0", bundle.Kubelet)
	assert.Contains(t, w.awaitReason(nt, m, v1beta1.ReasonVersionSkew), "v1.99.0")
	w.writeBundle(kubernetesVersion, bundle.Kubelet)
	assert.Contains(t, w.awaitReason(nt, m, v1beta1.ReasonInstallFailed), "checksum")
	w.writeBundle(kubernetesVersion, "")
	w.finish(nt)
	assert.Equal(t, []string{"cni", "kubelet"}, m.State().Uploaded)
}

func TestDeadMachinesTakeNoSlot(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.pace.Handshake = time.Hour
	w.start()
	var machines []*sshtest.Machine
	for range 3 {
		machines = append(machines, w.machine(func(s *sshtest.State) { s.Mute = true }))
	}
	var joining atomic.Int32
	gate := make(chan struct{})
	for range 5 {
		machines = append(machines, w.machine(func(s *sshtest.State) {
			s.Around = func(script string, run func()) error {
				if script == "join" {
					assert.LessOrEqual(t, joining.Add(1), int32(2))
					defer joining.Add(-1)
					<-gate
				}
				run()
				return nil
			}
		}))
	}
	nt := w.addTask(machines...)
	nt.Spec.Parallelism = 2
	w.submit(nt)
	await.Object(t, env.Client, nt, func() error {
		steps := map[v1beta1.Step]int{}
		for _, status := range nt.Status.Machines {
			steps[status.Step]++
		}
		return await.Equal(map[v1beta1.Step]int{v1beta1.StepConnecting: 3, v1beta1.StepJoining: 2, v1beta1.StepQueued: 3}, steps)
	})
	close(gate)
	w.awaitProgress(nt, "5/8")
	w.op.RequireSettled(t, nt)
}

// TestChaosAFullTask fills a task to its limit with the longest names. Under make chaos
// its machines join; otherwise they are all down, which makes the largest status.
func TestChaosAFullTask(t *testing.T) {
	w := newWorld(t)
	w.pace.FirstRetry, w.pace.LastRetry, w.pace.Recheck, w.pace.Report = time.Hour, time.Hour, time.Hour, time.Second
	w.start()
	var machines []*sshtest.Machine
	for range 1000 {
		machines = append(machines, w.poweredOff())
	}
	nt := w.addTask(machines...)
	nt.Spec.NodeNamePrefix, nt.Spec.Parallelism = (w.name + strings.Repeat("x", 56))[:56], 50
	w.submit(nt)
	await.Until(t, "an error for each machine", func() error {
		ready, _ := await.CurrentReady(t.Context(), env.Client, nt)
		return await.Equal(true, strings.HasPrefix(ready.Message, "0/1000 done, 1000 held up"))
	})
	w.op.RequireSettled(t, nt)
	if !fault.Thorough() {
		return
	}
	for _, m := range machines {
		w.powerOn(m)
	}
	await.Edit(t, env.Client, nt, func() { nt.Annotations[v1beta1.AnnotationRetry] = "now" })
	await.Within(t, 10*time.Minute, "every machine to join", func() error { return await.IsReady(t.Context(), env.Client, nt) })
	w.finish(nt)
	for name := range nt.Spec.NodeNamesOverride {
		require.NoError(t, env.Client.Delete(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
}
