package nodeimage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"quintet.dev/e2e/internal/image"
)

// preloaded is an image that a node imports before its kubelet starts.
type preloaded struct {
	ref              string
	controlPlaneOnly bool
	// program, if set, is a file to put on the image's PATH.
	program string
	// steps follow that in the Dockerfile.
	steps string
}

// The CoreDNS at hand is too old for the Corefile that kubeadm passes, so it brings its own.
// That denies outside names at once: no upstream server would answer, and Slurm looks up every peer.
const coreDNSSteps = `RUN printf 'cluster.local in-addr.arpa ip6.arpa {\n errors\n health\n ready\n kubernetes cluster.local in-addr.arpa ip6.arpa {\n  pods insecure\n }\n}\n' >/Corefile \
	&& printf '. {\n template ANY ANY {\n  rcode NXDOMAIN\n }\n}\n' >>/Corefile
ENTRYPOINT ["sh", "-c", "exec coredns -conf /Corefile"]`

const pauseSteps = `FROM scratch
COPY --from=toolbox /usr/bin/catatonit /pause
USER 65535:65535
ENTRYPOINT ["/pause", "-P"]`

// savePreloaded writes the archives that files/usr/local/bin/import-images reads.
func (b Builder) savePreloaded(ctx context.Context, version, dir string) error {
	names, err := b.kubeadmImages(ctx, version)
	if err != nil {
		return err
	}
	// conda-forge's binaries need glibc's loader, so even they cannot start from scratch.
	toolbox, err := b.Bases.Toolbox(ctx)
	if err != nil {
		return err
	}
	for _, build := range [][2]string{{"e2e", "./cmd/labnet"}, {"tools", "github.com/rancher/local-path-provisioner"}} {
		if _, err := b.goTool(ctx, build[0], "build", "-ldflags", "-s -w", "-o", b.Bin+"/", build[1]); err != nil {
			return err
		}
	}
	var everywhere, controlPlane []string
	for _, part := range []preloaded{
		{ref: names["etcd"], program: "etcd", controlPlaneOnly: true},
		{ref: names["kube-apiserver"], program: "kube-apiserver", controlPlaneOnly: true},
		{ref: names["kube-controller-manager"], program: "kube-controller-manager", controlPlaneOnly: true},
		{ref: names["kube-scheduler"], program: "kube-scheduler", controlPlaneOnly: true},
		{ref: provisionerImage, program: "local-path-provisioner", controlPlaneOnly: true},
		{ref: names["coredns"], program: "coredns", steps: coreDNSSteps},
		{ref: names["kube-proxy"], program: "kube-proxy"},
		{ref: names["pause"], steps: pauseSteps},
		{ref: NetworkImage, program: "labnet"},
		{ref: ToolboxImage},
	} {
		if err := b.buildPart(ctx, toolbox, part); err != nil {
			return err
		}
		if part.controlPlaneOnly {
			controlPlane = append(controlPlane, part.ref)
		} else {
			everywhere = append(everywhere, part.ref)
		}
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "pause"), []byte(names["pause"]), 0o644),
		image.Save(ctx, filepath.Join(dir, "everywhere.tar"), everywhere...),
		image.Save(ctx, filepath.Join(dir, "control-plane.tar"), controlPlane...),
	)
}

func (b Builder) buildPart(ctx context.Context, toolbox string, part preloaded) error {
	repository, _ := image.Split(part.ref)
	spec := image.Spec{Repository: image.LabRegistry + filepath.Base(repository), Dockerfile: "FROM " + toolbox + " AS toolbox\n"}
	if part.program != "" {
		spec.Files = map[string]string{part.program: filepath.Join(b.Bin, part.program)}
		spec.Dockerfile += fmt.Sprintf("COPY %s /usr/local/bin/\n", part.program)
	}
	spec.Dockerfile += part.steps
	built, err := image.Build(ctx, spec)
	if err != nil {
		return err
	}
	return image.Tag(ctx, built, part.ref)
}
