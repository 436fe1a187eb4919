package app

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/sshtest"
	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/fault"
	"quintet.dev/shared/testenv"
)

// TestChaosCrashPoints adds a machine, reinstalls it under a new name and deletes an unfinished task.
// The worker dies whenever the operator crashes.
func TestChaosCrashPoints(t *testing.T) {
	t.Parallel()
	fault.Sweep(t, func(t *testing.T, injector *fault.Injector) counts {
		w := newWorld(t)
		w.signTokens()
		w.runJobs()
		var current atomic.Pointer[sshtest.Machine]
		m := w.machine(func(s *sshtest.State) {
			s.Around = func(script string, run func()) error {
				if script == "reset" {
					node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: current.Load().State().NodeName}}
					assert.NoError(t, await.Reread(t.Context(), env.Client, node))
					assert.True(t, node.Spec.Unschedulable, "a machine was reset before its Node was cordoned")
				}
				if script == "reset" || script == "join" {
					return injector.Write(script, run)
				}
				run()
				return nil
			}
		})
		current.Store(m)
		injector.Start(t, env, func() testenv.Run {
			if injector.Mode() != fault.LeaderChange {
				w.restartWorker()
			}
			return w.run()
		})

		add := w.submit(w.addTask(m))
		await.Ready(t, env.Client, add)
		old := w.node(statusOf(add, m).Name)
		reinstall := w.submit(w.reinstallTask(w.name+"-new", m))
		await.Ready(t, env.Client, reinstall)
		assert.NoError(t, await.Absent(t.Context(), env.Client, old))

		down := w.poweredOff()
		unfinished := w.addTask(down)
		unfinished.Name += "2"
		w.awaitReason(w.submit(unfinished), down, v1beta1.ReasonUnreachable)
		require.NoError(t, env.Client.Delete(t.Context(), unfinished))
		await.Gone(t, env.Client, unfinished.DeepCopy())

		w.op = injector.Operator()
		w.finish(add)
		w.finish(reinstall)
		w.requireNothingLeft(unfinished)
		w.requireSecretsKept(reinstall, m)
		assert.Equal(t, counts{1, 2}, countsOf(m))
		// Every later run's operator would have to read these.
		for _, obj := range []client.Object{add, reinstall, w.proxy, w.node(w.name + "-new")} {
			require.NoError(t, env.Client.Delete(t.Context(), obj))
		}
		return countsOf(m)
	})
}

func TestChaosANodeMissingFromTheCacheIsStillDrained(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.signTokens()
	w.runJobs()
	watches, run := &fault.Watches{Resources: []string{"nodes"}}, w.run()
	run.Transport = watches.Transport
	w.op = env.Start(t, run)
	w.finish(w.submit(w.addTask(w.machine())))

	watches.Hold()
	m, node := w.member("a")
	pod := w.podOn(node, "app")
	nt := w.submit(w.reinstallTask(node.Name, m))
	w.awaitReason(nt, m, v1beta1.ReasonWaitingForPods)
	assert.Equal(t, counts{}, countsOf(m))
	require.NoError(t, env.Client.Delete(t.Context(), pod, client.GracePeriodSeconds(0)))
	await.Until(t, "the reset", func() error { return await.Equal(1, m.State().Resets) })
	watches.Release()
	w.finish(nt)
	assert.Equal(t, counts{1, 1}, countsOf(m))
}

// restore brings a task back with a new UID and no status, while the operator is away.
func (w *world) restore(nt *v1beta1.NodeTask) *v1beta1.NodeTask {
	w.op.Stop()
	await.Edit(w.t, env.Client, nt, func() { nt.Finalizers = nil })
	require.NoError(w.t, env.Client.Delete(w.t.Context(), nt))
	restored := w.submit(&v1beta1.NodeTask{ObjectMeta: metav1.ObjectMeta{Name: nt.Name, Labels: nt.Labels, Annotations: nt.Annotations}, Spec: nt.Spec})
	w.op = env.Start(w.t, w.run())
	return restored
}

