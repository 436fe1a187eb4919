// Command nodetask-operator joins machines to the cluster over SSH. A task's Job runs it too, with a subcommand.
package main

import (
	"log"
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"quintet.dev/nodetask-operator/internal/app"
	"quintet.dev/nodetask-operator/internal/worker"
	"quintet.dev/shared/operator"
)

func main() {
	var err error
	switch {
	case len(os.Args) > 1 && os.Args[1] == worker.Command:
		err = worker.Main(signals.SetupSignalHandler(), os.Args[2:])
	case len(os.Args) == 3 && os.Args[1] == worker.CopyCommand:
		err = worker.CopySelf(os.Args[2])
	default:
		operator.Main(app.DefaultConfig().Definition())
	}
	if err != nil {
		log.Fatal(err)
	}
}
