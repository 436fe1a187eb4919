package app

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/yaml"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/nodetask-operator/internal/machine"
	"quintet.dev/nodetask-operator/internal/remote"
	"quintet.dev/nodetask-operator/internal/sshtest"
	"quintet.dev/nodetask-operator/internal/task"
	"quintet.dev/nodetask-operator/internal/worker"
	"quintet.dev/shared/await"
	"quintet.dev/shared/testenv"
)

// This file stands in for the parts of a cluster that envtest lacks: the token signer, kubeadm and the Job's pod.

const chart = "../../../deploy/charts/nodetask-operator"

var env *testenv.Env

func TestMain(m *testing.M) {
	testenv.Main(m, &env, testenv.Config{Definition: DefaultConfig().Definition(), Chart: chart})
}

var testPace = worker.Pace{
	Timeouts:   remote.Timeouts{Dial: time.Minute, Handshake: time.Minute, KeepAlive: time.Second, Silence: time.Minute},
	FirstRetry: 100 * time.Millisecond, LastRetry: time.Second, Recheck: 3 * time.Second, Registration: time.Minute, Report: 50 * time.Millisecond,
}

func clusterInfo() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: task.ClusterInfo}}
}

func apiServerAddress() string {
	return strings.Trim(strings.TrimPrefix(env.Config.Host, "https://"), "/")
}

var prepareCluster = sync.OnceValue(func() error {
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{Clusters: map[string]*clientcmdapi.Cluster{
		"": {Server: env.Config.Host, CertificateAuthorityData: env.Config.CAData},
	}})
	info := clusterInfo()
	info.Data = map[string]string{"kubeconfig": string(kubeconfig)}
	return errors.Join(err, grant(metav1.NamespaceSystem, metav1.NamespaceSystem), grant(metav1.NamespacePublic, metav1.NamespacePublic),
		env.Client.Create(context.Background(), info))
})

// grant gives the operator the chart's rules for one namespace.
func grant(place, namespace string) error {
	var rules map[string][]rbacv1.PolicyRule
	text, err := os.ReadFile(chart + "/files/rbac-namespaces.yaml")
	if err := errors.Join(err, yaml.UnmarshalStrict(text, &rules)); err != nil {
		return err
	}
	ctx, meta := context.Background(), metav1.ObjectMeta{Namespace: namespace, Name: "operator"}
	if err := errors.Join(env.Client.Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: rules[place]}), env.Client.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: meta, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "operator"}}, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "operator"},
	})); err != nil {
		return err
	}
	return await.Poll(ctx, await.Patience, func() error {
		api := corev1client.NewForConfigOrDie(env.OperatorConfig)
		if place == metav1.NamespacePublic {
			_, err := api.ConfigMaps(namespace).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + task.ClusterInfo})
			return err
		}
		_, err := api.Secrets(namespace).List(ctx, metav1.ListOptions{})
		return err
	})
}

