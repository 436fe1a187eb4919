//go:build e2e

package slurmcluster

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/slurmlab"
	"quintet.dev/shared/await"
	"quintet.dev/slurm-operator/api/v1beta1"
)

func TestWorkersJoinAnOutsideSlurmctld(t *testing.T) {
	namespace := begin(t).Namespace
	c, err := slurmlab.NewCluster(t.Context(), suite.Lab, namespace)
	require.NoError(t, err)
	manifests := example(t, "external-slurmctld.yaml", "slurmctld.example.com, port: 6817", "outside."+c.Namespace+", port: 7817")
	// The outside slurm.conf takes the very lines that the example asks for.
	var lines []string
	for _, match := range regexp.MustCompile(`(?m)^#   (\w+=.*)$`).FindAllStringSubmatch(manifests, -1) {
		lines = append(lines, match[1])
	}
	require.NoError(t, suite.Apply(t.Context(), c.Namespace, read(t, "testdata/outside.yaml", "NAMESPACE", c.Namespace, "EXAMPLE_LINES", strings.Join(lines, "\n    "))))
	require.NoError(t, suite.Apply(t.Context(), c.Namespace, manifests))
	controller, set := &v1beta1.Controller{ObjectMeta: c.Meta("site")}, &v1beta1.NodeSet{ObjectMeta: c.Meta("cloud")}
	awaitReady(t, controller, set)
	assert.Empty(t, kubectl(t, c, "get", "statefulsets", "--output", "name"))
	assert.Equal(t, "cloud-0", kubectl(t, c, "exec", "outside", "--", "srun", "--immediate=60", "--partition=cloud", "--chdir=/tmp", "hostname"))

	id := kubectl(t, c, "exec", "outside", "--", "sbatch", "--parsable", "--partition=cloud", "--chdir=/tmp", "--wrap", untilReleased)
	state := func() (string, error) {
		return c.Exec(t.Context(), "outside", "squeue", "--noheader", "--states=all", "--jobs", id, "--format=%T")
	}
	awaitOutput(t, "RUNNING", state)
	kubectl(t, c, "scale", "nodeset", set.Name, "--replicas", "0")
	awaitOutput(t, "draining", func() (string, error) { return c.Exec(t.Context(), "outside", "sinfo", "--noheader", "--format=%T") })
	kubectl(t, c, "exec", "cloud-0", "--", "touch", "/tmp/release")
	awaitOutput(t, "COMPLETED", state)
	await.Within(t, labtest.Patience, "the worker to go", func() error {
		return await.Absent(t.Context(), suite.Client, &corev1.Pod{ObjectMeta: c.Meta("cloud-0")})
	})
}
