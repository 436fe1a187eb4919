// Command cluster-scheduler answers each ClusterRequest with a Cluster. `cluster-scheduler validate` checks a configuration.
package main

import (
	"os"

	"quintet.dev/cluster-scheduler/internal/app"
	"quintet.dev/cluster-scheduler/internal/scheduler"
	"quintet.dev/shared/operator"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == "validate" {
		os.Exit(app.Validate(os.Args[2:], os.Stdout, os.Stderr))
	}
	operator.Main(app.Definition(scheduler.ConfigOrigin{}))
}
