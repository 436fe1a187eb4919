// Package command runs programs so that a failure says what ran and what it printed.
package command

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Output runs a program and returns its standard output, trimmed.
func Output(ctx context.Context, name string, args ...string) (string, error) {
	return Run(exec.CommandContext(ctx, name, args...))
}

// Feed is Output with a standard input.
func Feed(ctx context.Context, stdin io.Reader, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdin = stdin
	return Run(cmd)
}

// Run is Output for a prepared command.
func Run(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = 5 * time.Second
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", strings.Join(cmd.Args, " "), err, tail(stdout.String()), tail(stderr.String()))
	}
	return strings.TrimSpace(stdout.String()), err
}

func tail(text string) string { return text[max(0, len(text)-3000):] }

// Require makes sure that a program is on PATH, installing its Debian package as root.
func Require(ctx context.Context, program, debianPackage string) error {
	if _, err := exec.LookPath(program); err == nil {
		return nil
	}
	if _, err := exec.LookPath("apt-get"); err != nil || os.Geteuid() != 0 {
		return fmt.Errorf("the lab needs %s: install the package %s", program, debianPackage)
	}
	log.Printf("Installing the system package %s", debianPackage)
	return AptInstall(ctx, debianPackage)
}

// AptInstall installs or upgrades Debian packages on this machine.
func AptInstall(ctx context.Context, packages ...string) error {
	// One unreachable third-party source fails the update, but not the install that matters.
	_, _ = Output(ctx, "apt-get", "update")
	cmd := exec.CommandContext(ctx, "apt-get", append([]string{"install", "--yes", "--no-install-recommends"}, packages...)...)
	cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	_, err := Run(cmd)
	return err
}

// Lock waits for a lock of that name, which is shared by all checkouts of this user.
func Lock(ctx context.Context, name string) (unlock func(), err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(cache, "quintet")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(dir, strings.ReplaceAll(name, "/", "_")+".lock"))
	if err != nil {
		return nil, err
	}
	for waited := false; syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil; waited = true {
		if !waited {
			log.Printf("Waiting for another process that works on %s", name)
		}
		select {
		case <-ctx.Done():
			_ = file.Close()
			return nil, fmt.Errorf("waiting for %s: %w", file.Name(), ctx.Err())
		case <-time.After(time.Second):
		}
	}
	return func() { _ = file.Close() }, nil
}
