package release

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quintet.dev/e2e/internal/command"
	"quintet.dev/e2e/internal/lab"
)

const (
	root    = "../../.."
	version = "7.8.9-rc.1"
)

var architectures = []string{"amd64", "arm64"}

func layerWith(t *testing.T, file, content string) v1.Layer {
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	require.NoError(t, writer.WriteHeader(&tar.Header{Name: file, Mode: 0o755, Size: int64(len(content))}))
	_, err := io.WriteString(writer, content)
	require.NoError(t, errors.Join(err, writer.Close()))
	layer, err := newLayer(packed.Bytes())
	require.NoError(t, err)
	return layer
}

// smallRelease has real charts, and a tiny image in place of the one that Docker would build.
func smallRelease(t *testing.T) Release {
	built, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{User: "65532:65532"},
	})
	require.NoError(t, err)
	built, err = mutate.AppendLayers(built, layerWith(t, "ca.crt", "certificates"), layerWith(t, slurmOperator, "for "+runtime.GOARCH))
	require.NoError(t, err)

	r := Release{Dir: filepath.Join(t.TempDir(), "the dist"), Version: version, Helm: root + "/.cache/bin/helm"}
	require.NoError(t, r.replace(func(draft Release) error {
		for _, architecture := range architectures {
			require.NoError(t, draft.addProgram(slurmOperator, architecture, []byte("for "+architecture), built))
		}
		charts := []string{root + "/deploy/charts/" + slurmOperator, root + "/deploy/charts/" + slurmChart}
		return errors.Join(draft.addCharts(t.Context(), charts, draft.pinSlurmImages), newInventory(version).write(draft.path(r.sbomName())))
	}))
	return r
}

func filesIn(t *testing.T, content v1.Image) map[string]string {
	flat := mutate.Extract(content)
	defer flat.Close()
	files, entries := map[string]string{}, tar.NewReader(flat)
	for header, err := entries.Next(); !errors.Is(err, io.EOF); header, err = entries.Next() {
		require.NoError(t, err)
		text, err := io.ReadAll(entries)
		require.NoError(t, err)
		files[header.Name] = string(text)
	}
	return files
}

func TestPush(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	target := server.Listener.Addr().String() + "/team"
	r := smallRelease(t)
	require.NoError(t, r.Push(t.Context(), target+"/"))
	require.NoError(t, r.Push(t.Context(), target), "a push can be repeated")

	tag, err := name.NewTag(target + "/slurm-operator:" + version)
	require.NoError(t, err)
	for _, architecture := range architectures {
		pulled, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture}))
		require.NoError(t, err)
		require.NoError(t, validate.Image(pulled))
		config, err := pulled.ConfigFile()
		require.NoError(t, err)
		assert.Equal(t, architecture, config.Architecture)
		assert.Equal(t, "65532:65532", config.Config.User)
		assert.Equal(t, map[string]string{"ca.crt": "certificates", slurmOperator: "for " + architecture}, filesIn(t, pulled))
	}

	rendered, err := command.Output(t.Context(), r.Helm, "template", "oci://"+target+"/charts/slurm-operator", "--version", version, "--plain-http", "--set", "crds.install=false")
	require.NoError(t, err)
	plain, err := os.ReadFile(r.path("pushed", "manifests", "slurm-operator-"+version, "operator.yaml"))
	require.NoError(t, err)
	for _, text := range []string{rendered, string(plain)} {
		assert.Contains(t, text, tag.String())
		assert.Contains(t, text, target+"/{name}:24.11-"+version)
		assert.NotContains(t, text, lab.Registry)
		assert.NotContains(t, text, "kind: CustomResourceDefinition")
	}
	chart, err := command.Output(t.Context(), r.Helm, "show", "chart", "oci://"+target+"/charts/"+slurmChart, "--version", version, "--plain-http")
	require.NoError(t, err)
	assert.Contains(t, chart, `appVersion: "24.11"`)

	for _, dir := range []string{r.Dir, r.path("pushed")} {
		check := exec.CommandContext(t.Context(), "sha256sum", "--check", "--strict", checksumsName)
		check.Dir = dir
		checked, err := command.Run(check)
		require.NoError(t, err)
		assert.Contains(t, checked, "charts/index.yaml: OK")
	}

	require.NoError(t, os.WriteFile(r.chartPath(slurmChart), nil, 0o644))
	require.ErrorContains(t, r.Push(t.Context(), target), "slurm-cluster-"+version+".tgz has changed")
}

// The folder is empty, so nothing could be sent even if a name got through.
func TestPushRefuses(t *testing.T) {
	r := Release{Dir: t.TempDir(), Version: version}
	for _, target := range []string{"", "team", "http://127.0.0.1:1", "127.0.0.1:1/Team", "127.0.0.1:1/a b"} {
		assert.ErrorContains(t, r.Push(t.Context(), target), "must be a host", target)
	}
	assert.ErrorContains(t, r.Push(t.Context(), "127.0.0.1:1"), "run `make dist`")
}

func TestValidate(t *testing.T) {
	contents := Contents{Operators: []string{slurmOperator}, Architectures: architectures}
	for _, bad := range []string{"", "v1.2.3", "1.2", "1.2.3+build", "01.2.3", "1.2.3-" + strings.Repeat("a", 60)} {
		assert.ErrorContains(t, Release{Version: bad}.Validate(contents), "VERSION", bad)
	}
	r := Release{Dir: t.TempDir(), Version: version}
	require.NoError(t, r.Validate(contents))
	assert.ErrorContains(t, r.Validate(Contents{Operators: contents.Operators, Architectures: []string{"s390x"}}), "s390x")

	require.NoError(t, os.WriteFile(r.path("thesis.txt"), nil, 0o644))
	assert.ErrorContains(t, r.Validate(contents), "something other than a release")
	assert.ErrorContains(t, r.replace(func(Release) error { return errors.New("no space") }), "no space")
	assert.FileExists(t, r.path("thesis.txt"))
}

func TestSBOMListsEachModuleOnce(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	program, err := os.ReadFile(self)
	require.NoError(t, err)
	inventory, path := newInventory(version), filepath.Join(t.TempDir(), "sbom.json")
	for _, architecture := range architectures {
		require.NoError(t, inventory.addProgram("test", architecture, program))
	}
	require.NoError(t, inventory.write(path))

	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var bom cdx.BOM
	require.NoError(t, cdx.NewBOMDecoder(bytes.NewReader(text), cdx.BOMFileFormatJSON).Decode(&bom))
	refs := map[string]int{}
	for _, component := range *bom.Components {
		refs[component.BOMRef]++
	}
	assert.Contains(t, refs, "pkg:golang/stdlib@"+strings.TrimPrefix(runtime.Version(), "go"))
	require.Len(t, *bom.Dependencies, 1+len(architectures))
	for _, dependency := range *bom.Dependencies {
		for _, ref := range *dependency.Dependencies {
			assert.Equal(t, 1, refs[ref], ref)
		}
	}
}
