package nodetasklab

import (
	"context"
	"errors"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/nodetask-operator/api/v1beta1"
)

// Member is a machine that Join has made a Ready Node. A pod needs Toleration
// to run there, and Lab.LoadOn to bring its image.
type Member struct {
	*Machine
	Node string
}

// Join starts a machine and joins it with Taint and some labels; Install comes first. The container,
// the Secret and the task all get the name, in place of any earlier ones. Leave undoes it, also after an error.
func Join(ctx context.Context, l *lab.Lab, name string, kind Kind, labels map[string]v1beta1.LabelValue) (Member, error) {
	member := Member{Machine: &Machine{Name: name, lab: l}}
	if err := member.Leave(ctx); err != nil {
		return member, err
	}
	credential, err := NewCredential(ctx, l, name, kind)
	if err != nil {
		return member, err
	}
	if member.Machine, err = StartMachine(ctx, l, name, kind, credential); err != nil {
		return member, err
	}
	task := NewTask(name, credential, member.Machine)
	task.Spec.NodeLabels = labels
	if err := l.Client.Create(ctx, task); err != nil {
		return member, err
	}
	member.Node, err = AwaitNode(ctx, l, task, member.Machine)
	return member, err
}

// Leave removes the task, the container, the Node and the Secret.
func (m Member) Leave(ctx context.Context) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: CredentialNamespace, Name: m.Name}}
	return errors.Join(DeleteTask(ctx, m.lab, m.Name), m.Remove(ctx), client.IgnoreNotFound(m.lab.Client.Delete(ctx, secret)))
}

// Demo installs the operator and joins a bare machine.
func Demo(ctx context.Context, l *lab.Lab) error {
	if err := Install(ctx, l); err != nil {
		return err
	}
	log.Print("Starting a machine that has only systemd and sshd, and joining it with the NodeTask edge")
	member, err := Join(ctx, l, "edge", Bare, nil)
	if err != nil {
		return err
	}
	table, err := l.Kubectl(ctx, "get", "nodetask/edge", "node/"+member.Node)
	if err != nil {
		return err
	}
	fmt.Printf("\n%s\n\nTry next: see each machine's steps, and the task's Events.\n  kubectl describe nodetask edge\n", table)
	return nil
}
