package app

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"

	"sigs.k8s.io/yaml"

	"quintet.dev/cluster-scheduler/internal/configfile"
	"quintet.dev/cluster-scheduler/pkg/config"
)

// Validate is the command "validate". It needs no cluster, and returns the exit code: 1 for mistakes, 2 for wrong usage.
func Validate(args []string, stdout, stderr io.Writer) int {
	var paths configfile.Paths
	flags := flag.NewFlagSet("cluster-scheduler validate", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Var(&paths, "config", configUsage)
	strict := flags.Bool("strict", false, "Fail on warnings too.")
	show := flags.Bool("print", false, "Print the configuration as it takes effect, merged and with its defaults.")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case len(paths) == 0 || flags.NArg() > 0:
		fmt.Fprintln(stderr, "usage: cluster-scheduler validate --config FILE [--strict] [--print]")
		return 2
	}

	var loaded configfile.Loaded
	sources, err := paths.Read()
	if err == nil {
		loaded, err = configfile.Load(sources)
	}
	for _, warning := range loaded.Warnings {
		fmt.Fprintln(stderr, "warning:", warning)
	}
	var text []byte
	if err == nil {
		text, err = yaml.Marshal(config.Config{Scheduler: loaded.Config})
	}
	switch {
	case err != nil:
		fmt.Fprintln(stderr, "error:", strings.ReplaceAll(err.Error(), "\n", "\nerror: "))
		return 1
	case *strict && len(loaded.Warnings) > 0:
		return 1
	case *show:
		fmt.Fprint(stdout, string(text))
	default:
		fmt.Fprintf(stdout, "Valid: scope %s, strategy %s, purposes: %d\n", loaded.Config.Scope, loaded.Config.Strategy, len(loaded.Config.PurposeMappings))
	}
	return 0
}
