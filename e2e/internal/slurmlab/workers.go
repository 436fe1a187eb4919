package slurmlab

import (
	"context"
	"fmt"
	"strings"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/shared/await"
)

// bareCluster has no RestApi, so that the operator runs its own slurmrestd, and remembers finished jobs for an hour.
const bareCluster = `
apiVersion: v1
kind: ConfigMap
metadata: {name: slurm-files}
data: {cgroup.conf: CgroupPlugin=disabled}
---
apiVersion: slinky.slurm.net/v1beta1
kind: Controller
metadata: {name: slurm}
spec:
  slurmKeyRef: {name: slurm-keys, key: slurm.key}
  jwtKeyRef: {name: slurm-keys, key: jwt.key}
  configFileRefs: [{name: slurm-files}]
  extraConf: |
    MinJobAge=3600
    PartitionName=all Nodes=ALL Default=YES
`

// StartController makes a cluster that has no workers yet, and does not wait for it.
func StartController(ctx context.Context, l *lab.Lab, namespace string) (Cluster, error) {
	cluster, err := NewCluster(ctx, l, namespace)
	if err != nil {
		return cluster, err
	}
	return cluster, l.Apply(ctx, namespace, bareCluster)
}

// AwaitOutput waits until a command beside slurmctld prints the given words, in any layout.
func (c Cluster) AwaitOutput(ctx context.Context, want string, command ...string) error {
	return await.Poll(ctx, patience, func() error {
		output, err := c.Run(ctx, command...)
		if got := strings.Join(strings.Fields(output), " "); err == nil && got != want {
			err = fmt.Errorf("%q prints %q, not %q", command, got, want)
		}
		return err
	})
}

// AwaitNodes waits until Slurm's nodes are as given, in one of sinfo's formats such as "%N %T".
func (c Cluster) AwaitNodes(ctx context.Context, format, want string, options ...string) error {
	return c.AwaitOutput(ctx, want, append([]string{"sinfo", "--noheader", "--Node", "--partition=all", "--format", format}, options...)...)
}
