// Command bundle builds the image from which nodetask-operator installs bare machines, and prints its name.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"runtime"
	"strings"

	"quintet.dev/e2e/internal/image"
	"quintet.dev/e2e/internal/lab"
	"quintet.dev/e2e/internal/nodebundle"
)

func main() {
	version := flag.String("kubernetes-version", "", "Version of the kubelet and kubeadm, such as 1.34.3.")
	architectures := flag.String("architectures", runtime.GOARCH, "amd64, arm64 or both, separated by a space.")
	images := flag.String("images", "", "Images beyond pause and kube-proxy, separated by spaces.")
	flag.Parse()
	log.SetFlags(log.Ltime)
	if *version == "" || strings.TrimSpace(*architectures) == "" {
		log.Fatal("--kubernetes-version and --architectures must not be empty")
	}
	if err := build(context.Background(), nodebundle.Spec{
		KubernetesVersion: *version, Architectures: strings.Fields(*architectures), Images: strings.Fields(*images),
	}); err != nil {
		log.Fatal(err)
	}
}

func build(ctx context.Context, spec nodebundle.Spec) error {
	l, err := lab.WithEngine(ctx)
	if err != nil {
		return err
	}
	ref, err := nodebundle.Build(ctx, l, spec)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s:v%s-%s", nodebundle.Repository, strings.TrimPrefix(spec.KubernetesVersion, "v"), strings.Join(spec.Architectures, "-"))
	if err := image.Tag(ctx, ref, name); err != nil {
		return err
	}
	fmt.Println(name)
	return nil
}
