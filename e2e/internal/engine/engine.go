// Package engine finds a Docker engine, or starts a private one.
//
// The private engine runs in a network namespace of its own. The host's packet filter
// stays untouched, and nothing in the lab can reach the outside.
package engine

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"quintet.dev/e2e/internal/command"
	"quintet.dev/shared/await"
)

const (
	dataDir = "/var/lib/quintet-lab"
	binDir  = dataDir + "/bin"
	runDir  = "/run/quintet-lab"
	socket  = "unix://" + runDir + "/docker.sock"

	namespaceName = "quintet-lab"
	namespacePath = "/run/netns/" + namespaceName
)

// ErrNotRunning says that no engine answers.
var ErrNotRunning = errors.New("no Docker engine answers")

// Engine is a Docker engine that the docker command in this process now talks to.
type Engine struct {
	// Private is true for the engine that the lab started, and false for the user's.
	Private bool
}

// Find returns the private engine if it runs, else the user's.
func Find(ctx context.Context) (Engine, error) {
	if err := os.Setenv("PATH", os.Getenv("PATH")+string(os.PathListSeparator)+binDir); err != nil {
		return Engine{}, err
	}
	if answers(ctx, "--host", socket) {
		// There is no buildx plugin to go with it.
		return Engine{Private: true}, errors.Join(os.Setenv("DOCKER_HOST", socket), os.Setenv("DOCKER_BUILDKIT", "0"))
	}
	if answers(ctx) {
		return Engine{}, nil
	}
	return Engine{}, ErrNotRunning
}

func answers(ctx context.Context, flags ...string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_, err := command.Output(ctx, "docker", append(flags, "version")...)
	return err == nil
}

// Ensure is Find, but starts the private engine where none answers.
func Ensure(ctx context.Context) (Engine, error) {
	if engine, err := Find(ctx); !errors.Is(err, ErrNotRunning) {
		return engine, err
	}
	if os.Geteuid() != 0 {
		return Engine{}, fmt.Errorf("%w: start Docker, or run this as root so that the lab can start its own", ErrNotRunning)
	}
	log.Printf("No Docker engine answers. Starting a private one as root, with its files in %s", dataDir)
	if err := errors.Join(install(ctx), Stop(ctx)); err != nil {
		return Engine{}, err
	}
	if err := start(ctx); err != nil {
		return Engine{}, fmt.Errorf("starting the private engine (its log is %s): %w", dockerd.logPath(), err)
	}
	return Find(ctx)
}

// install takes Docker from trixie. Debian 12's asks for every capability when a
// container is privileged, and so fails on a machine that lacks one.
func install(ctx context.Context) error {
	for program, debianPackage := range map[string]string{"ip": "iproute2", "iptables": "iptables", "runc": "runc", "nsenter": "util-linux"} {
		if err := command.Require(ctx, program, debianPackage); err != nil {
			return err
		}
	}
	if _, err := os.Stat(binDir); err == nil {
		return nil
	}
	unpacked := filepath.Join(dataDir, "unpacked")
	staged := filepath.Join(unpacked, "staged")
	if err := errors.Join(os.RemoveAll(unpacked), os.MkdirAll(dataDir, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(unpacked)
	if err := command.Bootstrap(ctx, "extract", unpacked, []string{"docker.io", "docker-cli", "containerd"}); err != nil {
		return err
	}
	if err := os.Mkdir(staged, 0o755); err != nil {
		return err
	}
	for _, program := range []string{"docker", "dockerd", "docker-proxy", "containerd", "containerd-shim-runc-v2"} {
		found, _ := filepath.Glob(filepath.Join(unpacked, "usr", "*bin", program))
		if len(found) == 0 {
			return fmt.Errorf("trixie's Docker packages hold no %s", program)
		}
		if err := os.Rename(found[0], filepath.Join(staged, program)); err != nil {
			return err
		}
	}
	return os.Rename(staged, binDir)
}

func start(ctx context.Context) error {
	config := filepath.Join(runDir, "daemon.json")
	if err := errors.Join(os.MkdirAll(runDir, 0o755), os.WriteFile(config, []byte("{}"), 0o644)); err != nil {
		return err
	}
	if _, err := command.Output(ctx, "ip", "netns", "add", namespaceName); err != nil {
		return err
	}
	if _, err := command.Output(ctx, "ip", "-n", namespaceName, "link", "set", "lo", "up"); err != nil {
		return err
	}
	// nsenter, unlike `ip netns exec`, keeps the cgroup mounts. With a mount namespace
	// of its own, an engine that is killed leaves no mounts behind.
	err := dockerd.start("nsenter", "--net="+namespacePath, "unshare", "--mount", "--propagation", "slave",
		"env", "PATH="+binDir+string(os.PathListSeparator)+os.Getenv("PATH"), filepath.Join(binDir, "dockerd"),
		"--config-file", config, "--host", socket, "--pidfile", filepath.Join(runDir, "docker.pid"),
		"--data-root", filepath.Join(dataDir, "docker"), "--exec-root", filepath.Join(runDir, "exec"))
	if err != nil {
		return err
	}
	return await.Poll(ctx, 2*time.Minute, func() error {
		if !answers(ctx, "--host", socket) {
			return ErrNotRunning
		}
		return nil
	})
}

// Stop ends the private engine, or clears what a dead one left. Its images stay on disk.
func Stop(ctx context.Context) error {
	if err := errors.Join(forwarder.stop(ctx), dockerd.stop(ctx)); err != nil {
		return err
	}
	if _, err := os.Stat(namespacePath); err == nil {
		if _, err := command.Output(ctx, "ip", "netns", "delete", namespaceName); err != nil {
			return err
		}
	}
	return os.RemoveAll(runDir)
}

// Command prepares a program to run where it can reach the engine's containers.
func (e Engine) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	if e.Private {
		return exec.CommandContext(ctx, "nsenter", append([]string{"--net=" + namespacePath, name}, args...)...)
	}
	return exec.CommandContext(ctx, name, args...)
}
