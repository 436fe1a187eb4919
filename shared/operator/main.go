// Package operator starts an operator: the common flags, the manager, probes,
// metrics and leader election.
package operator

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"quintet.dev/shared/version"
)

// Definition is what sets one operator apart from the others.
type Definition struct {
	// Name is the binary's name, and the source of its Events.
	Name string
	// AddToScheme registers the operator's own kinds. Kubernetes' are always there.
	AddToScheme func(*runtime.Scheme) error
	// Workers, if set, replaces the default of --max-concurrent-reconciles.
	Workers int
	// BindFlags, if set, adds the operator's own flags.
	BindFlags func(*flag.FlagSet)
	// Configure, if set, adjusts the manager before it is made, usually to filter its caches.
	Configure func(Options, *manager.Options) error
	// Setup registers the reconcilers.
	Setup func(context.Context, *Runtime) error
}

// DefaultWorkers is how many objects of one kind are worked on at once, unless the flag is given.
func (d Definition) DefaultWorkers() int { return cmp.Or(d.Workers, 8) }

// Main parses the command line, runs the operator until SIGTERM and exits on failure.
func Main(definition Definition) {
	if err := run(definition); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", definition.Name, err)
		os.Exit(1)
	}
}

func run(definition Definition) error {
	var (
		options Options
		logging zap.Options
	)
	// controller-runtime has put --kubeconfig on the global set.
	flags := flag.CommandLine
	options.bind(flags, definition.DefaultWorkers())
	logging.BindFlags(flags)
	printVersion := flags.Bool("version", false, "Print the version and exit.")
	if definition.BindFlags != nil {
		definition.BindFlags(flags)
	}
	flag.Parse()
	if *printVersion {
		fmt.Println(definition.Name, version.Version)
		return nil
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see --help", flags.Arg(0))
	}

	logger := zap.New(zap.UseFlagOptions(&logging))
	log.SetLogger(logger)
	klog.SetLogger(logger)

	restConfig, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the cluster (give --kubeconfig or set KUBECONFIG): %w", err)
	}
	rt, err := New(definition, restConfig, options)
	if err != nil {
		return err
	}
	ctx := signals.SetupSignalHandler()
	if err := definition.Setup(ctx, rt); err != nil {
		return fmt.Errorf("setting up: %w", err)
	}
	logger.Info("Starting", "version", version.Version)
	return rt.Start(ctx)
}
