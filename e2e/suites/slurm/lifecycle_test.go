//go:build e2e

package slurm

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/slurmlab"
	"quintet.dev/shared/await"
	"quintet.dev/slurm-operator/api/v1beta1"
)

// workers is a cluster with the NodeSet "cpu".
type workers struct {
	slurmlab.Cluster
	set *v1beta1.NodeSet
}

func startWorkers(t *testing.T, replicas int32) workers {
	namespace := suite.Begin(t)
	cluster, err := slurmlab.StartController(t.Context(), suite.Lab, namespace)
	require.NoError(t, err)
	w := workers{Cluster: cluster}
	w.set = w.nodeSet("cpu", replicas)
	require.NoError(t, suite.Client.Create(t.Context(), w.set))
	w.ready(t)
	return w
}

func (w workers) nodeSet(name string, replicas int32) *v1beta1.NodeSet {
	set := &v1beta1.NodeSet{ObjectMeta: w.Meta(name), Spec: v1beta1.NodeSetSpec{ControllerRef: v1beta1.ObjectReference{Name: w.Name}, Replicas: &replicas}}
	set.Spec.Template.Metadata.Labels = map[string]string{"e2e": w.Namespace}
	return set
}

func (w workers) ready(t *testing.T) {
	t.Helper()
	require.NoError(t, w.AwaitReady(t.Context(), w.set.Name))
}

func (w workers) edit(t *testing.T, change func(*v1beta1.NodeSetSpec)) {
	t.Helper()
	await.Edit(t, suite.Client, w.set, func() { change(&w.set.Spec) })
}

// occupy holds every worker of the set with one job, so that the step that follows has a job to wait for.
func (w workers) occupy(t *testing.T) (release func()) {
	t.Helper()
	require.NoError(t, await.Reread(t.Context(), suite.Client, w.set))
	id, err := w.Submit(t.Context(), `trap 'exit 0' USR1; sleep 900 & wait`, "--constraint=cpu", "--nodes", strconv.Itoa(int(w.set.Status.Desired)), "--priority=TOP", "--time=20")
	require.NoError(t, err)
	require.NoError(t, w.AwaitJob(t.Context(), id, "RUNNING"))
	return func() {
		t.Helper()
		await.Within(t, labtest.Patience, "the NodeSet to name job "+id, func() error {
			ready, err := await.CurrentReady(t.Context(), suite.Client, w.set)
			if err == nil && (!strings.Contains(ready.Message, id) || !strings.Contains(ready.Message, "at the latest")) {
				err = fmt.Errorf("it says: %s", ready.Message)
			}
			return err
		})
		_, err := w.Run(t.Context(), "scancel", "--batch", "--signal=USR1", id)
		require.NoError(t, err)
	}
}

// keepJobsComing keeps a short queue of short jobs until the returned function is called.
func (w workers) keepJobsComing(t *testing.T) (stop func()) {
	const loop = `for i in $(seq 1200); do
		[ -e /tmp/stop ] && exit
		[ "$(squeue -h -t pending | wc -l)" -ge 3 ] || sbatch -Q -D /tmp -o /dev/null --mem=16 -t 5 --wrap 'sleep 7' || exit
		sleep 2
	done; exit 1`
	var running sync.WaitGroup
	running.Go(func() {
		if _, err := suite.Kubectl(t.Context(), "exec", "--namespace", w.Namespace, w.ControllerPod(), "--", "sh", "-c", loop); t.Context().Err() == nil {
			assert.NoError(t, err, "jobs stopped arriving")
		}
	})
	t.Cleanup(running.Wait)
	return func() {
		_, err := w.Run(t.Context(), "touch", "/tmp/stop")
		require.NoError(t, err)
		running.Wait()
	}
}

// drainHost runs `kubectl drain` on the Node of one of the set's workers, and returns that worker and a way to uncordon.
func (w workers) drainHost(t *testing.T) (evicted *corev1.Pod, uncordon func()) {
	var pods corev1.PodList
	require.NoError(t, suite.Client.List(t.Context(), &pods, client.InNamespace(w.Namespace), client.MatchingLabels{"app.kubernetes.io/instance": w.set.Name}))
	evicted, release := &pods.Items[0], w.occupy(t)
	host := evicted.Spec.NodeName
	uncordon = sync.OnceFunc(func() {
		_, err := suite.Kubectl(context.Background(), "uncordon", host)
		assert.NoError(t, err)
	})
	t.Cleanup(uncordon)
	drained := make(chan error, 1)
	go func() {
		// The selector spares the operator and slurmctld, and other tests' pods.
		_, err := suite.Kubectl(t.Context(), "drain", host, "--delete-emptydir-data", "--timeout=6m", "--pod-selector", "e2e="+w.Namespace)
		drained <- err
	}()
	release()
	require.NoError(t, <-drained)
	return evicted, uncordon
}

