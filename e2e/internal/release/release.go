// Package release builds the packages of a release, and pushes them to a registry.
package release

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"quintet.dev/e2e/internal/lab"
)

// Release is a folder of packages.
type Release struct {
	Dir, Version string
	// Helm is the path of that program.
	Helm string
}

// Contents says what to build.
type Contents struct {
	Operators, Architectures []string
}

// A chart's version is SemVer, and an image's tag has no "+".
var versionPattern = regexp.MustCompile(`^(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?$`)

func (r Release) path(elem ...string) string {
	return filepath.Join(append([]string{r.Dir}, elem...)...)
}

func (r Release) fileName(name, architecture string) string {
	return fmt.Sprintf("%s-%s-linux-%s", name, r.Version, architecture)
}

func (r Release) sbomName() string { return "quintet-" + r.Version + ".cdx.json" }

// Validate refuses what would fail only after minutes of work, and a folder that Build may not replace.
func (r Release) Validate(contents Contents) error {
	if !versionPattern.MatchString(r.Version) || len(r.Version) > 63 {
		return fmt.Errorf("VERSION %q must be like 1.2.3 or 1.2.3-rc.1, in at most 63 characters", r.Version)
	}
	if len(contents.Operators) == 0 || len(contents.Architectures) == 0 {
		return errors.New("MODULE must name an operator, and ARCHITECTURES an architecture")
	}
	for _, architecture := range contents.Architectures {
		if architecture != "amd64" && architecture != "arm64" {
			return fmt.Errorf("the architecture %q is neither amd64 nor arm64", architecture)
		}
	}
	entries, _ := os.ReadDir(r.Dir)
	isSBOM := func(entry os.DirEntry) bool {
		matches, _ := filepath.Match(Release{Version: "*"}.sbomName(), entry.Name())
		return matches
	}
	if len(entries) > 0 && !slices.ContainsFunc(entries, isSBOM) {
		return fmt.Errorf("%s holds something other than a release; empty it, or give another DIST", r.Dir)
	}
	return nil
}

// Build makes the release, for contents that Validate has accepted.
func (r Release) Build(ctx context.Context, l *lab.Lab, contents Contents) error {
	return r.replace(func(draft Release) error {
		inventory := newInventory(r.Version)
		var charts []string
		for _, operator := range contents.Operators {
			log.Printf("Packaging %s", operator)
			if err := draft.addOperator(ctx, l, operator, contents.Architectures, inventory); err != nil {
				return err
			}
			charts = append(charts, l.Path("deploy", "charts", operator))
		}
		if slices.Contains(contents.Operators, slurmOperator) {
			log.Print("Packaging Slurm")
			if err := draft.addSlurm(ctx, l, inventory); err != nil {
				return err
			}
			charts = append(charts, l.Path("deploy", "charts", slurmChart))
		}
		if err := draft.addCharts(ctx, charts, draft.pinSlurmImages); err != nil {
			return err
		}
		return inventory.write(draft.path(r.sbomName()))
	})
}

// replace fills a draft, adds checksums and puts it in the folder's place. A failure leaves the folder as it was.
func (r Release) replace(fill func(draft Release) error) error {
	if err := os.MkdirAll(r.Dir, 0o755); err != nil {
		return err
	}
	draft := r
	var err error
	if draft.Dir, err = os.MkdirTemp(filepath.Dir(r.Dir), ".dist-"); err != nil {
		return err
	}
	defer os.RemoveAll(draft.Dir)
	if err := errors.Join(os.Chmod(draft.Dir, 0o755), fill(draft)); err != nil {
		return err
	}
	if err := writeChecksums(draft.Dir); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(r.Dir), os.Rename(draft.Dir, r.Dir))
}

func writeFile(path string, content []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, mode)
}
