package app

import (
	"context"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/machine"
	"quintet.dev/nodetask-operator/internal/sshtest"
	"quintet.dev/nodetask-operator/internal/worker"
	"quintet.dev/shared/await"
	"quintet.dev/shared/testenv"
)

const (
	password   = "pa$$ 'w0rd\" marker"
	worldLabel = "test"
	// kubernetesVersion is that of the API server that make fetches.
	kubernetesVersion = "v1.34.0"
)

var worlds atomic.Int32

// world is one test's share of the API server: a credential namespace, a proxy node and a range of loopback addresses.
type world struct {
	t *testing.T
	// name is that of the namespace, and starts those of the tasks and Nodes.
	name       string
	number     int32
	addresses  int
	port       int32
	proxy      *corev1.Node
	secret     *corev1.Secret
	bundleRoot string
	pace       worker.Pace
	op         *testenv.Operator

	background sync.WaitGroup
	killWorker atomic.Pointer[context.CancelFunc]
	workerLog  lockedText
	// tokensUsed has the secret parts as its keys.
	tokensUsed sync.Map
}

type lockedText struct {
	sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func (l *lockedText) String() string {
	l.Lock()
	defer l.Unlock()
	return l.text.String()
}

// newWorld starts nothing.
func newWorld(t *testing.T) *world {
	t.Helper()
	require.NoError(t, prepareCluster())
	w := &world{t: t, name: env.Namespace(t), number: worlds.Add(1), bundleRoot: t.TempDir(), pace: testPace}
	t.Cleanup(func() {
		w.background.Wait()
		if log := w.workerLog.String(); t.Failed() {
			t.Logf("end of the worker's log:\n%s", log[max(0, len(log)-3000):])
		}
	})
	require.NoError(t, grant("credentials", w.name))
	// While this holds the port on one address, no other program can have it on all.
	anchor := sshtest.New(w.address(), sshtest.State{})
	w.port = int32(netip.MustParseAddrPort(anchor.Listen(t, "0")).Port())
	w.proxy = nodeAt(w.name+"-proxy", anchor.Address, "proxy")
	w.secret = &corev1.Secret{ObjectMeta: w.meta("login"), Data: map[string][]byte{"passwd": []byte(password + "\r\n")}}
	w.create(w.proxy, w.secret)
	return w
}

// begin is a parallel test's world, with everything running.
func begin(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newWorld(t).start()
}

func (w *world) start() *world {
	w.signTokens()
	w.runJobs()
	w.op = env.Start(w.t, w.run())
	return w
}

func (w *world) run() testenv.Run {
	config := DefaultConfig()
	config.CredentialNamespace, config.Tasks = w.name, labels.SelectorFromSet(labels.Set{worldLabel: w.name})
	config.SignerPatience, config.DrainPoll = 2*time.Second, 200*time.Millisecond
	return testenv.Run{Definition: config.Definition()}
}

func (w *world) restartWorker() {
	if kill := w.killWorker.Load(); kill != nil {
		(*kill)()
	}
}

func (w *world) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.name, Name: name}
}

func (w *world) create(objects ...client.Object) {
	w.t.Helper()
	for _, obj := range objects {
		require.NoError(w.t, env.Client.Create(w.t.Context(), obj))
	}
}

func (w *world) address() string {
	w.addresses++
	return fmt.Sprintf("127.%d.%d.%d", 1+w.number%250, w.number/250*8+int32(w.addresses/250), 1+w.addresses%250)
}

// poweredOff returns a prepared machine that does not listen.
func (w *world) poweredOff(changes ...func(*sshtest.State)) *sshtest.Machine {
	m := sshtest.New(w.address(), sshtest.State{User: "root", Password: password, APIServer: apiServerAddress(), Version: kubernetesVersion})
	m.Change(func(s *sshtest.State) {
		s.Kubeadm = func(config machine.JoinConfiguration) ([]byte, error) { return w.kubeadm(m, config) }
	})
	for _, change := range changes {
		m.Change(change)
	}
	return m
}

func (w *world) powerOn(m *sshtest.Machine) { m.Listen(w.t, strconv.Itoa(int(w.port))) }

func (w *world) machine(changes ...func(*sshtest.State)) *sshtest.Machine {
	m := w.poweredOff(changes...)
	w.powerOn(m)
	return m
}

// member returns a machine that is in the cluster already.
func (w *world) member(suffix string) (*sshtest.Machine, *corev1.Node) {
	name := w.name + "-" + suffix
	m := w.machine(func(s *sshtest.State) { s.CA, s.NodeName = env.Config.CAData, name })
	node := nodeAt(name, m.Address, m.State().MachineID)
	w.create(node)
	return m, node
}

func (w *world) task(suffix string) *v1beta1.NodeTask {
	return &v1beta1.NodeTask{
		ObjectMeta: metav1.ObjectMeta{Name: w.name + "-" + suffix, Labels: map[string]string{worldLabel: w.name}},
		Spec:       v1beta1.NodeTaskSpec{ProxyNode: w.proxy.Name, SSHCredential: w.secret.Name, SSHPort: w.port},
	}
}