func TestNoJobIsLostToTheOperator(t *testing.T) {
	w := startWorkers(t, 3)
	stopJobs := w.keepJobsComing(t)
	step := func(name string, run func(t *testing.T)) {
		if !t.Run(name, run) {
			t.FailNow()
		}
	}
	step("scale-in", func(t *testing.T) {
		release := w.occupy(t)
		w.edit(t, func(spec *v1beta1.NodeSetSpec) { spec.Replicas = new(int32(2)) })
		release()
		w.ready(t)
	})
	step("rolling update, with the operator killed in mid-drain", func(t *testing.T) {
		release := w.occupy(t)
		w.edit(t, func(spec *v1beta1.NodeSetSpec) { spec.Slurmd.Env = []corev1.EnvVar{{Name: "REVISION", Value: "2"}} })
		await.Reason(t, suite.Client, w.set, "Draining")
		_, err := suite.Kubectl(t.Context(), "delete", "pods", "--all", "--namespace", slurmlab.Operator, "--grace-period=0", "--force")
		require.NoError(t, err)
		release()
		w.ready(t)
		assert.NoError(t, await.Reread(t.Context(), suite.Client, w.set))
		assert.EqualValues(t, 2, w.set.Status.UpdatedReplicas)
	})
	step("kubectl drain in StatefulSet mode", func(t *testing.T) {
		pod, _ := w.drainHost(t)
		from := pod.Spec.NodeName
		await.Object(t, suite.Client, pod, func() error { return await.Equal(true, pod.Spec.NodeName != from && pod.Spec.NodeName != "") })
		w.ready(t)
	})

	next := w.nodeSet("next", 1)
	next.Spec.Template.PodSpecWrapper.NodeSelector = map[string]string{corev1.LabelHostname: lab.Workers[2]}
	step("change to DaemonSet mode", func(t *testing.T) {
		require.NoError(t, suite.Client.Create(t.Context(), next))
		w.edit(t, func(spec *v1beta1.NodeSetSpec) {
			spec.ScalingMode = v1beta1.ScalingModeDaemonSet
			spec.Template.PodSpecWrapper.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
					MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: lab.Workers[:2]}},
				}}},
			}}
		})
		require.NoError(t, w.AwaitReady(t.Context(), w.set.Name, next.Name))
		require.NoError(t, w.AwaitNodes(t.Context(), "%N", "next-0 "+strings.Join(lab.Workers[:2], " ")))
	})
	step("kubectl drain in DaemonSet mode", func(t *testing.T) {
		pod, uncordon := w.drainHost(t)
		w.ready(t)
		require.NoError(t, w.AwaitNodes(t.Context(), "%T %E", "drained slurm-operator: Kubernetes Node is cordoned", "--nodes", pod.Spec.NodeName))
		uncordon()
		require.NoError(t, w.AwaitNodes(t.Context(), "%E", "none", "--nodes", pod.Spec.NodeName))
	})
	step("deletion", func(t *testing.T) {
		release := w.occupy(t)
		require.NoError(t, suite.Client.Delete(t.Context(), w.set))
		await.Reason(t, suite.Client, w.set, "Draining")
		release()
		await.Within(t, labtest.Patience, "the NodeSet to go", func() error { return await.Absent(t.Context(), suite.Client, w.set) })
		require.NoError(t, w.AwaitNodes(t.Context(), "%N", "next-0"))
	})

	stopJobs()
	require.NoError(t, w.AwaitOutput(t.Context(), "", "squeue", "--noheader"))
	table, err := w.Run(t.Context(), "squeue", "--noheader", "--states=all", "--Format", "State,RestartCnt,JobID")
	require.NoError(t, err)
	jobs := strings.Split(table, "\n")
	for _, job := range jobs {
		assert.Equal(t, []string{"COMPLETED", "0"}, strings.Fields(job)[:2], job)
	}
	assert.Greater(t, len(jobs), 10)
	t.Logf("%d jobs completed once", len(jobs))
}

func TestRecordsFollowResourcesAndKeepAdministratorsReasons(t *testing.T) {
	w := startWorkers(t, 2)
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
	defer cancel()

	w.edit(t, func(spec *v1beta1.NodeSetSpec) {
		spec.Slurmd.Resources = corev1.ResourceRequirements{
			Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("700Mi")},
			Requests: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("10Mi")},
		}
	})
	w.ready(t)
	const usableMemory = `scontrol show node -o cpu-0 | tr ' ' '\n' | awk -F= '/^RealMemory/ {m += $2} /^MemSpecLimit/ {m -= $2} END {print m}'`
	require.NoError(t, w.AwaitOutput(ctx, "700", "sh", "-c", usableMemory))

	for node, state := range map[string]string{"cpu-0": "drain", "cpu-1": "down"} {
		_, err := w.Run(ctx, "scontrol", "update", "nodename="+node, "state="+state, "reason=bad DIMM")
		require.NoError(t, err)
	}
	w.edit(t, func(spec *v1beta1.NodeSetSpec) { spec.Replicas = new(int32(0)) })
	w.ready(t)
	require.NoError(t, w.AwaitNodes(ctx, "%N %E", "cpu-0 bad DIMM cpu-1 bad DIMM"))

	w.edit(t, func(spec *v1beta1.NodeSetSpec) { spec.Replicas = new(int32(1)) })
	w.ready(t)
	require.NoError(t, w.AwaitNodes(ctx, "%T %E", "drained bad DIMM", "--nodes=cpu-0"))
	_, err := w.Run(ctx, "scontrol", "update", "nodename=cpu-0", "state=resume")
	require.NoError(t, err)
	host, err := w.Srun(ctx, "--mem=16", "hostname")
	require.NoError(t, err)
	assert.Equal(t, "cpu-0", host)
}
