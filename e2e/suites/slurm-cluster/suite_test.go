//go:build e2e

// Package slurmcluster tests a whole Slurm cluster on kind: its chart, accounting, login, tokens and external mode.
package slurmcluster

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/slurmlab"
	"quintet.dev/shared/await"
)

var suite = labtest.Suite{Operator: slurmlab.Operator, Install: slurmlab.Install}

func begin(t *testing.T) slurmlab.Cluster {
	namespace := suite.Begin(t)
	t.Parallel()
	return slurmlab.Cluster{Lab: suite.Lab, Namespace: namespace, Name: "slurm"}
}

func helm(t *testing.T, c slurmlab.Cluster, args ...string) string {
	t.Helper()
	output, err := suite.Helm(t.Context(), append([]string{"--namespace", c.Namespace}, args...)...)
	require.NoError(t, err)
	return output
}

func kubectl(t *testing.T, c slurmlab.Cluster, args ...string) string {
	t.Helper()
	output, err := suite.Kubectl(t.Context(), append([]string{"--namespace", c.Namespace}, args...)...)
	require.NoError(t, err)
	return output
}

func chart() string { return suite.Path("deploy", "charts", "slurm-cluster") }

// read returns a file with pairs of old and new text replaced.
func read(t *testing.T, path string, replacements ...string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.NewReplacer(replacements...).Replace(string(text))
}

func example(t *testing.T, name string, replacements ...string) string {
	return read(t, suite.Path(slurmlab.Operator, "examples", name), replacements...)
}

func awaitReady(t *testing.T, objects ...client.Object) {
	t.Helper()
	for _, obj := range objects {
		await.Within(t, 2*labtest.Patience, fmt.Sprintf("%T %s", obj, obj.GetName()), func() error { return await.IsReady(t.Context(), suite.Client, obj) })
	}
}

// awaitOutput repeats a command until it succeeds and its output contains want.
func awaitOutput(t *testing.T, want string, run func() (string, error)) (output string) {
	t.Helper()
	await.Within(t, labtest.Patience, fmt.Sprintf("the output %q", want), func() (err error) {
		if output, err = run(); err == nil && !strings.Contains(output, want) {
			err = fmt.Errorf("got %q", output)
		}
		return err
	})
	return output
}

// untilReleased is a job that runs until its worker has the file /tmp/release.
const untilReleased = "until [ -e /tmp/release ]; do sleep 1; done"
