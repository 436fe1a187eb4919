package nodetasklab

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/shared/await"
)

const (
	// Operator names the operator, and its namespace.
	Operator = "nodetask-operator"
	// CredentialNamespace is the one that people who move over have.
	CredentialNamespace = "edge-system"
	// Patience bounds an installation and a join.
	Patience = 10 * time.Minute
)

var (
	// ProxyNode runs the tasks' Jobs.
	ProxyNode = lab.Workers[0]
	// Taint keeps the lab's other pods off the machines.
	Taint = corev1.Taint{Key: "quintet.dev/lab-machine", Effect: corev1.TaintEffectNoSchedule}
	// Toleration lets a pod run on them.
	Toleration = corev1.Toleration{Key: Taint.Key, Operator: corev1.TolerationOpExists}
)

func init() { utilruntime.Must(v1beta1.AddToScheme(scheme.Scheme)) }

// Install installs the operator with a bundle for the lab's cluster.
func Install(ctx context.Context, l *lab.Lab) error {
	bundle, err := BuildBundle(ctx, l)
	if err != nil {
		return err
	}
	// Only the tasks' Jobs use it, so the other workers are spared the import.
	if err := errors.Join(l.LoadOn(ctx, []string{ProxyNode}, bundle), l.RestrictedNamespace(ctx, CredentialNamespace)); err != nil {
		return err
	}
	return l.Install(ctx, Operator, "--set-string", "bundleImage="+bundle, "--set-string", "credentialNamespace="+CredentialNamespace)
}

// Credential is a Secret with a key for root on Bare machines, or a password for SudoUser on Prepared ones.
type Credential struct {
	Secret *corev1.Secret
	// User is empty for root.
	User string

	authorizedKey []byte
	password      string
}

// NewCredential makes one for a kind of machine, in place of any of that name.
func NewCredential(ctx context.Context, l *lab.Lab, name string, kind Kind) (Credential, error) {
	credential := Credential{Secret: &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: CredentialNamespace, Name: name}}}
	if kind == Prepared {
		credential.User, credential.password = SudoUser, "it's $"+rand.Text()
		credential.Secret.StringData = map[string]string{v1beta1.SecretKeyPassword: credential.password + "\n"}
	} else {
		public, private, _ := ed25519.GenerateKey(rand.Reader)
		authorized, publicErr := ssh.NewPublicKey(public)
		block, err := ssh.MarshalPrivateKey(private, "")
		if err := errors.Join(publicErr, err); err != nil {
			return credential, err
		}
		credential.authorizedKey = ssh.MarshalAuthorizedKey(authorized)
		credential.Secret.StringData = map[string]string{v1beta1.SecretKeyPrivateKey: string(pem.EncodeToMemory(block))}
	}
	return credential, errors.Join(client.IgnoreNotFound(l.Client.Delete(ctx, credential.Secret)), l.Client.Create(ctx, credential.Secret))
}

// NewTask returns a task, not yet created, that adds machines with Taint.
func NewTask(name string, credential Credential, machines ...*Machine) *v1beta1.NodeTask {
	task := &v1beta1.NodeTask{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1beta1.NodeTaskSpec{
		NodeNamePrefix: name, ProxyNode: ProxyNode, SSHCredential: credential.Secret.Name, SSHUser: credential.User,
		NodeTaints: []v1beta1.Taint{{Key: Taint.Key, Effect: Taint.Effect}},
		// A container cannot read its kernel's configuration; kind skips this check too.
		IgnorePreflightErrors: []string{"SystemVerification"},
	}}
	for _, m := range machines {
		task.Spec.TargetMachines = append(task.Spec.TargetMachines, m.Address)
	}
	return task
}

// StatusOf returns what a task last said of a machine.
func StatusOf(task *v1beta1.NodeTask, m *Machine) v1beta1.MachineStatus {
	for _, status := range task.Status.Machines {
		if status.Address == m.Address {
			return status
		}
	}
	return v1beta1.MachineStatus{}
}

// AwaitNode rereads a task until the machine is done and Ready, and returns its Node's name.
func AwaitNode(ctx context.Context, l *lab.Lab, task *v1beta1.NodeTask, m *Machine) (string, error) {
	err := await.Poll(ctx, Patience, func() error {
		if err := await.Reread(ctx, l.Client, task); err != nil || StatusOf(task, m).NodeReady {
			return err
		}
		return fmt.Errorf("the machine is at %+v, and the task has %+v", StatusOf(task, m), task.Status.Conditions)
	})
	return StatusOf(task, m).Name, err
}

// DeleteTask deletes a task and waits until it is gone.
func DeleteTask(ctx context.Context, l *lab.Lab, name string) error {
	task := &v1beta1.NodeTask{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if err := l.Client.Delete(ctx, task); err != nil {
		return client.IgnoreNotFound(err)
	}
	return await.Poll(ctx, await.Patience, func() error { return await.Absent(ctx, l.Client, task) })
}

func forgetHostKey(ctx context.Context, l *lab.Lab, address string) error {
	known := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: CredentialNamespace, Name: "nodetask-known-hosts"}}
	return client.IgnoreNotFound(l.Client.Patch(ctx, known, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"data": {"%s_22": null}}`, address))))
}
