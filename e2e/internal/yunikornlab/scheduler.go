// Package yunikornlab runs yunikorn-crds in the lab, beside a real YuniKorn or a stand-in for its REST API.
package yunikornlab

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/command"
	"quintet.dev/e2e/internal/image"
	"quintet.dev/e2e/internal/lab"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
)

const (
	// Operator is the module's, the chart's and the release's name.
	Operator = "yunikorn-crds"

	namespace  = "yunikorn"
	deployment = "deployment/yunikorn-scheduler"
)

var (
	//go:embed scheduler.yaml
	schedulerManifest string
	//go:embed real.yaml
	realManifest string
)

func init() { utilruntime.Must(v1alpha1.AddToScheme(scheme.Scheme)) }

// Install installs the operator with the chart's defaults.
func Install(ctx context.Context, l *lab.Lab) error { return l.Install(ctx, Operator) }

// RealAvailable reports whether the user has named a YuniKorn.
func RealAvailable() bool {
	return os.Getenv("YUNIKORN_IMAGE") != "" || os.Getenv("YUNIKORN_BIN") != ""
}

// Start runs a real YuniKorn if the user has named one, and otherwise the stand-in.
func Start(ctx context.Context, l *lab.Lab) error {
	if RealAvailable() {
		return StartReal(ctx, l)
	}
	log.Print("Neither YUNIKORN_IMAGE nor YUNIKORN_BIN is set, so a stand-in answers for YuniKorn and the lab binds the pods")
	return StartStandIn(ctx, l)
}

// StartReal runs the YuniKorn that YUNIKORN_IMAGE or YUNIKORN_BIN names, with the queues in real.yaml.
func StartReal(ctx context.Context, l *lab.Lab) (err error) {
	ref := os.Getenv("YUNIKORN_IMAGE")
	if ref == "" {
		if ref, err = programImage(ctx, l, "yunikorn", os.Getenv("YUNIKORN_BIN")); err != nil {
			return err
		}
	} else if !l.Bases.Obtain(ctx, ref) {
		return fmt.Errorf("YUNIKORN_IMAGE names %s, which the engine neither has nor can pull", ref)
	}
	pause, err := pauseImage(ctx, l)
	if err != nil {
		return err
	}
	if err := l.Apply(ctx, namespace, strings.ReplaceAll(realManifest, "PAUSE_IMAGE", pause)); err != nil {
		return err
	}
	return start(ctx, l, ref)
}

// StartStandIn runs the stand-in at YuniKorn's address.
func StartStandIn(ctx context.Context, l *lab.Lab) error {
	program := l.Tool("yunikorn-standin")
	_, err := command.Output(ctx, "go", "build", "-C", l.Path(Operator), "-ldflags", "-s -w", "-o", program, "./internal/yunikorn/yunikorntest/standin")
	if err != nil {
		return err
	}
	ref, err := programImage(ctx, l, "yunikorn-standin", program)
	if err != nil {
		return err
	}
	return start(ctx, l, ref)
}

func programImage(ctx context.Context, l *lab.Lab, name, program string) (string, error) {
	base, err := l.Bases.Static(ctx)
	if err != nil {
		return "", err
	}
	return image.Build(ctx, image.Spec{
		Repository: image.LabRegistry + name, Files: map[string]string{"program": program},
		Dockerfile: "FROM " + base + "\nCOPY program /program\nUSER 65532:65532\nENTRYPOINT [\"/program\"]\n",
	})
}

// pauseImage finds the one that the nodes have, for the placeholders.
func pauseImage(ctx context.Context, l *lab.Lab) (string, error) {
	var node corev1.Node
	if err := l.Client.Get(ctx, client.ObjectKey{Name: lab.ControlPlane}, &node); err != nil {
		return "", err
	}
	for _, present := range node.Status.Images {
		for _, name := range present.Names {
			if strings.Contains(name, "/pause:") {
				return name, nil
			}
		}
	}
	return "", errors.New("the nodes list no pause image")
}

func start(ctx context.Context, l *lab.Lab, ref string) error {
	if err := l.Load(ctx, ref); err != nil {
		return err
	}
	log.Printf("Starting %s", ref)
	if err := l.Apply(ctx, namespace, strings.ReplaceAll(schedulerManifest, "IMAGE", ref)); err != nil {
		return err
	}
	return Scale(ctx, l, 1)
}

// Scale stops the scheduler, with 0, or starts it, and waits for that.
func Scale(ctx context.Context, l *lab.Lab, replicas int) error {
	if _, err := l.Kubectl(ctx, "scale", "--namespace", namespace, deployment, fmt.Sprint("--replicas=", replicas)); err != nil {
		return err
	}
	wait := []string{"rollout", "status", deployment}
	if replicas == 0 {
		wait = []string{"wait", "--for=delete", "pods", "--selector=app=yunikorn"}
	}
	_, err := l.Kubectl(ctx, append(wait, "--namespace", namespace, "--timeout=5m")...)
	return err
}

// Remove takes the scheduler, real or not, out of the lab. Its namespace stays, since one takes long to go.
func Remove(ctx context.Context, l *lab.Lab) error {
	_, err := l.Kubectl(ctx, "delete", "--ignore-not-found", "--cascade=foreground", "--timeout=3m", "--namespace", namespace,
		deployment, "service/yunikorn-service", "configmap/yunikorn-configs", "clusterrolebinding/yunikorn")
	return err
}
