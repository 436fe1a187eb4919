// Command chartgen completes an operator's chart after controller-gen has written
// its CRDs: it checks them as an API server would, copies in the templates that
// all operators share, and builds values.schema.json.
//
// Usage: chartgen COMMON_DIR CHART_DIR
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"quintet.dev/shared/internal/crdcheck"
)

const generatedNotice = "Generated from deploy/operator-chart by `make generate`. DO NOT EDIT."

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: chartgen COMMON_DIR CHART_DIR")
		os.Exit(2)
	}
	common, chart := os.Args[1], os.Args[2]
	err := errors.Join(
		checkCRDs(filepath.Join(chart, "files", "crds")),
		copyWithNotice(filepath.Join(common, "_operator.tpl"), filepath.Join(chart, "templates", "_operator.tpl"), "{{/* %s */}}\n"),
		copyWithNotice(filepath.Join(common, "rbac-common.yaml"), filepath.Join(chart, "files", "rbac-common.yaml"), "# %s\n"),
		writeSchema(common, chart),
	)
	if err != nil {
		fmt.Fprintln(os.Stderr, "chartgen:", err)
		os.Exit(1)
	}
}

func checkCRDs(dir string) error {
	entries, err := os.ReadDir(dir)
	faults := []error{err}
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err == nil {
			err = crdcheck.Check(context.Background(), text)
		}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

// copyWithNotice copies rather than links, so that a chart folder works on its own.
func copyWithNotice(from, to, commentFormat string) error {
	text, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, append(fmt.Appendf(nil, commentFormat, generatedNotice), text...), 0o644)
}

type valuesSchema struct {
	Schema               string                     `json:"$schema"`
	Comment              string                     `json:"$comment"`
	Type                 string                     `json:"type"`
	AdditionalProperties bool                       `json:"additionalProperties"`
	Properties           map[string]json.RawMessage `json:"properties"`
}

func writeSchema(common, chart string) error {
	schema := valuesSchema{
		Schema: "http://json-schema.org/draft-07/schema#", Comment: generatedNotice,
		Type: "object", Properties: map[string]json.RawMessage{},
	}
	for _, dir := range []string{common, chart} {
		path := filepath.Join(dir, "values.properties.yaml")
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		var properties map[string]json.RawMessage
		if err := yaml.Unmarshal(text, &properties); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		maps.Copy(schema.Properties, properties)
	}
	text, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(chart, "values.schema.json"), append(text, '\n'), 0o644)
}