func (w *world) addTask(machines ...*sshtest.Machine) *v1beta1.NodeTask {
	task := w.task("add")
	task.Spec.NodeNamePrefix = w.name
	for _, m := range machines {
		task.Spec.TargetMachines = append(task.Spec.TargetMachines, m.Address)
	}
	return task
}

func (w *world) reinstallTask(name string, m *sshtest.Machine) *v1beta1.NodeTask {
	task := w.task("reinstall")
	task.Spec.NodeNamesOverride = map[string]v1beta1.Address{name: v1beta1.Address(m.Address)}
	return task
}

func (w *world) submit(task *v1beta1.NodeTask) *v1beta1.NodeTask {
	w.t.Helper()
	w.create(task)
	return task
}

func statusOf(task *v1beta1.NodeTask, m *sshtest.Machine) v1beta1.MachineStatus {
	for _, status := range task.Status.Machines {
		if status.Address == m.Address {
			return status
		}
	}
	return v1beta1.MachineStatus{}
}

// awaitReason returns the machine's last error.
func (w *world) awaitReason(task *v1beta1.NodeTask, m *sshtest.Machine, reason string) string {
	w.t.Helper()
	await.Object(w.t, env.Client, task, func() error {
		if status := statusOf(task, m); status.Reason != reason {
			return fmt.Errorf("want %s, have %+v and %+v", reason, status, task.Status.Conditions)
		}
		return nil
	})
	return statusOf(task, m).LastError
}

func (w *world) awaitProgress(task *v1beta1.NodeTask, progress string) {
	w.t.Helper()
	await.Object(w.t, env.Client, task, func() error {
		if task.Status.Progress != progress {
			return fmt.Errorf("want %s, have %+v", progress, task.Status)
		}
		return nil
	})
}

func (w *world) node(name string) *corev1.Node {
	w.t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	require.NoError(w.t, await.Reread(w.t.Context(), env.Client, node))
	return node
}

func (w *world) tokens(task *v1beta1.NodeTask) []corev1.Secret {
	var tokens corev1.SecretList
	require.NoError(w.t, env.Client.List(w.t.Context(), &tokens, client.InNamespace(metav1.NamespaceSystem),
		client.MatchingLabels{v1beta1.LabelHelper: task.Labels[v1beta1.LabelRun]}))
	return tokens.Items
}

func (w *world) requireNothingLeft(task *v1beta1.NodeTask) {
	w.t.Helper()
	assert.Empty(w.t, w.tokens(task))
	meta := w.meta(task.Labels[v1beta1.LabelRun])
	for _, helper := range []client.Object{
		&batchv1.Job{ObjectMeta: meta}, &corev1.Secret{ObjectMeta: meta}, &corev1.ConfigMap{ObjectMeta: meta},
		&corev1.ServiceAccount{ObjectMeta: meta}, &rbacv1.Role{ObjectMeta: meta}, &rbacv1.RoleBinding{ObjectMeta: meta},
	} {
		assert.NoError(w.t, await.Absent(w.t.Context(), env.Client, helper), "%T", helper)
	}
}

func (w *world) requireSecretsKept(task *v1beta1.NodeTask, machines ...*sshtest.Machine) {
	w.t.Helper()
	markers := []string{"marker"}
	for secret := range w.tokensUsed.Range {
		markers = append(markers, secret.(string))
	}
	w.op.RequireSecretsKept(w.t, w.name, markers, task)
	w.op.RequireSecretsKept(w.t, metav1.NamespaceDefault, markers)
	seen := w.workerLog.String()
	for _, m := range machines {
		seen += strings.Join(m.State().Commands, "\n")
	}
	for _, marker := range markers {
		assert.NotContains(w.t, seen, marker)
	}
}

// finish waits for the end of a task, and makes the checks that hold for every one.
func (w *world) finish(task *v1beta1.NodeTask) {
	w.t.Helper()
	await.Ready(w.t, env.Client, task)
	assert.Equal(w.t, v1beta1.PhaseReady, task.Status.NodeTaskStatus)
	assert.Empty(w.t, task.Status.NodeStatus)
	assert.Empty(w.t, task.Finalizers)
	w.requireNothingLeft(task)
	w.op.RequireSettled(w.t, task)
}

type counts struct{ Resets, Joins int }

func countsOf(m *sshtest.Machine) counts { return counts{m.State().Resets, m.State().Joins} }

// hold stops a machine's first run of a script, before or after its effect, until release is called with its outcome.
func (w *world) hold(m *sshtest.Machine, script string, after bool) (reached func(), release func(error)) {
	var (
		first   atomic.Bool
		outcome = make(chan error, 1)
	)
	var arrived atomic.Bool
	m.Change(func(s *sshtest.State) {
		s.Around = func(name string, run func()) (err error) {
			if name != script || first.Swap(true) {
				run()
				return nil
			}
			if after {
				run()
			}
			arrived.Store(true)
			select {
			case err = <-outcome:
			case <-w.t.Context().Done():
				err = w.t.Context().Err()
			}
			if !after && err == nil {
				run()
			}
			return err
		}
	})
	return func() {
		w.t.Helper()
		await.Until(w.t, "the script "+script, func() error { return await.Equal(true, arrived.Load()) })
	}, func(err error) { outcome <- err }
}
