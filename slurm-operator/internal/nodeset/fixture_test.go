package nodeset_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/shared/testenv"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/apptest"
	"quintet.dev/slurm-operator/internal/slurm/slurmtest"
)

var env *testenv.Env

func TestMain(m *testing.M) { testenv.Main(m, &env, apptest.EnvConfig()) }

type change = func(*v1beta1.NodeSetSpec)

// fixture is a World with a Controller and the NodeSet "cpu".
type fixture struct {
	*apptest.World
	set *v1beta1.NodeSet
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{World: apptest.New(t, env)}
	f.Controller()
	return f
}

// running returns a fixture whose NodeSet is Ready.
func running(t *testing.T, replicas int32, changes ...change) *fixture {
	return newFixture(t).run(replicas, changes...)
}

func (f *fixture) run(replicas int32, changes ...change) *fixture {
	f.T.Helper()
	f.set = f.Start().NodeSet("cpu", replicas, changes...)
	f.ready()
	return f
}

func (f *fixture) ready() {
	f.T.Helper()
	await.Ready(f.T, f.Client, f.set)
}

func (f *fixture) settled() {
	f.T.Helper()
	f.Operator.RequireSettled(f.T, f.set)
}

func (f *fixture) edit(changes ...change) {
	f.T.Helper()
	await.Edit(f.T, f.Client, f.set, func() {
		for _, change := range changes {
			change(&f.set.Spec)
		}
	})
}

// says waits until the Ready condition has a reason, and a message with all of the parts.
func (f *fixture) says(reason string, parts ...string) {
	f.T.Helper()
	await.Until(f.T, "the NodeSet to say "+reason, func() error {
		ready, err := await.CurrentReady(f.T.Context(), f.Client, f.set)
		if err == nil && (ready.Reason != reason || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(ready.Message, part) })) {
			err = fmt.Errorf("want %q, have %s: %s", parts, ready.Reason, ready.Message)
		}
		return err
	})
}

func replicas(n int32) change  { return func(spec *v1beta1.NodeSetSpec) { spec.Replicas = &n } }
func image(name string) change { return func(spec *v1beta1.NodeSetSpec) { spec.Slurmd.Image = name } }

// daemonSet puts a worker on each of the fixture's own Nodes.
func (f *fixture) daemonSet(spec *v1beta1.NodeSetSpec) {
	spec.ScalingMode = v1beta1.ScalingModeDaemonSet
	spec.Template.PodSpecWrapper.NodeSelector = map[string]string{"test": f.Namespace}
}

// host makes a Node, whose name starts with the namespace's.
func (f *fixture) host(name string) *corev1.Node {
	f.T.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: f.HostOf(name), Labels: map[string]string{"test": f.Namespace}}}
	f.Create(node)
	// The API server taints a new Node as not ready.
	await.Edit(f.T, f.Client, node, func() { node.Spec.Taints = nil })
	return node
}

func (f *fixture) pod(name string) *corev1.Pod {
	f.T.Helper()
	pod := &corev1.Pod{ObjectMeta: f.Meta(name)}
	await.Object(f.T, f.Client, pod, nil)
	return pod
}

func (f *fixture) pods() []corev1.Pod {
	f.T.Helper()
	var list corev1.PodList
	require.NoError(f.T, f.Client.List(f.T.Context(), &list, client.InNamespace(f.Namespace)))
	return list.Items
}

func (f *fixture) podNames() (names []string) {
	for _, pod := range f.pods() {
		names = append(names, pod.Name)
	}
	return names
}

func (f *fixture) annotate(obj client.Object, key, value string) {
	f.T.Helper()
	await.Edit(f.T, f.Client, obj, func() {
		annotations := obj.GetAnnotations()
		if annotations == nil {
			annotations = map[string]string{}
		}
		if annotations[key] = value; value == "" {
			delete(annotations, key)
		}
		obj.SetAnnotations(annotations)
	})
}

// job starts a job with a limit of an hour.
func (f *fixture) job(nodes ...string) (id uint32) {
	f.T.Helper()
	await.Until(f.T, "a job to start", func() error {
		id = f.Slurm.Submit(slurmtest.Job{Nodes: nodes, Partition: "cpu", Limit: time.Hour})
		return await.Equal(true, id != 0)
	})
	return id
}

func (f *fixture) complete(job uint32) {
	f.T.Helper()
	require.Equal(f.T, "RUNNING", f.Slurm.SetJobState(job, "COMPLETED"))
}

// drainedFor waits until a record is drained for a reason, or in service for the empty one.
func (f *fixture) drainedFor(node, reason string) {
	f.T.Helper()
	await.Until(f.T, "the drain of "+node, func() error {
		record, exists := f.Slurm.Node(node)
		if !exists || record.Drain != (reason != "") || record.Reason != reason {
			return fmt.Errorf("want the reason %q, have %+v", reason, record)
		}
		return nil
	})
}

func (f *fixture) recordsAre(names ...string) {
	f.T.Helper()
	await.Until(f.T, "Slurm's records", func() error { return await.Equal(strings.Join(names, " "), strings.Join(f.Slurm.Names(), " ")) })
}

func (f *fixture) protected(pod *corev1.Pod, want bool) {
	f.T.Helper()
	await.Object(f.T, f.Client, pod, func() error { return await.Equal(want, pod.Labels[v1beta1.LabelPodProtect] == "true") })
}

func (f *fixture) replaced(pod *corev1.Pod) {
	f.T.Helper()
	old := pod.UID
	await.Object(f.T, f.Client, pod, func() error { return await.Equal(true, pod.UID != old) })
}
