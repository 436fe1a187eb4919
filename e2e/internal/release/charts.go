package release

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"quintet.dev/e2e/internal/command"
)

// slurmChart is no operator: its appVersion is Slurm's, and it has no plain YAML, which would hold keys.
const slurmChart = "slurm-cluster"

const namespaceManifest = `apiVersion: v1
kind: Namespace
metadata:
  name: %s
  labels:
    pod-security.kubernetes.io/enforce: restricted
`

func (r Release) chartPath(name string) string { return r.path("charts", name+"-"+r.Version+".tgz") }

// addCharts packages the charts in these folders with edited values, and adds their index and their plain YAML.
func (r Release) addCharts(ctx context.Context, sources []string, editValues func(string) string) error {
	for _, source := range sources {
		if err := r.addChart(ctx, source, editValues); err != nil {
			return err
		}
		if name := filepath.Base(source); name != slurmChart {
			if err := r.addManifests(ctx, name); err != nil {
				return err
			}
		}
	}
	_, err := command.Output(ctx, r.Helm, "repo", "index", r.path("charts"))
	return err
}

func (r Release) addChart(ctx context.Context, source string, editValues func(string) string) error {
	copied, err := os.MkdirTemp("", "quintet-chart-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(copied)
	if err := os.CopyFS(copied, os.DirFS(source)); err != nil {
		return err
	}
	// As text, so that `helm show values` keeps its comments.
	values, err := os.ReadFile(filepath.Join(copied, "values.yaml"))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(copied, "values.yaml"), []byte(editValues(string(values))), 0o644); err != nil {
		return err
	}
	args := []string{"package", copied, "--destination", r.path("charts"), "--version", r.Version}
	if filepath.Base(source) != slurmChart {
		args = append(args, "--app-version", r.Version)
	}
	_, err = command.Output(ctx, r.Helm, args...)
	return err
}

// addManifests writes two files, so that deleting the operator's takes no CRD, and so no user's object, with it.
func (r Release) addManifests(ctx context.Context, operator string) error {
	for _, part := range []struct{ file, head, without string }{
		{"crds.yaml", fmt.Sprintf(namespaceManifest, operator), "operator"},
		{"operator.yaml", "", "crds"},
	} {
		text, err := command.Output(ctx, r.Helm, "template", operator, r.chartPath(operator), "--namespace", operator, "--set", part.without+".install=false")
		if err != nil {
			return err
		}
		text = strings.ReplaceAll(text, "app.kubernetes.io/managed-by: Helm", "app.kubernetes.io/managed-by: kubectl")
		if err := writeFile(r.path("manifests", operator+"-"+r.Version, part.file), []byte(part.head+text+"\n"), 0o644); err != nil {
			return err
		}
	}
	return nil
}
