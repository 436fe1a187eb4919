package monitoring

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"quintet.dev/e2e/internal/command"
)

const (
	root     = "../../.."
	promtool = root + "/.cache/bin/promtool"
)

func TestEveryAlertFiresAndStaysQuiet(t *testing.T) {
	files, err := filepath.Glob(root + "/deploy/charts/*/files/alerts.yaml")
	require.NoError(t, err)
	queries, err := readQueries(root)
	require.NoError(t, err)
	require.Len(t, queries, len(files), "the dashboard has a row for each operator")
	manual, err := os.ReadFile(root + "/docs/monitoring.md")
	require.NoError(t, err)

	for operator := range queries {
		t.Run(operator, func(t *testing.T) {
			path := root + "/deploy/monitoring/alert-tests/" + operator + ".yaml"
			_, err := command.Output(t.Context(), promtool, "test", "rules", path)
			require.NoError(t, err)

			fires, quiet := testedAlerts(t, path)
			for _, q := range queries[operator] {
				if q.isAlert {
					assert.Contains(t, fires, q.source, "no case in which it fires")
					assert.Contains(t, quiet, q.source, "no case in which it stays quiet")
					assert.Regexp(t, "`"+q.source+"`", string(manual))
				}
			}
		})
	}
}

func testedAlerts(t *testing.T, path string) (fires, quiet []string) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var file struct {
		Tests []struct {
			Cases []struct {
				Alertname string
				Want      []struct{} `json:"exp_alerts"`
			} `json:"alert_rule_test"`
		}
	}
	require.NoError(t, yaml.Unmarshal(text, &file))
	for _, test := range file.Tests {
		for _, c := range test.Cases {
			if len(c.Want) > 0 {
				fires = append(fires, c.Alertname)
			} else {
				quiet = append(quiet, c.Alertname)
			}
		}
	}
	return fires, quiet
}

func TestEvaluateFindsFaultyQueries(t *testing.T) {
	const served = `workers{namespace="hpc",state="ready"} 2` + "\n"
	for _, test := range []struct {
		name, fault string
		query       query
	}{
		{name: "a sound panel", query: query{expr: `sum by (state) (rate(workers{namespace="hpc"}[4m])) or vector(0)`, shown: []string{"state"}}},
		{name: "a quiet alert", query: query{expr: `workers > 5 and ignoring(state) workers`, shown: []string{"namespace"}, isAlert: true}},
		{name: "an empty panel", query: query{expr: `workers > 5`}, fault: "returns nothing"},
		{name: "bad syntax", query: query{expr: `workers >`, isAlert: true}, fault: "it is invalid"},
		{name: "an unknown metric", query: query{expr: `workers or wrokers`}, fault: "nothing matches wrokers"},
		{name: "an unknown value", query: query{expr: `workers{state="redy"} > 5`, isAlert: true}, fault: "nothing matches workers"},
		{name: "an unknown group", query: query{expr: `sum by (pool) (workers)`}, fault: "no series has the label pool"},
		{name: "an unknown matcher", query: query{expr: `workers{phase!="x"}`}, fault: "no series has the label phase"},
		{name: "a legend's label summed away", query: query{expr: `sum(workers)`, shown: []string{"state"}}, fault: "lacks the label state"},
		{name: "an exported label", query: query{expr: `workers`, shown: []string{"exported_namespace"}, isAlert: true}, fault: "label exported_namespace"},
	} {
		t.Run(test.name, func(t *testing.T) {
			samples, err := parseSamples(served)
			require.NoError(t, err)
			addTargetLabels(samples, map[model.LabelName]string{"namespace": "operator", "job": "metrics"})
			if err := evaluate(t.Context(), promtool, []query{test.query}, samples); test.fault == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, test.fault)
			}
		})
	}
}
