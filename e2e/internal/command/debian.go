package command

import (
	"context"
	"log"
	"os"
	"strings"
)

const trixieKeyring = "/usr/share/keyrings/debian-archive-trixie-stable.gpg"

// Bootstrap runs mmdebstrap for Debian trixie into target, a folder or a .tar file.
func Bootstrap(ctx context.Context, variant, target string, packages []string, options ...string) error {
	if err := Require(ctx, "mmdebstrap", "mmdebstrap"); err != nil {
		return err
	}
	if _, err := os.Stat(trixieKeyring); err != nil && os.Geteuid() == 0 {
		log.Print("Installing the system package debian-archive-keyring")
		if err := AptInstall(ctx, "debian-archive-keyring"); err != nil {
			return err
		}
	}
	_, err := Output(ctx, "mmdebstrap", append(options, "--variant="+variant, "--include="+strings.Join(packages, ","),
		`--aptopt=Acquire::Retries "3"`,
		"--dpkgopt=path-exclude=/usr/share/man/*", "--dpkgopt=path-include=/usr/share/man/man[1-9]",
		"--dpkgopt=path-exclude=/usr/share/locale/*",
		"--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-include=/usr/share/doc/*/copyright",
		"trixie", target)...)
	return err
}

// ExtractFor unpacks Debian trixie's packages for an architecture into a folder, and runs none of them.
func ExtractFor(ctx context.Context, architecture, dir string, packages []string) error {
	return Bootstrap(ctx, "extract", dir, packages, "--architectures="+architecture)
}
