// Package nodetasklab makes machines beside the lab's cluster and joins them, for the demo and the e2e suites.
package nodetasklab

import (
	"context"
	"os"
	"runtime"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/image"
	"quintet.dev/e2e/internal/lab"
	"quintet.dev/e2e/internal/nodebundle"
	"quintet.dev/e2e/internal/nodeimage"
)

// Kind is what a machine has before it is joined.
type Kind string

// The kinds.
const (
	// Bare has systemd and sshd. Root logs in with a key.
	Bare Kind = "bare"
	// Prepared also has a runtime, the kubelet, kubeadm and the images. SudoUser logs in with a password.
	Prepared Kind = "prepared"
)

// BuildBundle builds the bundle for the lab's cluster. Beside the network's images it holds Bases.Toolbox, for test pods.
func BuildBundle(ctx context.Context, l *lab.Lab) (string, error) {
	version, err := discovery.NewDiscoveryClientForConfigOrDie(l.Config).ServerVersion()
	if err != nil {
		return "", err
	}
	toolbox, err := l.Bases.Toolbox(ctx)
	if err != nil {
		return "", err
	}
	var daemons appsv1.DaemonSetList
	if err := l.Client.List(ctx, &daemons, client.InNamespace("kube-system")); err != nil {
		return "", err
	}
	spec := nodebundle.Spec{KubernetesVersion: version.GitVersion, Architectures: []string{runtime.GOARCH}, Images: []string{toolbox}}
	for _, daemon := range daemons.Items {
		for _, container := range daemon.Spec.Template.Spec.Containers {
			spec.Images = append(spec.Images, container.Image)
		}
	}
	return nodebundle.Build(ctx, l, spec)
}

func machineImage(ctx context.Context, l *lab.Lab, kind Kind) (string, error) {
	base, err := l.Bases.Debian(ctx, "machine", "systemd", "systemd-sysv", "dbus", "openssh-server", "sudo")
	if err != nil {
		return "", err
	}
	bundle, err := BuildBundle(ctx, l)
	if err != nil {
		return "", err
	}
	kindFiles, err := nodeimage.Builder{Root: l.Root}.KindFiles(ctx)
	if err != nil {
		return "", err
	}
	dockerfile, err := os.ReadFile(l.Path("e2e", "internal", "nodetasklab", "Dockerfile"))
	if err != nil {
		return "", err
	}
	return image.Build(ctx, image.Spec{
		Repository: image.LabRegistry + "machine-" + string(kind), Dockerfile: string(dockerfile), Target: string(kind),
		Args:  map[string]string{"BASE": base, "BUNDLE": bundle},
		Files: map[string]string{"kind": kindFiles},
	})
}
