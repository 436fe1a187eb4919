package operator

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Options are the settings that every operator has.
type Options struct {
	// MetricsAddress, ProbeAddress and PprofAddress are listen addresses; "0" turns one off.
	MetricsAddress string
	ProbeAddress   string
	PprofAddress   string
	// MetricsSecure serves metrics over TLS, to callers that the API server authorizes.
	MetricsSecure bool
	LeaderElect   bool
	// WatchNamespaces is empty for all namespaces.
	WatchNamespaces         []string
	MaxConcurrentReconciles int
	// Namespace is the one that the operator itself runs in.
	Namespace string
}

func (o *Options) bind(flags *flag.FlagSet, workers int) {
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", ":8443", "Address for metrics; 0 turns them off.")
	flags.BoolVar(&o.MetricsSecure, "metrics-secure", true, "Serve metrics over TLS, and only to callers who may get /metrics.")
	flags.StringVar(&o.ProbeAddress, "health-probe-bind-address", ":8081", "Address for /healthz and /readyz; 0 turns them off.")
	flags.StringVar(&o.PprofAddress, "pprof-bind-address", "0", "Address for Go's profiles, which are served without authentication; 0 turns them off.")
	flags.BoolVar(&o.LeaderElect, "leader-elect", false, "Act only while holding a Lease in POD_NAMESPACE.")
	flags.IntVar(&o.MaxConcurrentReconciles, "max-concurrent-reconciles", workers, "Objects of one kind worked on at once.")
	flags.Func("watch-namespaces", "Namespaces to serve, separated by commas (default: all).", o.addNamespaces)
	o.Namespace = os.Getenv("POD_NAMESPACE")
	if o.Namespace == "" {
		o.Namespace = "default"
	}
}

func (o *Options) addNamespaces(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		if faults := validation.IsDNS1123Label(name); len(faults) > 0 {
			return fmt.Errorf("%q is no namespace name: %s", name, faults[0])
		}
		o.WatchNamespaces = append(o.WatchNamespaces, name)
	}
	return nil
}

// Serves reports whether a namespace is among the watched ones.
func (o *Options) Serves(namespace string) bool {
	return len(o.WatchNamespaces) == 0 || slices.Contains(o.WatchNamespaces, namespace)
}

func (o *Options) validate() error {
	if o.MaxConcurrentReconciles < 1 {
		return errors.New("--max-concurrent-reconciles must be at least 1")
	}
	return nil
}
