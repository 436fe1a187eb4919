// Package nodeimage builds a kind node image without a registry. It stands in for
// kindest/node: same entrypoint, and a pod network and a volume provisioner of its own.
package nodeimage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"quintet.dev/e2e/internal/command"
	"quintet.dev/e2e/internal/image"
)

// Names of the images that the node image holds beyond kubeadm's.
const (
	NetworkImage     = image.LabRegistry + "labnet:1"
	provisionerImage = image.LabRegistry + "local-path-provisioner:1"
	// ToolboxImage has a shell and curl, and is on every node.
	ToolboxImage = image.LabRegistry + "toolbox:1"
)

var packages = []string{
	"systemd", "systemd-sysv", "dbus", "containerd", "runc", "containernetworking-plugins", "conntrack", "iptables",
	"nftables", "iproute2", "ethtool", "util-linux", "mount", "kmod", "procps", "ca-certificates", "curl", "jq",
}

// Builder builds the node image.
type Builder struct {
	Bases image.Bases
	// Root is the checkout, and Bin holds the Kubernetes binaries.
	Root, Bin string
}

// Build returns the node image's name.
func (b Builder) Build(ctx context.Context) (string, error) {
	if _, err := os.Stat(filepath.Join(b.Bin, "kubeadm")); err != nil {
		return "", errors.New("no node image can be pulled, and building one takes the kubelet and kubeadm from conda-forge: " +
			"install micromamba, remove .cache and try again, or name an image in KIND_NODE_IMAGE")
	}
	version, err := command.Output(ctx, filepath.Join(b.Bin, "kubeadm"), "version", "--output", "short")
	if err != nil {
		return "", err
	}
	base, err := b.Bases.Debian(ctx, "node", packages...)
	if err != nil {
		return "", err
	}
	kindFiles, err := b.KindFiles(ctx)
	if err != nil {
		return "", err
	}
	here := filepath.Join(b.Root, "e2e", "internal", "nodeimage")
	dockerfile, err := os.ReadFile(filepath.Join(here, "Dockerfile"))
	if err != nil {
		return "", err
	}
	return image.Build(ctx, image.Spec{
		Repository: image.LabRegistry + "node",
		Dockerfile: string(dockerfile),
		Args:       map[string]string{"BASE": base, "VERSION": version},
		Files: map[string]string{
			"kind": kindFiles,
			"ours": filepath.Join(here, "files"),
			// These are here for the hash alone: they decide what Prepare makes.
			"recipe": filepath.Join(here, "preload.go"),
			"labnet": filepath.Join(b.Root, "e2e", "cmd", "labnet"),
			"tools":  filepath.Join(b.Root, "tools", "go.mod"),
		},
		Prepare: func(dir string) error {
			for _, program := range []string{"kubelet", "kubeadm", "kubectl"} {
				if _, err := command.Output(ctx, "cp", "-L", filepath.Join(b.Bin, program), dir); err != nil {
					return err
				}
			}
			return b.savePreloaded(ctx, version, dir)
		},
	})
}

// KindFiles returns the folder with what kind adds to make a container pass for a machine.
func (b Builder) KindFiles(ctx context.Context) (string, error) {
	dir, err := b.goTool(ctx, "e2e", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/kind")
	return filepath.Join(dir, "images", "base", "files"), err
}

func (b Builder) goTool(ctx context.Context, module string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = filepath.Join(b.Root, module)
	cmd.Env = append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0")
	return command.Run(cmd)
}

// kubeadmImages maps each component to the name under which kubeadm expects its image.
func (b Builder) kubeadmImages(ctx context.Context, version string) (map[string]string, error) {
	list, err := command.Output(ctx, filepath.Join(b.Bin, "kubeadm"), "config", "images", "list", "--kubernetes-version", version)
	if err != nil {
		return nil, fmt.Errorf("listing kubeadm's images: %w", err)
	}
	names := map[string]string{}
	for ref := range strings.FieldsSeq(list) {
		repository, _ := image.Split(ref)
		names[filepath.Base(repository)] = ref
	}
	return names, nil
}
