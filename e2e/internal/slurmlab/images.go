// Package slurmlab runs Slurm clusters in the lab, for the demo and the e2e suites.
package slurmlab

import (
	"context"
	"os"
	"strings"

	"quintet.dev/e2e/internal/image"
	"quintet.dev/e2e/internal/lab"
)

// ImageTag is the tag under which the operator looks for Slurm's images by default.
const ImageTag = "24.11"

// WorkerImage is the image of a worker that names none.
const WorkerImage = lab.Registry + "slurmd:" + ImageTag

var daemons = []string{"slurmctld", "slurmd", "slurmrestd", "slurmdbd", "login"}

// BuildImages builds Slurm's images and returns their names, tagged by content.
func BuildImages(ctx context.Context, l *lab.Lab) ([]string, error) {
	source := func(name string) string { return l.Path("deploy", "images", "slurm", name) }
	packages, err := os.ReadFile(source("packages.txt"))
	if err != nil {
		return nil, err
	}
	dockerfile, err := os.ReadFile(source("Dockerfile"))
	if err != nil {
		return nil, err
	}
	base, err := l.Bases.Debian(ctx, "slurm", strings.Fields(string(packages))...)
	if err != nil {
		return nil, err
	}
	var refs []string
	for _, daemon := range daemons {
		ref, err := image.Build(ctx, image.Spec{
			Repository: lab.Registry + daemon, Dockerfile: string(dockerfile), Target: daemon,
			Args:  map[string]string{"BASE": base},
			Files: map[string]string{"packages.txt": source("packages.txt"), "files": source("files")},
		})
		if err == nil {
			err = image.Tag(ctx, ref, defaultName(ref))
		}
		if err != nil {
			return nil, err
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

func defaultName(ref string) string {
	repository, _ := image.Split(ref)
	return repository + ":" + ImageTag
}

// LoadImages puts Slurm's images on the workers under their default names.
func LoadImages(ctx context.Context, l *lab.Lab) error {
	refs, err := BuildImages(ctx, l)
	if err != nil {
		return err
	}
	if err := l.Load(ctx, refs...); err != nil {
		return err
	}
	for _, ref := range refs {
		if err := l.Alias(ctx, ref, defaultName(ref)); err != nil {
			return err
		}
	}
	return nil
}
