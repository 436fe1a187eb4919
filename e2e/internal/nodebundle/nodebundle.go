// Package nodebundle builds the image from which nodetask-operator installs bare machines.
// The runtime comes from Debian's packages, and the kubelet and kubeadm from conda-forge's.
package nodebundle

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"quintet.dev/e2e/internal/command"
	"quintet.dev/e2e/internal/image"
	"quintet.dev/e2e/internal/lab"
)

// Repository is the bundle image's name without a tag.
const Repository = lab.Registry + "nodetask-bundle"

var (
	packages       = []string{"containerd", "runc", "iptables", "containernetworking-plugins"}
	condaPlatforms = map[string]string{"amd64": "linux-64", "arm64": "linux-aarch64"}
)

// Spec says which bundle to build.
type Spec struct {
	// KubernetesVersion is such as v1.34.3.
	KubernetesVersion string
	// Architectures are amd64, arm64 or both.
	Architectures []string
	// Images are added to pause and kube-proxy: those of the cluster's network, at least.
	Images []string
}

// Build returns the image's name. The image holds /bundle/<architecture>/ and no program.
func Build(ctx context.Context, l *lab.Lab, spec Spec) (string, error) {
	spec.KubernetesVersion = "v" + strings.TrimPrefix(spec.KubernetesVersion, "v")
	for _, architecture := range spec.Architectures {
		if condaPlatforms[architecture] == "" {
			return "", fmt.Errorf("the architecture %q is neither amd64 nor arm64", architecture)
		}
	}
	contents, err := listImages(ctx, l, spec)
	if err != nil {
		return "", err
	}
	inputs := slices.Concat([]string{spec.KubernetesVersion}, spec.Architectures, packages, contents.Images)
	for _, ref := range contents.Images {
		// An image that the engine lacks has no id yet, and is pulled below.
		id, _ := command.Output(ctx, "docker", "image", "inspect", "--format", "{{.Id}}", ref)
		inputs = append(inputs, id)
	}
	here := l.Path("e2e", "internal", "nodebundle")
	return image.Build(ctx, image.Spec{
		Repository: Repository, Dockerfile: "FROM scratch\nCOPY bundle /bundle\nUSER 65532:65532\n", Inputs: inputs,
		// These are here for the hash alone: they decide what Prepare makes.
		Files: map[string]string{"ours": filepath.Join(here, "files"), "recipe": filepath.Join(here, "pack.go")},
		Prepare: func(dir string) error {
			for _, architecture := range spec.Architectures {
				if err := gather(ctx, l, architecture, contents, filepath.Join(dir, "bundle", architecture)); err != nil {
					return fmt.Errorf("bundling %s for %s: %w", spec.KubernetesVersion, architecture, err)
				}
			}
			return nil
		},
	})
}

// listImages asks the kubeadm of that version, since each expects its own pause image.
func listImages(ctx context.Context, l *lab.Lab, spec Spec) (manifest, error) {
	contents := manifest{KubernetesVersion: spec.KubernetesVersion, Images: slices.Clone(spec.Images)}
	bin, err := kubernetesPrograms(ctx, l, spec.KubernetesVersion, runtime.GOARCH)
	if err != nil {
		return contents, err
	}
	list, err := command.Output(ctx, filepath.Join(bin, "kubeadm"), "config", "images", "list", "--kubernetes-version", spec.KubernetesVersion)
	for ref := range strings.FieldsSeq(list) {
		if strings.Contains(ref, "/pause:") {
			contents.SandboxImage = ref
		}
		if ref == contents.SandboxImage || strings.Contains(ref, "/kube-proxy:") {
			contents.Images = append(contents.Images, ref)
		}
	}
	slices.Sort(contents.Images)
	contents.Images = slices.Compact(contents.Images)
	return contents, err
}

// kubernetesPrograms returns a folder with the kubelet and kubeadm.
func kubernetesPrograms(ctx context.Context, l *lab.Lab, version, architecture string) (string, error) {
	if present, _ := command.Output(ctx, l.Tool("kubeadm"), "version", "--output", "short"); present == version && architecture == runtime.GOARCH {
		return l.Tool(""), nil
	}
	prefix := l.Path(".cache", "kubernetes-"+version+"-"+architecture)
	bin := filepath.Join(prefix, "bin")
	if _, err := os.Stat(filepath.Join(bin, "kubelet")); err == nil {
		return bin, nil
	}
	_, err := command.Output(ctx, "micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "--platform", condaPlatforms[architecture],
		"--override-channels", "--channel", "conda-forge", "kubernetes-node="+strings.TrimPrefix(version, "v"))
	if err != nil {
		return "", fmt.Errorf("fetching the kubelet and kubeadm from conda-forge, which takes micromamba: %w", err)
	}
	return bin, nil
}

func gather(ctx context.Context, l *lab.Lab, architecture string, contents manifest, target string) error {
	for _, ref := range contents.Images {
		if present, _ := command.Output(ctx, "docker", "image", "inspect", "--format", "{{.Architecture}}", ref); present == architecture {
			continue
		}
		if l.Engine.Private {
			return fmt.Errorf("the lab's engine has no %s image %s, and no route to a registry", architecture, ref)
		}
		if _, err := command.Output(ctx, "docker", "pull", "--platform", "linux/"+architecture, ref); err != nil {
			return err
		}
	}
	scratch, err := os.MkdirTemp("", "quintet-bundle-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	from := sources{
		debian: filepath.Join(scratch, "debian"), imageArchive: filepath.Join(scratch, "images.tar"),
		ours: l.Path("e2e", "internal", "nodebundle", "files"),
	}
	if from.kubernetes, err = kubernetesPrograms(ctx, l, contents.KubernetesVersion, architecture); err != nil {
		return err
	}
	if err := command.ExtractFor(ctx, architecture, from.debian, packages); err != nil {
		return err
	}
	if err := image.Save(ctx, from.imageArchive, contents.Images...); err != nil {
		return err
	}
	return pack(target, from, contents)
}
