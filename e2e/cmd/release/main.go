// Command release is behind `make dist` and `make push`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/e2e/internal/release"
)

func main() {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	// The version is in the environment because the programs' build reads it there too.
	r := release.Release{Version: os.Getenv("VERSION")}
	flag.StringVar(&r.Dir, "dir", "dist", "The release's folder.")
	flag.StringVar(&r.Helm, "helm", "helm", "The path of Helm.")
	operators := flag.String("operators", "", "For build: the operators, separated by spaces.")
	architectures := flag.String("architectures", "", "For build: amd64, arm64 or both.")
	registry := flag.String("registry", "", "For push: a host and an optional path.")
	flag.Parse()
	if r.Dir, err = filepath.Abs(r.Dir); err != nil {
		return err
	}
	switch flag.Arg(0) {
	case "build":
		return build(ctx, r, release.Contents{Operators: strings.Fields(*operators), Architectures: strings.Fields(*architectures)})
	case "push":
		if err = r.Push(ctx, *registry); err == nil {
			log.Printf("Charts and plain YAML that name %s are in %s", *registry, filepath.Join(r.Dir, "pushed"))
		}
		return err
	}
	return errors.New("usage: release [FLAG...] build|push")
}

func build(ctx context.Context, r release.Release, contents release.Contents) error {
	if err := r.Validate(contents); err != nil {
		return err
	}
	l, err := lab.WithEngine(ctx)
	if err != nil {
		return err
	}
	if err = r.Build(ctx, l, contents); err == nil {
		log.Printf("Release %s is in %s", r.Version, r.Dir)
	}
	return err
}