// follow calls handle for each change, and watches again if the server ends the watch.
func (w *world) follow(list client.ObjectList, namespace string, handle func(watch.Event)) {
	w.background.Go(func() {
		for w.t.Context().Err() == nil {
			changes, err := env.Client.Watch(w.t.Context(), list, client.InNamespace(namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
			if err != nil {
				continue
			}
			for change := range changes.ResultChan() {
				if change.Type != watch.Error {
					handle(change)
				}
			}
		}
	})
}

func (w *world) signTokens() {
	w.follow(&corev1.SecretList{}, metav1.NamespaceSystem, func(change watch.Event) {
		token := change.Object.(*corev1.Secret)
		if change.Type == watch.Added && strings.HasPrefix(token.Labels[v1beta1.LabelHelper], w.name+"-") {
			patch := fmt.Appendf(nil, `{"data": {"jws-kubeconfig-%s": "signature"}}`, token.Data["token-id"])
			_ = env.Client.Patch(w.t.Context(), clusterInfo(), client.RawPatch(types.MergePatchType, patch)) // It fails only as the test ends.
		}
	})
}

// runJobs runs a worker for each Job, with the rights of that Job's service account.
func (w *world) runJobs() {
	stops := map[types.UID]context.CancelFunc{}
	w.follow(&batchv1.JobList{}, w.name, func(change watch.Event) {
		job := change.Object.(*batchv1.Job)
		if stop := stops[job.UID]; stop != nil || job.Labels[v1beta1.LabelHelper] == "" {
			if stop != nil && change.Type == watch.Deleted {
				stop()
			}
			return
		}
		ctx, stop := context.WithCancel(w.t.Context())
		stops[job.UID] = stop
		w.background.Go(func() { w.runPod(ctx, job) })
	})
}

func (w *world) runPod(ctx context.Context, job *batchv1.Job) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: w.name, GenerateName: "worker-", Labels: job.Spec.Template.Labels}, Spec: job.Spec.Template.Spec}
	if err := env.Client.Create(ctx, pod); err != nil {
		w.t.Logf("creating the worker's pod: %v", err)
		return
	}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "worker", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
	if env.Client.Status().Update(ctx, pod) != nil {
		return
	}
	config := rest.CopyConfig(env.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + w.name + ":" + pod.Spec.ServiceAccountName
	for ctx.Err() == nil {
		process, kill := context.WithCancel(ctx)
		w.killWorker.Store(&kill)
		program := worker.Worker{
			API: corev1client.NewForConfigOrDie(config), Namespace: w.name, RunID: job.Name, BundleRoot: w.bundleRoot, Pace: w.pace, Log: zap.New(zap.WriteTo(&w.workerLog)),
		}
		if program.Run(process) != nil {
			time.Sleep(testPace.FirstRetry) // As a kubelet backs off.
		}
		kill()
	}
}

// kubeadm refuses what the real one would, and registers the Node as its kubelet would.
func (w *world) kubeadm(m *sshtest.Machine, config machine.JoinConfiguration) ([]byte, error) {
	ctx := w.t.Context()
	id, secret, _ := strings.Cut(config.Discovery.TLSBootstrapToken, ".")
	w.tokensUsed.Store(secret, id)
	token, info := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "bootstrap-token-" + id}}, clusterInfo()
	if err := errors.Join(await.Reread(ctx, env.Client, token), await.Reread(ctx, env.Client, info)); err != nil {
		return nil, err
	}
	expiry, _ := time.Parse(time.RFC3339, string(token.Data["expiration"]))
	if string(token.Data["token-secret"]) != secret || expiry.Before(time.Now()) {
		return nil, errors.New("the token is not valid")
	}
	authorities, _ := cert.ParseCertsPEM(env.Config.CAData)
	hash := fmt.Sprintf("sha256:%x", sha256.Sum256(authorities[0].RawSubjectPublicKeyInfo))
	if discovery := config.Discovery.BootstrapToken; config.Discovery.File.KubeConfigPath == "" &&
		(info.Data["jws-kubeconfig-"+id] == "" || discovery.APIServerEndpoint != apiServerAddress() || !slices.Contains(discovery.CACertHashes, hash)) {
		return nil, errors.New("discovery failed")
	}
	node := nodeAt(config.NodeRegistration.Name, m.Address, m.State().MachineID)
	key, value, _ := strings.Cut(config.NodeRegistration.KubeletExtraArgs[0].Value, "=")
	node.Labels, node.Spec.Taints = map[string]string{key: value}, config.NodeRegistration.Taints
	return env.Config.CAData, env.Client.Create(ctx, node)
}

func nodeAt(name, address, machineID string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
		Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		NodeInfo:   corev1.NodeSystemInfo{MachineID: machineID},
	}}
}

func (w *world) setReady(node *corev1.Node, status corev1.ConditionStatus) {
	w.t.Helper()
	require.NoError(w.t, await.Reread(w.t.Context(), env.Client, node))
	node.Status.Conditions[0].Status = status
	require.NoError(w.t, env.Client.Status().Update(w.t.Context(), node))
}
