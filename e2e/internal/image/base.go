package image

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"quintet.dev/e2e/internal/command"
	"quintet.dev/e2e/internal/engine"
)

// LabRegistry starts the names of images that only the lab uses. It is never contacted.
const LabRegistry = "lab.quintet.invalid/"

// Bases supplies the images that others start from.
type Bases struct {
	Engine engine.Engine
}

// Obtain reports whether the engine has an image or can pull it.
func (b Bases) Obtain(ctx context.Context, ref string) bool {
	if Exists(ctx, ref) {
		return true
	}
	if b.Engine.Private {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	_, err := command.Output(ctx, "docker", "pull", ref)
	return err == nil
}

// Debian returns Debian trixie with packages. It starts from DEBIAN_IMAGE, or the official
// image, if the user's engine can get it. Otherwise mmdebstrap makes the file system.
func (b Bases) Debian(ctx context.Context, name string, packages ...string) (string, error) {
	repository := LabRegistry + "debian-" + name
	if from := cmp.Or(os.Getenv("DEBIAN_IMAGE"), "debian:trixie-slim"); !b.Engine.Private && b.Obtain(ctx, from) {
		return Build(ctx, Spec{Repository: repository, Dockerfile: fmt.Sprintf(
			"FROM %s\nRUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends %s && rm -rf /var/lib/apt/lists/*\n",
			from, strings.Join(packages, " "))})
	}
	digest := sha256.New()
	fmt.Fprint(digest, packages)
	return cached(ctx, repository, digest, func(ref, dir string) error {
		archive := filepath.Join(dir, "root.tar")
		if err := command.Bootstrap(ctx, "apt", archive, packages); err != nil {
			return err
		}
		_, err := command.Output(ctx, "docker", "import",
			"--change", "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", archive, ref)
		return err
	})
}

// Toolbox returns a small Debian with a shell, CA certificates and network tools.
func (b Bases) Toolbox(ctx context.Context) (string, error) {
	return b.Debian(ctx, "toolbox", "ca-certificates", "catatonit", "conntrack", "curl", "iproute2", "iptables")
}

// Static returns the base for static programs: CA certificates and no shell.
func (b Bases) Static(ctx context.Context) (string, error) {
	if ref := cmp.Or(os.Getenv("STATIC_IMAGE"), "gcr.io/distroless/static:nonroot"); b.Obtain(ctx, ref) {
		return ref, nil
	}
	toolbox, err := b.Toolbox(ctx)
	if err != nil {
		return "", err
	}
	return Build(ctx, Spec{Repository: LabRegistry + "static", Dockerfile: "FROM " + toolbox + ` AS debian
FROM scratch
COPY --from=debian /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
`})
}
