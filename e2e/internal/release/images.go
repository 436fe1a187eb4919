package release

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"quintet.dev/e2e/internal/command"
	"quintet.dev/e2e/internal/image"
	"quintet.dev/e2e/internal/lab"
	"quintet.dev/e2e/internal/slurmlab"
)

const slurmOperator = slurmlab.Operator

// addOperator adds an operator's program and image for each architecture.
func (r Release) addOperator(ctx context.Context, l *lab.Lab, operator string, architectures []string, inventory *inventory) error {
	ref, err := l.OperatorImage(ctx, operator)
	if err != nil {
		return err
	}
	exported, err := export(ctx, ref)
	if err != nil {
		return err
	}
	for _, architecture := range architectures {
		dir := l.Path("bin")
		if architecture != runtime.GOARCH {
			dir = l.Path("bin", architecture)
			if _, err := command.Output(ctx, "make", "-C", l.Root, "build", "MODULE="+operator, "GOARCH="+architecture, "BUILD_DIR="+dir); err != nil {
				return err
			}
		}
		program, err := os.ReadFile(filepath.Join(dir, operator))
		if err != nil {
			return err
		}
		if err := r.addProgram(operator, architecture, program, exported[0]); err != nil {
			return err
		}
		if err := inventory.addProgram(operator, architecture, program); err != nil {
			return err
		}
	}
	return nil
}

func (r Release) addProgram(operator, architecture string, program []byte, built v1.Image) error {
	if err := writeFile(r.path("bin", r.fileName(operator, architecture)), program, 0o755); err != nil {
		return err
	}
	if architecture != runtime.GOARCH {
		var err error
		if built, err = withProgram(built, operator, architecture, program); err != nil {
			return err
		}
	}
	return r.addArchive(operator, architecture, map[string]v1.Image{lab.Registry + operator + ":" + r.Version: built})
}

// slurmTag does not move with the next release, as Slurm's bare version does.
func (r Release) slurmTag() string { return slurmlab.ImageTag + "-" + r.Version }

func (r Release) pinSlurmImages(values string) string {
	return strings.ReplaceAll(values, "{name}:"+slurmlab.ImageTag+"\n", "{name}:"+r.slurmTag()+"\n")
}

// addSlurm adds Slurm's images, for this machine's architecture alone: their Dockerfile runs programs.
func (r Release) addSlurm(ctx context.Context, l *lab.Lab, inventory *inventory) error {
	refs, err := slurmlab.BuildImages(ctx, l)
	if err != nil {
		return err
	}
	exported, err := export(ctx, refs...)
	if err != nil {
		return err
	}
	tagged := map[string]v1.Image{}
	for i, ref := range refs {
		repository, _ := image.Split(ref)
		tagged[repository+":"+slurmlab.ImageTag], tagged[repository+":"+r.slurmTag()] = exported[i], exported[i]
		if err := inventory.addDebianImage(ctx, ref, repository, r.slurmTag()); err != nil {
			return err
		}
	}
	return r.addArchive("slurm", runtime.GOARCH, tagged)
}

// addArchive writes what `docker load` and `ctr images import` read.
func (r Release) addArchive(title, architecture string, images map[string]v1.Image) error {
	tagged := map[name.Tag]v1.Image{}
	for ref, content := range images {
		tag, err := name.NewTag(ref)
		if err != nil {
			return err
		}
		tagged[tag] = content
	}
	if err := os.MkdirAll(r.path("images"), 0o755); err != nil {
		return err
	}
	return tarball.MultiWriteToFile(r.path("images", r.fileName(title, architecture)+".tar"), tagged)
}
