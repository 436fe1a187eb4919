package app

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/machine"
	"quintet.dev/nodetask-operator/internal/sshtest"
	"quintet.dev/nodetask-operator/internal/task"
	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
)

// These are the ways in which similar tools have failed their users.

func (w *world) knownHosts() map[string]string {
	known := &corev1.ConfigMap{ObjectMeta: w.meta(task.KnownHosts)}
	require.NoError(w.t, await.Reread(w.t.Context(), env.Client, known))
	return known.Data
}

func fingerprint(key ssh.Signer) string { return ssh.FingerprintSHA256(key.PublicKey()) }

func TestThePinnedTypeOfHostKeyIsNegotiated(t *testing.T) {
	w := begin(t)
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	ecdsaKey, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	edKey := sshtest.NewHostKey()
	m := w.machine(func(s *sshtest.State) { s.HostKeys = []ssh.Signer{ecdsaKey, edKey} })

	for i, round := range []struct {
		pin  string
		want ssh.Signer
	}{
		{m.Address + " " + string(ssh.MarshalAuthorizedKey(edKey.PublicKey())), edKey},
		{"", edKey},
		{fingerprint(ecdsaKey), ecdsaKey},
		{"", ecdsaKey},
	} {
		nt := w.reinstallTask(w.name+"-a", m)
		if nt.Name += fmt.Sprint(i); round.pin != "" {
			nt.Spec.HostKeys = map[string]v1beta1.HostKeys{m.Address: v1beta1.HostKeys(round.pin)}
		}
		w.finish(w.submit(nt))
		assert.Equal(t, map[string]string{
			fmt.Sprintf("%s_%d", m.Address, w.port): round.want.PublicKey().Type() + " " + fingerprint(round.want),
		}, w.knownHosts())
	}
}

func TestAChangedHostKeyGetsNoCredentialUntilItIsAccepted(t *testing.T) {
	w := begin(t)
	accepted, other := w.machine(), w.machine()
	add := w.submit(w.addTask(accepted, other))
	w.finish(add)
	oldKey, newKey := accepted.State().HostKeys[0], sshtest.NewHostKey()
	for _, m := range []*sshtest.Machine{accepted, other} {
		m.Change(func(s *sshtest.State) { s.HostKeys, s.CredentialsSeen = []ssh.Signer{newKey}, 0 })
	}

	nt := w.task("reinstall")
	nt.Spec.NodeNamesOverride = add.Spec.NodeNamesOverride
	message := w.awaitReason(w.submit(nt), accepted, v1beta1.ReasonHostKeyChanged)
	w.awaitReason(nt, other, v1beta1.ReasonHostKeyChanged)
	assert.Contains(t, message, fingerprint(oldKey))
	assert.Contains(t, message, fingerprint(newKey))
	assert.True(t, meta.IsStatusConditionTrue(nt.Status.Conditions, conditions.Stalled))
	w.op.RequireSettled(t, nt)
	assert.Zero(t, accepted.State().CredentialsSeen)

	await.Edit(t, env.Client, nt, func() {
		nt.Spec.HostKeys = map[string]v1beta1.HostKeys{accepted.Address: v1beta1.HostKeys(fingerprint(newKey))}
	})
	w.awaitProgress(nt, "1/2")
	assert.Equal(t, counts{1, 2}, countsOf(accepted))
	assert.Zero(t, other.State().CredentialsSeen)
	assert.EqualValues(t, 1, statusOf(nt, other).Attempts)
	w.op.RequireSettled(t, nt)
}

// registerLater makes a machine's kubeadm succeed without a Node, and returns what registers it.
func (w *world) registerLater(m *sshtest.Machine) (register func()) {
	configs := make(chan machine.JoinConfiguration, 8)
	m.Change(func(s *sshtest.State) {
		s.Kubeadm = func(config machine.JoinConfiguration) ([]byte, error) {
			configs <- config
			return env.Config.CAData, nil
		}
	})
	return func() {
		_, err := w.kubeadm(m, <-configs)
		require.NoError(w.t, err)
	}
}

func (w *world) awaitStep(nt *v1beta1.NodeTask, m *sshtest.Machine, step v1beta1.Step) {
	w.t.Helper()
	await.Object(w.t, env.Client, nt, func() error { return await.Equal(step, statusOf(nt, m).Step) })
}

func TestAConnectionThatBreaksInMidJoinWipesNothing(t *testing.T) {
	w := begin(t)
	m, node := w.member("a")
	register := w.registerLater(m)
	reached, release := w.hold(m, "join", true)
	nt := w.submit(w.reinstallTask(node.Name, m))
	reached()
	m.Stop()
	release(io.EOF)
	w.awaitReason(nt, m, v1beta1.ReasonUnreachable)

	w.powerOn(m)
	w.awaitStep(nt, m, v1beta1.StepRegistering)
	register()
	w.finish(nt)
	assert.Equal(t, counts{1, 1}, countsOf(m))
}

