// Command slurm-operator runs Slurm clusters on Kubernetes.
package main

import (
	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/internal/app"
)

func main() {
	operator.Main(app.DefaultConfig().Definition())
}
