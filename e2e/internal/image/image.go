// Package image builds container images, each tagged with a hash of what went into it
// and built only if the engine lacks that tag.
package image

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"quintet.dev/e2e/internal/command"
)

// Spec describes an image.
type Spec struct {
	// Repository is its name without a tag.
	Repository string
	// Dockerfile is the text of one.
	Dockerfile string
	Target     string
	Args       map[string]string
	// Files maps a name in the build context to a file or folder on this machine.
	Files map[string]string
	// Prepare, if set, adds to the context. It is called only for a build, so
	// Inputs must name everything that its result depends on.
	Prepare func(contextDir string) error
	Inputs  []string
}

// Build returns the name and tag of the image, building it if needed.
func Build(ctx context.Context, spec Spec) (string, error) {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q %q %q", spec.Dockerfile, spec.Target, spec.Args, spec.Inputs)
	for _, name := range slices.Sorted(maps.Keys(spec.Files)) {
		if err := hashTree(digest, name, spec.Files[name]); err != nil {
			return "", err
		}
	}
	return cached(ctx, spec.Repository, digest, func(ref, dir string) error {
		for name, source := range spec.Files {
			if _, err := command.Output(ctx, "cp", "-RL", source, filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		if spec.Prepare != nil {
			if err := spec.Prepare(dir); err != nil {
				return err
			}
		}
		if err := os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte(spec.Dockerfile), 0o644); err != nil {
			return err
		}
		args := []string{"build", "--force-rm", "--tag", ref, "--target", spec.Target}
		for name, value := range spec.Args {
			args = append(args, "--build-arg", name+"="+value)
		}
		_, err := command.Output(ctx, "docker", append(args, dir)...)
		return err
	})
}

func cached(ctx context.Context, repository string, digest hash.Hash, build func(ref, scratchDir string) error) (string, error) {
	ref := fmt.Sprintf("%s:%x", repository, digest.Sum(nil)[:6])
	unlock, err := command.Lock(ctx, repository)
	if err != nil {
		return "", err
	}
	defer unlock()
	if Exists(ctx, ref) {
		return ref, nil
	}
	log.Printf("Building image %s", ref)
	dir, err := os.MkdirTemp("", "quintet-image-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	return ref, build(ref, dir)
}

func hashTree(digest hash.Hash, name, root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		fmt.Fprintf(digest, "%q %t %d", name+strings.TrimPrefix(path, root), info.Mode()&0o100 != 0, info.Size())
		_, err = io.Copy(digest, file)
		return err
	})
}

// Exists reports whether the engine has an image.
func Exists(ctx context.Context, ref string) bool {
	_, err := command.Output(ctx, "docker", "image", "inspect", "--format", "{{.Id}}", ref)
	return err == nil
}

// Tag gives an image a further name.
func Tag(ctx context.Context, ref, alias string) error {
	_, err := command.Output(ctx, "docker", "tag", ref, alias)
	return err
}

// Save writes images to an archive that `ctr images import` reads.
func Save(ctx context.Context, path string, refs ...string) error {
	_, err := command.Output(ctx, "docker", append([]string{"save", "--output", path}, refs...)...)
	return err
}

// Split returns the repository and the tag of an image's name.
func Split(ref string) (repository, tag string) {
	colon := strings.LastIndex(ref, ":")
	return ref[:colon], ref[colon+1:]
}
