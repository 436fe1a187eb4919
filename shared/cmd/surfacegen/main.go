// Command surfacegen records a chart's CRD fields and values, and its operator's flags, in
// deploy/released. It fails instead if one on record is removed or narrowed. It also writes the API reference.
//
// Usage, from the repository's root: surfacegen CHART [PROGRAM]
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"quintet.dev/shared/internal/surface"
)

func main() {
	if len(os.Args) < 2 || len(os.Args) > 3 {
		fmt.Fprintln(os.Stderr, "usage: surfacegen CHART [PROGRAM]")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "surfacegen:", err)
		os.Exit(1)
	}
}

func run(chart string, programs []string) error {
	now, err := gather(filepath.Join("deploy", "charts", chart), programs)
	if err != nil {
		return err
	}
	record := filepath.Join("deploy", "released", chart+".txt")
	text, err := os.ReadFile(record)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	before, err := surface.Read(text)
	if err == nil {
		err = surface.Breaks(before, now)
	}
	if err != nil {
		return fmt.Errorf("%s records what users may rely on, and this change breaks it:\n%w\nIf it refuses nothing that worked, edit those lines by hand for review", record, err)
	}
	if reference := now.Reference(); reference != "" {
		page := fmt.Sprintf("<!-- Generated from the CRDs by `make generate`. DO NOT EDIT. -->\n# API reference: %s\n%s", chart, reference)
		err = os.WriteFile(filepath.Join("docs", "api", chart+".md"), []byte(page), 0o644)
	}
	return errors.Join(err, os.WriteFile(record, now.Write(), 0o644))
}

func gather(chart string, programs []string) (surface.Surface, error) {
	found := surface.Surface{}
	crds, err := filepath.Glob(filepath.Join(chart, "files", "crds", "*.yaml"))
	faults := []error{err}
	for _, crd := range crds {
		text, err := os.ReadFile(crd)
		faults = append(faults, err, found.AddCRD(text))
	}
	text, err := os.ReadFile(filepath.Join(chart, "values.schema.json"))
	faults = append(faults, err, found.AddValues(text))
	for _, program := range programs {
		help, err := exec.CommandContext(context.Background(), program, "--help").CombinedOutput()
		found.AddFlags(string(help))
		faults = append(faults, err)
	}
	return found, errors.Join(faults...)
}
