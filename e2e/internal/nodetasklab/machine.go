package nodetasklab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/command"
	"quintet.dev/e2e/internal/lab"
	"quintet.dev/shared/await"
)

// SudoUser logs in to a Prepared machine.
const SudoUser = "admin"

// Machine is a container on the lab's network that runs systemd.
type Machine struct {
	// Name is the container's, not the Node's.
	Name    string
	Address string

	lab *lab.Lab
}

// StartMachine starts a machine that accepts the credential, in place of any of that name.
func StartMachine(ctx context.Context, l *lab.Lab, name string, kind Kind, credential Credential) (*Machine, error) {
	m, err := StartWithoutSSH(ctx, l, name, kind)
	if err != nil {
		return m, err
	}
	if kind == Bare {
		_, err = m.feed(ctx, credential.authorizedKey, "install -D -m 600 /dev/stdin /root/.ssh/authorized_keys")
	} else {
		_, err = m.feed(ctx, []byte(SudoUser+":"+credential.password+"\n"),
			"chpasswd && systemctl start containerd && gzip -dc /images.tar.gz | ctr --namespace k8s.io images import -")
	}
	if err != nil {
		return m, err
	}
	return m, m.ChangeHostKeys(ctx)
}

// StartWithoutSSH starts a machine whose port 22 is closed.
func StartWithoutSSH(ctx context.Context, l *lab.Lab, name string, kind Kind) (*Machine, error) {
	m := &Machine{Name: name, lab: l}
	ref, err := machineImage(ctx, l, kind)
	if err != nil {
		return m, err
	}
	if err := m.Remove(ctx); err != nil {
		return m, err
	}
	if _, err := command.Output(ctx, "docker", "run", "--detach", "--tty", "--name", name, "--hostname", name, "--label", lab.ContainerLabel,
		"--network", lab.Network, "--privileged", "--cgroupns", "private", "--tmpfs", "/tmp", "--tmpfs", "/run", "--volume", "/var", ref); err != nil {
		return m, err
	}
	if m.Address, err = ContainerAddress(ctx, name); err != nil {
		return m, err
	}
	return m, await.Poll(ctx, 3*time.Minute, func() error {
		_, err := m.Shell(ctx, "systemctl is-active multi-user.target")
		return err
	})
}

// ContainerAddress returns a container's IPv4 address on the lab's network.
func ContainerAddress(ctx context.Context, name string) (string, error) {
	return command.Output(ctx, "docker", "inspect", "--format", fmt.Sprintf("{{(index .NetworkSettings.Networks %q).IPAddress}}", lab.Network), name)
}

// Shell runs a script on the machine as root, without SSH.
func (m *Machine) Shell(ctx context.Context, script string) (string, error) {
	return m.feed(ctx, nil, script)
}

func (m *Machine) feed(ctx context.Context, input []byte, script string) (string, error) {
	return command.Feed(ctx, bytes.NewReader(input), "docker", "exec", "--interactive", m.Name, "sh", "-ec", script)
}

// ChangeHostKeys starts sshd with new host keys, as re-imaging would.
func (m *Machine) ChangeHostKeys(ctx context.Context) error {
	_, err := m.Shell(ctx, `rm -f /etc/ssh/ssh_host_*
		for type in ed25519 ecdsa; do ssh-keygen -q -t $type -N "" -f /etc/ssh/ssh_host_${type}_key; done
		systemctl restart ssh`)
	return err
}

// Remove removes the container and then its Nodes, which a running kubelet could register again.
// It forgets the host key too, since the next container may get the same address.
func (m *Machine) Remove(ctx context.Context) error {
	address, err := ContainerAddress(ctx, m.Name)
	if err != nil && strings.Contains(strings.ToLower(err.Error()), "no such") {
		return nil
	}
	if _, err := command.Output(ctx, "docker", "rm", "--force", "--volumes", m.Name); err != nil || address == "" {
		return err
	}
	var nodes corev1.NodeList
	err = m.lab.Client.List(ctx, &nodes)
	for _, node := range nodes.Items {
		for _, own := range node.Status.Addresses {
			if own.Address == address {
				err = errors.Join(err, client.IgnoreNotFound(m.lab.Client.Delete(ctx, &node)))
			}
		}
	}
	return errors.Join(err, forgetHostKey(ctx, m.lab, address))
}
