package app

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/sshtest"
	"quintet.dev/shared/await"
)

func (w *world) podOn(node *corev1.Node, name string, owners ...metav1.OwnerReference) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: w.meta(name), Spec: corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{Name: "c", Image: "c"}}}}
	pod.Labels, pod.OwnerReferences = map[string]string{"app": name}, owners
	w.create(pod)
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	require.NoError(w.t, env.Client.Status().Update(w.t.Context(), pod))
	return pod
}

func TestAReinstallDrainsFirstAndRemovesTheOldNode(t *testing.T) {
	w := begin(t)
	m, old := w.member("old")
	otherSite := nodeAt(w.name+"-other-site", m.Address, "another machine")
	clone := nodeAt(w.name+"-clone", w.address(), m.State().MachineID)
	pod := w.podOn(old, "app")
	daemon := w.podOn(old, "daemon", metav1.OwnerReference{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "d", UID: "d", Controller: new(true)})
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: w.meta("app"), Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
	}}
	w.create(otherSite, clone, budget)
	budget.Status.ObservedGeneration = budget.Generation
	require.NoError(t, env.Client.Status().Update(t.Context(), budget))

	nt := w.submit(w.reinstallTask(w.name+"-new", m))
	assert.Regexp(t, w.name+"/app .*disruption budget", w.awaitReason(nt, m, v1beta1.ReasonWaitingForPods))
	assert.Equal(t, v1beta1.StepDraining, statusOf(nt, m).Step)
	assert.True(t, w.node(old.Name).Spec.Unschedulable)

	require.NoError(t, env.Client.Delete(t.Context(), budget))
	await.Object(t, env.Client, pod, func() error { return await.Equal(false, pod.DeletionTimestamp.IsZero()) })
	w.op.RequireSettled(t, nt)
	assert.Equal(t, counts{}, countsOf(m))

	require.NoError(t, env.Client.Delete(t.Context(), pod, client.GracePeriodSeconds(0)))
	w.finish(nt)
	assert.Equal(t, counts{1, 1}, countsOf(m))
	assert.NoError(t, await.Absent(t.Context(), env.Client, old))
	assert.False(t, w.node(w.name+"-new").Spec.Unschedulable)
	await.Object(t, env.Client, daemon, func() error { return await.Equal(true, daemon.DeletionTimestamp.IsZero()) })
	for _, bystander := range []*corev1.Node{otherSite, clone} {
		assert.Equal(t, bystander.ResourceVersion, w.node(bystander.Name).ResourceVersion)
	}
}

func TestAPodThatComesDespiteTheCordonIsNotEvictedAgain(t *testing.T) {
	w := begin(t)
	m, node := w.member("a")
	earlier := w.podOn(node, "earlier")
	nt := w.submit(w.reinstallTask(node.Name, m))
	w.awaitReason(nt, m, v1beta1.ReasonWaitingForPods)
	// As the node controller does for a cordon. Timestamps count whole seconds.
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule, TimeAdded: new(metav1.Now())}
	await.Edit(t, env.Client, node, func() { node.Spec.Taints = append(node.Spec.Taints, cordon) })
	await.Until(t, "the next second", func() error { return await.Equal(true, time.Now().Unix() > cordon.TimeAdded.Unix()) })
	w.op.RequireSettled(t, nt)
	later := w.podOn(node, "later")
	await.Object(t, env.Client, earlier, func() error { return await.Equal(false, earlier.DeletionTimestamp.IsZero()) })
	w.op.RequireSettled(t, nt)
	assert.Equal(t, counts{}, countsOf(m), "a pod from before the cordon is waited for")

	require.NoError(t, env.Client.Delete(t.Context(), earlier, client.GracePeriodSeconds(0)))
	w.finish(nt)
	require.NoError(t, await.Reread(t.Context(), env.Client, later))
	assert.Nil(t, later.DeletionTimestamp)
	assert.Equal(t, counts{1, 1}, countsOf(m))
}