func TestAFailedJoinIsReportedAsOne(t *testing.T) {
	for reason, text := range map[string]string{v1beta1.ReasonJoinFailed: "403 Forbidden", v1beta1.ReasonNodeNotRegistered: "the kubelet's last line"} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.pace.Registration = time.Second
			w.start()
			third := w.machine(func(s *sshtest.State) {
				s.Kubeadm = func(config machine.JoinConfiguration) ([]byte, error) {
					if reason == v1beta1.ReasonNodeNotRegistered {
						return env.Config.CAData, nil
					}
					return nil, errors.New(strings.Repeat("noise\n", 100_000) + config.Discovery.TLSBootstrapToken + ": 403 Forbidden")
				}
			})
			nt := w.submit(w.addTask(w.machine(), w.machine(), third))
			w.awaitProgress(nt, "2/3")
			assert.Contains(t, w.awaitReason(nt, third, reason), text)
			assert.Equal(t, map[string]string{statusOf(nt, third).Name: third.Address}, nt.Status.NodeStatus)
			assert.Equal(t, v1beta1.PhaseCreating, nt.Status.NodeTaskStatus)
			await.Object(t, env.Client, nt, func() error { return await.Equal(true, statusOf(nt, third).Attempts > 1) })
			if reason == v1beta1.ReasonNodeNotRegistered {
				assert.Equal(t, counts{0, 1}, countsOf(third))
			}
			w.requireSecretsKept(nt, third)
			env.RequireStatusRules(t, nt)
		})
	}
}

func TestARestartRightAfterAJoinRepeatsNothing(t *testing.T) {
	w := begin(t)
	m, node := w.member("a")
	register := w.registerLater(m)
	reached, release := w.hold(m, "join", true)
	nt := w.submit(w.reinstallTask(node.Name, m))
	reached()
	w.op.Stop()
	w.restartWorker()
	release(io.EOF)

	w.op = env.Start(t, w.run())
	w.awaitStep(nt, m, v1beta1.StepRegistering)
	register()
	w.finish(nt)
	assert.Equal(t, counts{1, 1}, countsOf(m))
}

func TestAnotherMachinesNameIsRefused(t *testing.T) {
	w := begin(t)
	controlPlane, worker := nodeAt(w.name+"-master", w.address(), "master"), nodeAt(w.name+"-worker", w.address(), "worker")
	controlPlane.Labels = map[string]string{"node-role.kubernetes.io/control-plane": ""}
	worker.Status.Conditions[0].Status = corev1.ConditionUnknown
	w.create(controlPlane, worker)

	for i, node := range []*corev1.Node{controlPlane, worker} {
		m := w.machine()
		nt := w.reinstallTask(node.Name, m)
		nt.Name += fmt.Sprint(i)
		assert.Contains(t, w.awaitReason(w.submit(nt), m, v1beta1.ReasonNameClash), node.Name)
		w.op.RequireSettled(t, nt)
		assert.Zero(t, m.State().CredentialsSeen)
		assert.Equal(t, node.ResourceVersion, w.node(node.Name).ResourceVersion)
		w.requireNothingLeft(nt)
	}
}

func TestAnExpiredTokenIsReplaced(t *testing.T) {
	w := begin(t)
	m := w.poweredOff()
	nt := w.submit(w.addTask(m))
	assert.Contains(t, w.awaitReason(nt, m, v1beta1.ReasonUnreachable), "connection refused")
	old := &w.tokens(nt)[0]
	await.Edit(t, env.Client, old, func() { old.Data["expiration"] = []byte(time.Now().Add(-time.Minute).Format(time.RFC3339)) })
	await.Gone(t, env.Client, old)

	w.powerOn(m)
	w.finish(nt)
	_, used := w.tokensUsed.Load(string(old.Data["token-secret"]))
	assert.False(t, used)
}

func TestAMissingSignerIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.runJobs()
	w.op = env.Start(t, w.run())
	m := w.machine()
	nt := w.submit(w.addTask(m))
	assert.Contains(t, await.Reason(t, env.Client, nt, v1beta1.ReasonTokenNotSigned), "bootstrapsigner")
	w.op.RequireSettled(t, nt)
	assert.Zero(t, m.State().CredentialsSeen)

	w.signTokens()
	w.finish(nt)
}

func TestAnEndpointThatTheCertificateLacksStopsBeforeAnyReset(t *testing.T) {
	w := begin(t)
	m, node := w.member("a")
	nt := w.reinstallTask(node.Name, m)
	nt.Spec.APIServerEndpoint = "public.invalid:6443"
	message := w.awaitReason(w.submit(nt), m, v1beta1.ReasonAPIServerCertificate)
	assert.Contains(t, message, "public.invalid:6443")
	assert.Contains(t, message, "127.0.0.1")

	m.Change(func(s *sshtest.State) { s.APIServer = "" })
	assert.Contains(t, w.awaitReason(nt, m, v1beta1.ReasonAPIServerUnreachable), "No route to host")
	assert.Equal(t, counts{}, countsOf(m))
	assert.Equal(t, node.ResourceVersion, w.node(node.Name).ResourceVersion)

	m.Change(func(s *sshtest.State) { s.APIServer = apiServerAddress() })
	await.Edit(t, env.Client, nt, func() { nt.Spec.APIServerEndpoint = apiServerAddress() })
	w.finish(nt)
}
