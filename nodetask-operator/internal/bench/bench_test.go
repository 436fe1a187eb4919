// Package bench holds the operator's benchmarks, which `make bench` runs.
package bench

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/app"
	"quintet.dev/nodetask-operator/internal/machine"
	"quintet.dev/nodetask-operator/internal/sshtest"
	"quintet.dev/nodetask-operator/internal/task"
	"quintet.dev/shared/await"
	"quintet.dev/shared/bench"
	"quintet.dev/shared/testenv"
)

const (
	operator = "nodetask-operator"
	password = "password"
	joinTime = 2 * time.Second
	// parallelism is above the default of 5, which leaves the operator less time for each machine.
	parallelism = 20
)

func start(b *testing.B) *bench.Rig {
	return bench.Start(b, testenv.Config{Definition: app.DefaultConfig().Definition(), Chart: "../../../deploy/charts/" + operator})
}

func BenchmarkIdle(b *testing.B) {
	rig := start(b)
	rig.ReportIdle(func() *bench.Process { return rig.Run(operator) })
}

func BenchmarkNodeTask(b *testing.B) { bench.Tenfold(b, 100, benchmarkNodeTask) }

func benchmarkNodeTask(b *testing.B, size int) bench.Cost {
	rig, ctx := start(b), b.Context()
	// While this holds the port on one address, no other program can have it on all.
	proxy := sshtest.New("127.1.0.1", sshtest.State{})
	port := int(netip.MustParseAddrPort(proxy.Listen(b, "0")).Port())
	add := &v1beta1.NodeTask{ObjectMeta: metav1.ObjectMeta{Name: "add"}, Spec: v1beta1.NodeTaskSpec{
		ProxyNode: "proxy", SSHCredential: "login", SSHPort: int32(port), NodeNamePrefix: "edge", Parallelism: parallelism,
	}}
	var machines []*sshtest.Machine
	for i := range size {
		m := newMachine(b, rig, fmt.Sprintf("127.1.%d.%d", 1+i/250, 1+i%250))
		m.Listen(b, strconv.Itoa(port))
		machines, add.Spec.TargetMachines = append(machines, m), append(add.Spec.TargetMachines, m.Address)
	}
	login := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: testenv.OperatorNamespace, Name: "login"}, StringData: map[string]string{"passwd": password}}
	require.NoError(b, rig.Client.Create(ctx, login))
	require.NoError(b, rig.Client.Create(ctx, nodeOf(proxy, "proxy")))
	signTokens(b, rig)
	completed := bench.Count(rig, &v1beta1.NodeTask{}, metav1.NamespaceAll, func(t *v1beta1.NodeTask) bool { return t.Status.NodeTaskStatus == v1beta1.PhaseReady })

	process := rig.Run(operator)
	process.AwaitCalm()
	var (
		worker     *bench.Process
		workerCost bench.Cost
	)
	cost := process.Measure(func() {
		require.NoError(b, rig.Client.Create(ctx, add))
		worker = runJob(b, rig)
		workerCost = worker.Measure(func() { completed(1) })
	})
	worker.Stop()
	for _, m := range machines {
		require.Equal(b, 1, m.State().Joins)
	}
	process.ReportRest(5*time.Second, nil)
	rig.Report(cost, size)
	b.ReportMetric(cost.Took.Seconds()/(float64(size)*joinTime.Seconds()/parallelism), "x-ideal")
	b.ReportMetric(workerCost.CPU.Seconds(), "worker-cpu-s")
	b.ReportMetric(workerCost.PeakMiB, "worker-peak-MiB")
	return cost
}

// newMachine returns one whose kubeadm takes joinTime, and then registers the Node as its kubelet would.
func newMachine(b *testing.B, rig *bench.Rig, address string) *sshtest.Machine {
	m := sshtest.New(address, sshtest.State{
		User: "root", Password: password, Version: "v1.34.0", APIServer: strings.Trim(strings.TrimPrefix(rig.Config.Host, "https://"), "/"),
	})
	m.Change(func(s *sshtest.State) {
		s.Kubeadm = func(config machine.JoinConfiguration) ([]byte, error) {
			time.Sleep(joinTime)
			node := nodeOf(m, config.NodeRegistration.Name)
			key, value, _ := strings.Cut(config.NodeRegistration.KubeletExtraArgs[0].Value, "=")
			node.Labels = map[string]string{key: value}
			return rig.Config.CAData, rig.Client.Create(b.Context(), node)
		}
	})
	return m
}

func nodeOf(m *sshtest.Machine, name string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
		Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: m.Address}},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		NodeInfo:   corev1.NodeSystemInfo{MachineID: m.State().MachineID},
	}}
}

// signTokens publishes cluster-info, and plays the controller that signs it for each token.
func signTokens(b *testing.B, rig *bench.Rig) {
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{Clusters: map[string]*clientcmdapi.Cluster{
		"": {Server: rig.Config.Host, CertificateAuthorityData: rig.Config.CAData},
	}})
	require.NoError(b, err)
	info := metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: task.ClusterInfo}
	require.NoError(b, rig.Client.Create(b.Context(), &corev1.ConfigMap{ObjectMeta: info, Data: map[string]string{"kubeconfig": string(kubeconfig)}}))
	bench.Follow(rig, &corev1.Secret{}, metav1.NamespaceSystem, func(token *corev1.Secret) {
		signature := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"data": {"jws-kubeconfig-%s": "signature"}}`, token.Data["token-id"]))
		rig.Go(func() error { return rig.Client.Patch(b.Context(), &corev1.ConfigMap{ObjectMeta: info}, signature) })
	})
}

// runJob waits for the task's Job, and starts its pod.
func runJob(b *testing.B, rig *bench.Rig) *bench.Process {
	var jobs batchv1.JobList
	rig.Until("the Job", func() error {
		require.NoError(b, rig.Client.List(b.Context(), &jobs))
		return await.Equal(1, len(jobs.Items))
	})
	template := jobs.Items[0].Spec.Template
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: testenv.OperatorNamespace, Name: "worker", Labels: template.Labels}, Spec: template.Spec}
	require.NoError(b, rig.Client.Create(b.Context(), pod))
	container := pod.Spec.Containers[0]
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: container.Name, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
	require.NoError(b, rig.Client.Status().Update(b.Context(), pod))
	return rig.RunContainer(operator, container)
}
