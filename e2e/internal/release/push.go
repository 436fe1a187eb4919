package release

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"quintet.dev/e2e/internal/command"
	"quintet.dev/e2e/internal/lab"
)

// Push publishes the images as <registry>/<name>, and then the charts as <registry>/charts/<name>.
// It leaves those charts and the plain YAML, all naming that registry, in the subfolder "pushed".
func (r Release) Push(ctx context.Context, registry string) error {
	registry = strings.TrimRight(strings.TrimPrefix(registry, "oci://"), "/")
	// Strict, or a name without a host would mean Docker Hub.
	charts, err := name.NewRepository(registry+"/charts", name.StrictValidation)
	if err != nil || strings.Contains(registry, "//") {
		return fmt.Errorf("REGISTRY %q must be a host and an optional path in lower case, such as registry.example.com/quintet", registry)
	}
	if _, err := os.Stat(r.path(r.sbomName())); err != nil {
		return fmt.Errorf("%s holds no release %s; run `make dist` with the same VERSION first", r.Dir, r.Version)
	}
	if err := verifyChecksums(r.Dir); err != nil {
		return fmt.Errorf("checking %s: %w", r.Dir, err)
	}
	rename := func(text string) string { return strings.ReplaceAll(text, lab.Registry, registry+"/") }
	pushed := r
	pushed.Dir = r.path("pushed")
	return pushed.replace(func(draft Release) error {
		names, err := draft.addChartsOf(ctx, r, rename)
		if err != nil {
			return err
		}
		if err := r.pushImages(ctx, rename); err != nil {
			return err
		}
		for _, chart := range names {
			log.Printf("Pushing oci://%s/charts/%s:%s", registry, chart, r.Version)
			if _, err := command.Output(ctx, r.Helm, "push", draft.chartPath(chart), "oci://"+registry+"/charts",
				fmt.Sprintf("--plain-http=%t", isLoopback(charts.RegistryStr()))); err != nil {
				return err
			}
		}
		return nil
	})
}

func isLoopback(registry string) bool {
	host := (&url.URL{Host: registry}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// addChartsOf packages another release's charts anew, and returns their names.
func (r Release) addChartsOf(ctx context.Context, other Release, editValues func(string) string) (names []string, err error) {
	unpacked, err := os.MkdirTemp("", "quintet-charts-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(unpacked)
	packages, err := fs.Glob(os.DirFS(other.path("charts")), "*.tgz")
	if err != nil {
		return nil, err
	}
	var sources []string
	for _, file := range packages {
		if _, err := command.Output(ctx, "tar", "-xzf", other.path("charts", file), "-C", unpacked); err != nil {
			return nil, err
		}
		chart := strings.TrimSuffix(file, "-"+r.Version+".tgz")
		names, sources = append(names, chart), append(sources, unpacked+"/"+chart)
	}
	return names, r.addCharts(ctx, sources, editValues)
}

// pushImages gives each tag an index of the architectures that the archives have it for.
func (r Release) pushImages(ctx context.Context, rename func(string) string) error {
	platforms, err := r.readArchives()
	if err != nil {
		return err
	}
	for _, ref := range slices.Sorted(maps.Keys(platforms)) {
		tag, err := name.NewTag(rename(ref), name.StrictValidation)
		if err != nil {
			return err
		}
		log.Printf("Pushing %s", tag)
		index := mutate.AppendManifests(mutate.IndexMediaType(empty.Index, types.DockerManifestList), platforms[ref]...)
		if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return fmt.Errorf("pushing %s: %w", tag, err)
		}
	}
	return nil
}

func (r Release) readArchives() (map[string][]mutate.IndexAddendum, error) {
	files, err := fs.Glob(os.DirFS(r.path("images")), r.fileName("*", "*")+".tar")
	if len(files) == 0 {
		return nil, errors.Join(err, fmt.Errorf("%s holds no images", r.path("images")))
	}
	platforms := map[string][]mutate.IndexAddendum{}
	for _, file := range files {
		archive := r.path("images", file)
		contents, err := tarball.LoadManifest(func() (io.ReadCloser, error) { return os.Open(archive) })
		if err != nil {
			return nil, fmt.Errorf("%s: %w", archive, err)
		}
		for _, entry := range contents {
			for _, ref := range entry.RepoTags {
				found, config, err := readImage(archive, ref)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", archive, err)
				}
				platforms[ref] = append(platforms[ref], mutate.IndexAddendum{Add: found, Descriptor: v1.Descriptor{Platform: config.Platform()}})
			}
		}
	}
	return platforms, nil
}
