//go:build e2e

// Package release_test installs from a release's packages alone, in a folder outside the checkout.
package release_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/command"
	"quintet.dev/e2e/internal/lab"
	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/slurmlab"
	"quintet.dev/shared/await"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
)

const (
	slurm    = slurmlab.Operator
	yunikorn = "yunikorn-crds"
)

var suite = labtest.Suite{Operator: slurm, Install: func(context.Context, *lab.Lab) error { return v1beta1.AddToScheme(scheme.Scheme) }}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	// Clean-up runs after t.Context() is cancelled.
	cmd := exec.CommandContext(context.Background(), program, args...)
	// What was given to the make that runs this suite is not meant for one that the suite runs.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "KUBECONFIG="+suite.Kubeconfig(), "MAKEFLAGS=")
	output, err := command.Run(cmd)
	require.NoError(t, err)
	return output
}

// packages is a release's folder.
type packages struct{ dir, version string }

func build(t *testing.T, checkout, version, operators string) string {
	dir := filepath.Join(t.TempDir(), "dist")
	run(t, checkout, "make", "dist", "DIST="+dir, "VERSION="+version, "MODULE="+operators, "ARCHITECTURES="+runtime.GOARCH)
	return dir
}

func open(t *testing.T, dir string) packages {
	run(t, dir, "sha256sum", "--check", "--strict", "SHA256SUMS")
	sboms, err := filepath.Glob(filepath.Join(dir, "quintet-*.cdx.json"))
	require.NoError(t, err)
	require.Len(t, sboms, 1)
	p := packages{dir, strings.TrimSuffix(strings.TrimPrefix(filepath.Base(sboms[0]), "quintet-"), ".cdx.json")}
	require.Contains(t, run(t, dir, p.file("bin", slurm), "--version"), p.version)
	return p
}

func (p packages) file(folder, name string) string {
	return filepath.Join(p.dir, folder, name+"-"+p.version+"-linux-"+runtime.GOARCH)
}

func (p packages) chart(name string) string { return "charts/" + name + "-" + p.version + ".tgz" }

func (p packages) helm(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, p.dir, suite.Tool("helm"), args...)
}

func (p packages) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, p.dir, suite.Tool("kubectl"), args...)
}

func (p packages) load(t *testing.T, names ...string) {
	for _, name := range names {
		require.NoError(t, suite.Import(t.Context(), p.file("images", name)+".tar"))
	}
}

func (p packages) uninstall(t *testing.T, operator string) {
	p.helm(t, "uninstall", operator, "--namespace", operator, "--ignore-not-found", "--wait")
}

func (p packages) installChart(t *testing.T, operator string) {
	p.uninstall(t, operator)
	t.Cleanup(func() { p.uninstall(t, operator) })
	p.helm(t, "install", operator, p.chart(operator), "--namespace", operator, "--create-namespace", "--force-conflicts", "--wait")
}

func (p packages) applyManifests(t *testing.T, operator string) {
	dir := "manifests/" + operator + "-" + p.version
	t.Cleanup(func() {
		p.kubectl(t, "delete", "--ignore-not-found", "--filename", dir+"/operator.yaml")
		// The CRDs stay, and the other suites' Helm has to find them its own.
		p.helm(t, "install", operator, p.chart(operator), "--namespace", operator, "--set", "operator.install=false", "--take-ownership", "--force-conflicts")
		p.uninstall(t, operator)
	})
	p.kubectl(t, "apply", "--server-side", "--force-conflicts", "--filename", dir)
	p.kubectl(t, "rollout", "status", "deployment/"+operator, "--namespace", operator, "--timeout", "5m")
}

// runJob is a subtest, so that its cluster goes while the operator still runs.
func (p packages) runJob(t *testing.T) {
	var namespace string
	t.Run("a job runs", func(t *testing.T) {
		namespace = suite.Begin(t)
		p.helm(t, "install", "slurm", p.chart("slurm-cluster"), "--namespace", namespace)
		cluster := slurmlab.Cluster{Lab: suite.Lab, Namespace: namespace, Name: "slurm"}
		require.NoError(t, cluster.AwaitReady(t.Context(), "slurm-worker-cpu"))
		id, err := cluster.Submit(t.Context(), "echo $((6 * 7))")
		require.NoError(t, err)
		output, err := cluster.JobOutput(t.Context(), id)
		require.NoError(t, err)
		require.Equal(t, "42", output)

		images := p.kubectl(t, "get", "pods", "--namespace", namespace, "--output", "jsonpath={.items[*].spec.containers[*].image}")
		require.NotEmpty(t, images)
		for image := range strings.FieldsSeq(images) {
			require.True(t, strings.HasSuffix(image, ":"+slurmlab.ImageTag+"-"+p.version), image)
		}
		require.Equal(t, lab.Registry+slurm+":"+p.version, p.kubectl(t, "get", "deployment", slurm, "--namespace", slurm, "--output", "jsonpath={..image}"))
		p.helm(t, "uninstall", "slurm", "--namespace", namespace, "--wait")
	})
	if !t.Failed() {
		await.Within(t, labtest.Patience, "the cluster to go", func() error {
			return await.Absent(t.Context(), suite.Client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
		})
	}
}

// TestPackages builds a release, unless QUINTET_DIST names the folder of one.
func TestPackages(t *testing.T) {
	namespace := suite.Begin(t)
	dir := os.Getenv("QUINTET_DIST")
	if dir == "" {
		dir = build(t, suite.Root, "0.0.0-packages", slurm+" "+yunikorn)
	}
	p := open(t, dir)
	p.load(t, slurm, "slurm", yunikorn)

	t.Run("chart", func(t *testing.T) {
		p.installChart(t, slurm)
		p.runJob(t)
	})
	t.Run("plain YAML", func(t *testing.T) {
		p.uninstall(t, slurm)
		p.applyManifests(t, slurm)
		p.runJob(t)
	})
	t.Run("plain YAML with a webhook", func(t *testing.T) {
		if p.helm(t, "list", "--short", "--namespace", yunikorn) != "" {
			t.Skip("Helm has installed yunikorn-crds in this lab, under the same names")
		}
		p.applyManifests(t, yunikorn)
		await.Within(t, labtest.Patience, "the API server to trust the webhook", func() error {
			pod := &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "member", Labels: map[string]string{v1alpha1.ApplicationLabel: "none"}},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "never-pulled"}}},
			}
			if err := suite.Client.Create(t.Context(), pod, client.DryRunAll); err != nil {
				return err
			}
			return await.Equal("yunikorn", pod.Spec.SchedulerName)
		})
	})
}

// TestClone sees only what is committed.
func TestClone(t *testing.T) {
	suite.Begin(t)
	clone := filepath.Join(t.TempDir(), "quintet")
	run(t, "", "git", "clone", "--depth", "1", "file://"+suite.Root, clone)
	require.NoError(t, os.Symlink(suite.Path(".cache"), filepath.Join(clone, ".cache")))
	p := open(t, build(t, clone, "0.0.0-clone", slurm))
	require.NoError(t, os.RemoveAll(clone))

	p.load(t, slurm, "slurm")
	p.installChart(t, slurm)
	p.runJob(t)
}
