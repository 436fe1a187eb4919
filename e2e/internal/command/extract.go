package command

import (
	"context"
	"runtime"
	"strings"
)

// ExtractFor unpacks Debian trixie's packages for an architecture into a folder, and runs none of them.
func ExtractFor(ctx context.Context, architecture, dir string, packages []string) error {
	if architecture == runtime.GOARCH {
		return Bootstrap(ctx, "extract", dir, packages)
	}
	if err := Require(ctx, "mmdebstrap", "mmdebstrap"); err != nil {
		return err
	}
	_, err := Output(ctx, "mmdebstrap", "--variant=extract", "--architectures="+architecture, "--include="+strings.Join(packages, ","), "trixie", dir)
	return err
}
