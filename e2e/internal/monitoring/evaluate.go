package monitoring

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/prometheus/common/model"
	"sigs.k8s.io/yaml"

	"quintet.dev/e2e/internal/command"
)

// probe is an expression that returns something unless a query has the fault that it describes.
type probe struct{ fault, expr string }

func (q query) probes() []probe {
	// vector(1) has no labels, so it matches just the series that lack one.
	having := func(label, expr string) string { return fmt.Sprintf("(%s) unless on(%s) vector(1)", expr, label) }
	var probes []probe
	for _, selector := range q.selectors() {
		probes = append(probes, probe{"nothing matches " + selector, selector})
	}
	for _, label := range q.labels() {
		var branches []string
		for _, selector := range q.selectors() {
			branches = append(branches, "("+having(label, selector)+")")
		}
		probes = append(probes, probe{"no series has the label " + label, strings.Join(branches, " or ")})
	}
	if q.isAlert {
		return append(probes, probe{"it is invalid", "(" + q.expr + ") or vector(1)"})
	}
	probes = append(probes, probe{"it is invalid or returns nothing", q.expr})
	for _, label := range q.shown {
		probes = append(probes, probe{"its result lacks the label " + label, having(label, q.expr)})
	}
	return probes
}

// These are the parts of promtool's test files that evaluate writes.
type (
	testFile struct {
		Tests []testGroup `json:"tests"`
	}
	testGroup struct {
		Interval string        `json:"interval"`
		Series   []inputSeries `json:"input_series"`
		Cases    []exprCase    `json:"promql_expr_test"`
	}
	inputSeries struct {
		Series string `json:"series"`
		Values string `json:"values"`
	}
	exprCase struct {
		Expr string       `json:"expr"`
		At   string       `json:"eval_time"`
		Want []wantSample `json:"exp_samples"`
	}
	wantSample struct {
		Value float64 `json:"value"`
	}
)

// evaluate has promtool run the queries over five minutes in which the samples keep their values.
func evaluate(ctx context.Context, promtool string, queries []query, samples model.Vector) error {
	group := testGroup{Interval: "1m"}
	for _, sample := range samples {
		group.Series = append(group.Series, inputSeries{sample.Metric.String(), strings.TrimSpace(strings.Repeat(sample.Value.String()+" ", 6))})
	}
	for _, q := range queries {
		for _, p := range q.probes() {
			// promtool quotes a failed expression, and with it this comment.
			expr := fmt.Sprintf("# %s: %s\ncount(%s) > bool 0", q.source, p.fault, p.expr)
			group.Cases = append(group.Cases, exprCase{Expr: expr, At: "5m", Want: []wantSample{{1}}})
		}
	}
	dir, err := os.MkdirTemp("", "quintet-promtool-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "queries.yaml")
	text, err := yaml.Marshal(testFile{[]testGroup{group}})
	if err := errors.Join(err, os.WriteFile(path, text, 0o644)); err != nil {
		return err
	}
	_, err = command.Output(ctx, promtool, "test", "rules", path)
	return err
}
