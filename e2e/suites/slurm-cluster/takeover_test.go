//go:build e2e

package slurmcluster

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quintet.dev/e2e/internal/slurmlab"
	"quintet.dev/slurm-operator/api/v1beta1"
)

const (
	previous  = "previous"
	oldSet    = "slurm-worker-old"
	oldWorker = oldSet + "-0"
)

var crds = []string{
	"crd/accountings.slinky.slurm.net", "crd/controllers.slinky.slurm.net", "crd/loginsets.slinky.slurm.net",
	"crd/nodesets.slinky.slurm.net", "crd/restapis.slinky.slurm.net", "crd/tokens.slinky.slurm.net",
}

func emptyChart(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("apiVersion: v2\nname: previous\nversion: 1.1.0\n"), 0o644))
	return dir
}

// installPrevious has another release own the CRDs, with no policy that keeps them, and a running cluster.
func installPrevious(t *testing.T, c slurmlab.Cluster) {
	dir := emptyChart(t)
	require.NoError(t, os.CopyFS(filepath.Join(dir, "templates"), os.DirFS(suite.Path("deploy", "charts", slurmlab.Operator, "files", "crds"))))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "templates", "cluster.yaml"), []byte(read(t, "testdata/previous-release.yaml")), 0o644))
	t.Cleanup(func() {
		if t.Failed() {
			assert.NoError(t, suite.Lab.Install(context.Background(), slurmlab.Operator, "--take-ownership"), "giving the CRDs back")
		}
	})
	helm(t, c, "install", previous, dir, "--take-ownership", "--force-conflicts")

	uid := func(object string) string {
		return kubectl(t, c, "get", object, "--output", "jsonpath={.metadata.uid}")
	}
	kubectl(t, c, "patch", "nodeset", oldSet, "--subresource=status", "--type=merge", "--patch", `{"status":{"nodeSetHash":"5d8f7c9b4","observedGeneration":1,"selector":""}}`)
	require.NoError(t, suite.Apply(t.Context(), c.Namespace, read(t, "testdata/previous-children.yaml",
		"NAMESPACE", c.Namespace, "CONTROLLER_UID", uid("controller/slurm"), "NODESET_UID", uid("nodeset/"+oldSet))))
	awaitOutput(t, "idle", func() (string, error) { return c.Run(t.Context(), "sinfo", "--noheader", "--format=%T") })
}

// TestTakeover follows docs/slurm-migration.md.
func TestTakeover(t *testing.T) {
	c := begin(t)
	installPrevious(t, c)
	running, err := c.Submit(t.Context(), untilReleased)
	require.NoError(t, err)
	require.NoError(t, c.AwaitJob(t.Context(), running, "RUNNING"))
	queued, err := c.Submit(t.Context(), "true", "--dependency=afterok:"+running)
	require.NoError(t, err)
	taken := []string{"secret/slurm-auth-slurm", "secret/slurm-auth-jwt", "controller/slurm", "nodeset/" + oldSet}
	everything := slices.Concat([]string{"pod/" + oldWorker}, taken, crds)
	fields := func(objects []string, path string) []string {
		return strings.Fields(kubectl(t, c, append([]string{"get", "--output", "jsonpath={.items[*]." + path + "}"}, objects...)...))
	}
	before := fields(everything, "metadata.uid")

	require.NoError(t, suite.Lab.Install(t.Context(), slurmlab.Operator, "--take-ownership"))
	kubectl(t, c, "annotate", "controller/slurm", "nodeset/"+oldSet, "quintet.dev/paused-")
	controller, set := &v1beta1.Controller{ObjectMeta: c.Meta(c.Name)}, &v1beta1.NodeSet{ObjectMeta: c.Meta(oldSet)}
	awaitReady(t, controller, set)

	helm(t, c, "install", c.Name, chart(), "--take-ownership", "--force-conflicts", "--set", "nodeSets.cpu.enabled=false",
		"--set-json", "nodeSets.old="+kubectl(t, c, "get", "nodeset", oldSet, "--output", "jsonpath={.spec}"))
	kubectl(t, c, slices.Concat([]string{"annotate"}, taken, []string{"helm.sh/resource-policy=keep"})...)
	// The CRDs are the whole lab's, so each step that could delete them is checked first.
	require.Equal(t, "keep keep keep keep keep keep", strings.Join(fields(crds, `metadata.annotations.helm\.sh/resource-policy`), " "))
	helm(t, c, "upgrade", previous, emptyChart(t))
	require.Empty(t, helm(t, c, "get", "manifest", previous))
	helm(t, c, "uninstall", previous)

	awaitReady(t, controller, set)
	assert.Equal(t, before, fields(everything, "metadata.uid"))
	assert.Empty(t, fields(everything, "metadata.deletionTimestamp"))
	assert.NotContains(t, fields(everything, `metadata.annotations.meta\.helm\.sh/release-name`), previous)
	assert.EqualValues(t, 1, set.Status.UpdatedReplicas, "the worker counts as up to date")
	assert.Equal(t, "0", kubectl(t, c, "get", "pod", oldWorker, "--output", "jsonpath={.status.containerStatuses[0].restartCount}"))

	require.NoError(t, c.AwaitJob(t.Context(), running, "RUNNING"))
	kubectl(t, c, "exec", oldWorker, "--", "touch", "/tmp/release")
	require.NoError(t, c.AwaitJob(t.Context(), running, "COMPLETED"))
	require.NoError(t, c.AwaitJob(t.Context(), queued, "COMPLETED"))
}
