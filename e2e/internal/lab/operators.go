package lab

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"quintet.dev/e2e/internal/command"
	"quintet.dev/e2e/internal/image"
)

// Registry starts the names of the images that a release has.
const Registry = "registry.quintet.dev/"

// OperatorImage builds an operator with the Makefile and its Dockerfile.
func (l *Lab) OperatorImage(ctx context.Context, name string) (string, error) {
	if _, err := command.Output(ctx, "make", "-C", l.Root, "build", "MODULE="+name); err != nil {
		return "", err
	}
	base, err := l.Bases.Static(ctx)
	if err != nil {
		return "", err
	}
	dockerfile, err := os.ReadFile(l.Path(name, "Dockerfile"))
	if err != nil {
		return "", err
	}
	ref, err := image.Build(ctx, image.Spec{
		Repository: Registry + name, Dockerfile: string(dockerfile),
		Args: map[string]string{"BASE": base}, Files: map[string]string{name: l.Path("bin", name)},
	})
	if err != nil {
		return "", err
	}
	return ref, image.Tag(ctx, ref, Registry+name+":"+cmp.Or(os.Getenv("VERSION"), "dev"))
}

// Install builds an operator and installs or upgrades its chart, as a release of its name
// in a namespace of its name. That namespace enforces the restricted Pod Security level.
func (l *Lab) Install(ctx context.Context, name string, helmArgs ...string) error {
	ref, err := l.OperatorImage(ctx, name)
	if err != nil {
		return err
	}
	if err := l.Load(ctx, ref); err != nil {
		return err
	}
	log.Printf("Installing the chart %s", name)
	if err := l.RestrictedNamespace(ctx, name); err != nil {
		return err
	}
	// Helm refuses a release whose last operation was interrupted.
	if _, err := l.Kubectl(ctx, "delete", "secrets", "--namespace", name, "--selector", "owner=helm,status in (pending-install,pending-upgrade)"); err != nil {
		return err
	}
	_, tag := image.Split(ref)
	_, err = l.Helm(ctx, append([]string{
		"upgrade", "--install", name, l.Path("deploy", "charts", name), "--namespace", name,
		"--set-string", "image.tag=" + tag, "--force-conflicts", "--wait", "--timeout", "5m",
	}, helmArgs...)...)
	return err
}

// RestrictedNamespace makes a namespace that enforces the restricted Pod Security level.
func (l *Lab) RestrictedNamespace(ctx context.Context, name string) error {
	if err := l.Apply(ctx, name, ""); err != nil {
		return err
	}
	_, err := l.Kubectl(ctx, "label", "--overwrite", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
	return err
}

// Load puts images on the workers that lack them. It goes by name, so it is for tags that name their content.
func (l *Lab) Load(ctx context.Context, refs ...string) error { return l.LoadOn(ctx, Workers, refs...) }

// LoadOn is Load for the given containers, which run containerd.
func (l *Lab) LoadOn(ctx context.Context, nodes []string, refs ...string) error {
	dir, err := os.MkdirTemp("", "quintet-load-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	archive, saved := filepath.Join(dir, "images.tar"), false
	for _, node := range nodes {
		list, err := command.Output(ctx, "docker", ctr(node, "list", "--quiet")...)
		if err != nil {
			return err
		}
		present := strings.Fields(list)
		if !slices.ContainsFunc(refs, func(ref string) bool { return !slices.Contains(present, ref) }) {
			continue
		}
		if !saved {
			log.Printf("Loading %s into the lab", strings.Join(refs, ", "))
			if err := image.Save(ctx, archive, refs...); err != nil {
				return err
			}
			saved = true
		}
		if err := importArchive(ctx, node, archive); err != nil {
			return fmt.Errorf("loading images into %s: %w", node, err)
		}
	}
	return nil
}

// Import puts the images of an archive on all workers.
func (l *Lab) Import(ctx context.Context, archive string) error {
	for _, node := range Workers {
		if err := importArchive(ctx, node, archive); err != nil {
			return fmt.Errorf("loading images into %s: %w", node, err)
		}
	}
	return nil
}

// Alias gives a loaded image a further name on the workers.
func (l *Lab) Alias(ctx context.Context, ref, alias string) error {
	for _, node := range Workers {
		if _, err := command.Output(ctx, "docker", ctr(node, "tag", "--force", ref, alias)...); err != nil {
			return err
		}
	}
	return nil
}

func importArchive(ctx context.Context, node, path string) error {
	archive, err := os.Open(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	_, err = command.Feed(ctx, archive, "docker", ctr(node, "import", "-")...)
	return err
}

func ctr(node string, args ...string) []string {
	return append([]string{"exec", "--interactive", node, "ctr", "--namespace", "k8s.io", "images"}, args...)
}