func TestANewPinCountsForAConnectionThatIsOpen(t *testing.T) {
	w := begin(t)
	m, node := w.member("a")
	pod := w.podOn(node, "app")
	nt := w.submit(w.reinstallTask(node.Name, m))
	w.awaitReason(nt, m, v1beta1.ReasonWaitingForPods)
	next, logins, recorded := sshtest.NewHostKey(), m.State().CredentialsSeen, w.knownHosts()
	await.Edit(t, env.Client, nt, func() { nt.Spec.HostKeys = map[string]v1beta1.HostKeys{m.Address: v1beta1.HostKeys(fingerprint(next))} })
	env.RequireStatusRules(t, nt)
	require.NoError(t, env.Client.Delete(t.Context(), pod, client.GracePeriodSeconds(0)))
	w.awaitReason(nt, m, v1beta1.ReasonHostKeyChanged)
	w.op.RequireSettled(t, nt)
	assert.Equal(t, counts{}, countsOf(m))
	assert.Equal(t, logins, m.State().CredentialsSeen)
	assert.Equal(t, recorded, w.knownHosts(), "a key that no machine has shown is not recorded")

	m.Change(func(s *sshtest.State) { s.HostKeys = []ssh.Signer{next} })
	await.Edit(t, env.Client, nt, func() { nt.Annotations[v1beta1.AnnotationRetry] = "1" })
	w.finish(nt)
	assert.Equal(t, counts{1, 1}, countsOf(m))
	assert.Contains(t, w.knownHosts()[fmt.Sprintf("%s_%d", m.Address, w.port)], fingerprint(next))
}

func TestAReinstallSparesTheControlPlaneAndTheProxy(t *testing.T) {
	w := begin(t)
	elsewhere := w.machine(func(s *sshtest.State) { s.ControlPlane = true })
	// The proxy node, reached at an address that its Node does not list.
	proxy := w.machine(func(s *sshtest.State) { s.MachineID, s.CA, s.NodeName = "proxy", env.Config.CAData, w.proxy.Name })
	nt := w.reinstallTask(w.name+"-a", elsewhere)
	nt.Spec.NodeNamesOverride[w.name+"-b"] = v1beta1.Address(proxy.Address)
	w.submit(nt)
	assert.Contains(t, w.awaitReason(nt, elsewhere, v1beta1.ReasonProtectedNode), "control plane")
	assert.Contains(t, w.awaitReason(nt, proxy, v1beta1.ReasonProtectedNode), "proxy node")
	w.op.RequireSettled(t, nt)
	assert.Equal(t, []counts{{}, {}}, []counts{countsOf(elsewhere), countsOf(proxy)})
}

func TestTasksRunSideBySideWithALockPerMachine(t *testing.T) {
	w := begin(t)
	shared, node := w.member("a")
	free := w.machine()
	reached, release := w.hold(shared, "reset", false)
	first := w.submit(w.reinstallTask(node.Name, shared))
	reached()

	second := w.reinstallTask(w.name+"-b", shared)
	second.Name += "2"
	second.Spec.NodeNamesOverride[w.name+"-c"] = v1beta1.Address(free.Address)
	w.awaitProgress(w.submit(second), "1/2")
	assert.Contains(t, w.awaitReason(second, shared, v1beta1.ReasonMachineLocked), first.Name)

	release(nil)
	w.finish(first)
	w.finish(second)
	assert.Equal(t, []string{first.Status.RunID, second.Status.RunID}, shared.State().ResetBy)
	assert.NoError(t, await.Absent(t.Context(), env.Client, node))
}

func TestATaskThatSuperEdgeBeganIsCarriedOn(t *testing.T) {
	w := begin(t)
	done, node := w.member("done")
	rest := w.machine()
	nt := w.addTask(done, rest)
	run := nt.Name + "-abc123"
	nt.Labels[v1beta1.LabelRun] = run
	nt.Annotations = map[string]string{v1beta1.AnnotationJob: run, v1beta1.AnnotationConfigMap: run}
	nt.Spec.NodeNamesOverride = map[string]v1beta1.Address{node.Name: v1beta1.Address(done.Address), w.name + "-rest": v1beta1.Address(rest.Address)}
	await.Edit(t, env.Client, node, func() { node.Labels = map[string]string{v1beta1.LabelRun: run} })
	job := &batchv1.Job{ObjectMeta: w.meta(run), Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "c", Image: "c"}},
		Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: run}},
		}}},
	}}}}
	w.create(job, &corev1.ConfigMap{ObjectMeta: w.meta(run), Data: map[string]string{"job.toml": "token = 'old'"}}, nt)

	await.Reason(t, env.Client, nt, v1beta1.ReasonPreviousJobRunning)
	assert.Equal(t, "1/2", nt.Status.Progress)
	require.NoError(t, env.Client.Delete(t.Context(), job, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	w.finish(nt)
	assert.Equal(t, run, w.node(w.name + "-rest").Labels[v1beta1.LabelRun])
	assert.Zero(t, done.State().CredentialsSeen)
}