func TestChaosARestoredTaskRepeatsNothing(t *testing.T) {
	w := begin(t)
	done, node := w.member("a")
	halfway := w.machine()
	w.registerLater(halfway)
	nt := w.reinstallTask(node.Name, done)
	nt.Spec.NodeNamesOverride[w.name+"-b"] = v1beta1.Address(halfway.Address)
	w.awaitProgress(w.submit(nt), "1/2")
	w.awaitStep(nt, halfway, v1beta1.StepRegistering)
	// Only the task's annotations can now tell what was done.
	require.NoError(t, env.Client.Delete(t.Context(), w.node(node.Name)))
	halfway.Change(func(s *sshtest.State) { s.ResetBy = nil })

	nt = w.restore(nt)
	w.awaitStep(nt, halfway, v1beta1.StepRegistering)
	await.Reason(t, env.Client, nt, v1beta1.ReasonInProgress)
	assert.Len(t, w.tokens(nt), 1)
	w.create(nodeAt(w.name+"-b", halfway.Address, halfway.State().MachineID))
	w.finish(nt)
	w.finish(w.restore(nt))
	assert.Equal(t, []counts{{1, 1}, {1, 1}}, []counts{countsOf(done), countsOf(halfway)})
}

func TestChaosATaskRecreatedUnderItsNameIsANewRun(t *testing.T) {
	w := begin(t)
	m, node := w.member("a")
	for range 2 {
		nt := w.submit(w.reinstallTask(node.Name, m))
		w.finish(nt)
		assert.Equal(t, nt.Status.RunID, w.node(node.Name).Labels[v1beta1.LabelRun])
		require.NoError(t, env.Client.Delete(t.Context(), nt))
	}
	assert.Equal(t, counts{2, 2}, countsOf(m))
}

func TestChaosSpecWalk(t *testing.T) {
	w := begin(t)
	m := w.poweredOff()
	nt := w.submit(w.addTask(m))
	w.awaitReason(nt, m, v1beta1.ReasonUnreachable)
	valid := nt.DeepCopy()
	pin := func(address, text string) func() {
		return func() { nt.Spec.HostKeys = map[string]v1beta1.HostKeys{address: v1beta1.HostKeys(text)} }
	}
	key := string(ssh.MarshalAuthorizedKey(m.State().HostKeys[0].PublicKey()))
	moves := []struct {
		change func()
		reason string
	}{
		{pin(m.Address, "not a key"), conditions.ReasonInvalidSpec},
		{pin("elsewhere", key), conditions.ReasonInvalidSpec},
		{pin(m.Address, key), v1beta1.ReasonUnreachable},
		{func() { nt.Spec.APIServerEndpoint = "api.invalid:99999" }, conditions.ReasonInvalidSpec},
		{func() { nt.Spec.Parallelism = 200 }, v1beta1.ReasonUnreachable},
		// As kubectl replace would.
		{func() { nt.Spec.NodeNamesOverride, nt.Annotations = nil, nil }, v1beta1.ReasonUnreachable},
	}
	steps, random := 8, fault.Random(t)
	if fault.Thorough() {
		steps = 50
	}
	for range steps {
		move := moves[random.IntN(len(moves))]
		await.Edit(t, env.Client, nt, func() {
			nt.Spec = *valid.Spec.DeepCopy()
			move.change()
		})
		await.Reason(t, env.Client, nt, move.reason)
		w.op.RequireSettled(t, nt)
		assert.Equal(t, valid.Spec.NodeNamesOverride, nt.Spec.NodeNamesOverride)
	}
	await.Edit(t, env.Client, nt, func() { nt.Spec = valid.Spec })
	w.powerOn(m)
	w.finish(nt)
	assert.Equal(t, valid.Status.RunID, nt.Status.RunID)
}

func TestChaosSafeguards(t *testing.T) {
	t.Parallel()
	fault.RequireNeeded(t, fault.Safeguard{
		Name: "the fresh read of the Nodes before a reset", File: "../task/record.go",
		Code: "p.observeNodes(ctx, p.live)", Without: "p.observeNodes(ctx, p.cached)",
		Test: "TestChaosANodeMissingFromTheCacheIsStillDrained", Says: "want WaitingForPods",
	}, fault.Safeguard{
		Name: "the look at the machine before a reset", File: "../worker/visit.go",
		Code: " && !state.WasReset", Without: "",
		Test: "TestChaosATaskRecreatedUnderItsNameIsANewRun", Says: "Resets:",
	})
}
