// Command lab starts, uses and removes the kind cluster of the demo and the e2e suites.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"quintet.dev/e2e/internal/engine"
	"quintet.dev/e2e/internal/lab"
)

const usage = `usage: lab COMMAND
  up                  start the lab, or check the one that runs
  down                remove it
  demo [OPERATOR...]  start it and show the operators at work
  images              build the images of a release
  kubectl|helm ARG... run that tool against the lab
  exec PROGRAM ARG... run a program, such as docker, where it reaches the lab's containers`

// story is what the lab shows of one operator. Each has a file of its own in this folder.
type story struct {
	operator string
	// order places it in the demo.
	order int
	// images, if set, builds what a release has beside the operator's image.
	images func(context.Context, *lab.Lab) error
	demo   func(context.Context, *lab.Lab) error
}

var stories []story

func main() {
	log.SetFlags(log.Ltime)
	slices.SortFunc(stories, func(a, b story) int { return cmp.Compare(a.order, b.order) })
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 0:
		return errors.New(usage)
	case args[0] == "up":
		l, err := lab.Up(ctx)
		if err == nil {
			printAccess(l)
		}
		return err
	case args[0] == "down":
		return lab.Down(ctx)
	case args[0] == "demo":
		return demo(ctx, args[1:])
	case args[0] == "images":
		return buildImages(ctx)
	case args[0] == "kubectl" || args[0] == "helm":
		return replaceWith(ctx, func(l *lab.Lab) *exec.Cmd { return exec.CommandContext(ctx, l.Tool(args[0]), args[1:]...) })
	case args[0] == "exec" && len(args) > 1:
		return replaceWith(ctx, func(l *lab.Lab) *exec.Cmd { return l.Engine.Command(ctx, args[1], args[2:]...) })
	case args[0] == engine.ForwardCommand && len(args) == 2:
		return engine.ServeForward(ctx, args[1])
	}
	return errors.New(usage)
}

func demo(ctx context.Context, only []string) error {
	for _, name := range only {
		if !slices.ContainsFunc(stories, func(s story) bool { return s.operator == name }) {
			return fmt.Errorf("there is no operator %q", name)
		}
	}
	l, err := lab.Up(ctx)
	if err != nil {
		return err
	}
	for _, story := range stories {
		if len(only) > 0 && !slices.Contains(only, story.operator) {
			continue
		}
		fmt.Printf("\n=== %s ===\n", story.operator)
		if err := story.demo(ctx, l); err != nil {
			return fmt.Errorf("%s: %w", story.operator, err)
		}
	}
	printAccess(l)
	return nil
}

func printAccess(l *lab.Lab) {
	fmt.Printf("\nThe lab is up; `make demo-down` removes it. For kubectl and helm:\n  export KUBECONFIG=%q PATH=%q:$PATH\n", l.Kubeconfig(), l.Tool(""))
}

func buildImages(ctx context.Context) error {
	l, err := lab.WithEngine(ctx)
	if err != nil {
		return err
	}
	for _, story := range stories {
		if story.images != nil {
			if err := story.images(ctx, l); err != nil {
				return err
			}
		}
		ref, err := l.OperatorImage(ctx, story.operator)
		if err != nil {
			return err
		}
		fmt.Println(ref)
	}
	return nil
}

// replaceWith hands this process over to a command, so that signals and the exit code are its own.
func replaceWith(ctx context.Context, prepare func(*lab.Lab) *exec.Cmd) error {
	l, err := lab.Open(ctx)
	if err != nil {
		return err
	}
	cmd := prepare(l)
	if err := errors.Join(cmd.Err, os.Setenv("KUBECONFIG", l.Kubeconfig())); err != nil {
		return err
	}
	return syscall.Exec(cmd.Path, cmd.Args, os.Environ())
}
