package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"quintet.dev/shared/await"
)

// daemon is a process that outlives the command that started it.
type daemon struct {
	name string
	// marker is in its command line, which tells it from a stranger that reuses its id.
	marker string
}

var (
	dockerd   = daemon{name: "dockerd", marker: socket}
	forwarder = daemon{name: "forwarder", marker: ForwardCommand}
)

func (d daemon) pidPath() string { return filepath.Join(runDir, d.name+".id") }
func (d daemon) logPath() string { return filepath.Join(runDir, d.name+".log") }

func (d daemon) start(name string, args ...string) error {
	output, err := os.Create(d.logPath())
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := exec.CommandContext(context.Background(), name, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return os.WriteFile(d.pidPath(), []byte(strconv.Itoa(cmd.Process.Pid)), 0o644)
}

func (d daemon) pid() (pid int, running bool) {
	text, _ := os.ReadFile(d.pidPath())
	pid, err := strconv.Atoi(string(text))
	commandLine, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return pid, err == nil && bytes.Contains(commandLine, []byte(d.marker))
}

func (d daemon) stop(ctx context.Context) (err error) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		pid, running := d.pid()
		if !running {
			return nil
		}
		_ = syscall.Kill(pid, signal)
		err = await.Poll(ctx, 45*time.Second, func() error {
			if _, running := d.pid(); running {
				return errors.New(d.name + " does not stop")
			}
			return nil
		})
	}
	return err
}
