package worker

import (
	"context"
	"errors"
	"flag"
	"io"
	"os"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
)

// The subcommands that a task's Job runs.
const (
	Command     = "worker"
	CopyCommand = "copy-to"
)

// Main is the subcommand Command.
func Main(ctx context.Context, args []string) error {
	worker := Worker{Pace: DefaultPace, Log: zap.New()}
	klog.SetLogger(worker.Log)
	flags := flag.NewFlagSet(Command, flag.ExitOnError)
	flags.StringVar(&worker.Namespace, "namespace", "", "Namespace of the task's helpers.")
	flags.StringVar(&worker.RunID, "run", "", "The task's run id.")
	flags.StringVar(&worker.BundleRoot, "bundle", "/bundle", "Folder with a bundle for each architecture.")
	if err := flags.Parse(args); err != nil {
		return err
	}
	restConfig, err := config.GetConfig()
	if err != nil {
		return err
	}
	if worker.API, err = corev1client.NewForConfig(restConfig); err != nil {
		return err
	}
	return worker.Run(ctx)
}

// CopySelf is the subcommand CopyCommand. It puts this program where the container with the
// bundle can run it, so that a bundle image holds no program and outlasts the operator's upgrades.
func CopySelf(target string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	from, err := os.Open(self)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
