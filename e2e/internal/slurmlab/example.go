package slurmlab

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/lab"
)

// ExampleNodeSet names the workers in examples/cluster.yaml.
const ExampleNodeSet = "cpu"

// NewCluster makes a namespace, and in it the keys that the examples name.
func NewCluster(ctx context.Context, l *lab.Lab, namespace string) (Cluster, error) {
	cluster := Cluster{Lab: l, Namespace: namespace, Name: "slurm"}
	if err := l.Apply(ctx, namespace, ""); err != nil {
		return cluster, err
	}
	return cluster, client.IgnoreAlreadyExists(l.Client.Create(ctx, &corev1.Secret{
		ObjectMeta: cluster.Meta("slurm-keys"),
		StringData: map[string]string{"slurm.key": rand.Text() + rand.Text(), "jwt.key": rand.Text() + rand.Text()},
	}))
}

// StartExample applies examples/cluster.yaml and waits until it can run jobs.
func StartExample(ctx context.Context, l *lab.Lab, namespace string) (Cluster, error) {
	cluster, err := NewCluster(ctx, l, namespace)
	if err != nil {
		return cluster, err
	}
	if err := l.ApplyFile(ctx, namespace, Operator, "examples", "cluster.yaml"); err != nil {
		return cluster, err
	}
	return cluster, cluster.AwaitReady(ctx, ExampleNodeSet)
}

// Demo installs the operator, starts the example and runs two jobs on it.
func Demo(ctx context.Context, l *lab.Lab) error {
	if err := Install(ctx, l); err != nil {
		return err
	}
	log.Print("Applying slurm-operator/examples/cluster.yaml and waiting for its workers")
	cluster, err := StartExample(ctx, l, "slurm")
	if err != nil {
		return err
	}
	table, err := l.Kubectl(ctx, "get", "controllers,restapis,nodesets", "--namespace", cluster.Namespace)
	if err != nil {
		return err
	}
	fmt.Printf("\n%s\n", table)

	hosts, err := cluster.Srun(ctx, "-N2", "hostname")
	if err != nil {
		return err
	}
	fmt.Printf("\n$ srun -N2 hostname\n%s\n", hosts)

	const script = "echo job $SLURM_JOB_ID ran on $(hostname)"
	id, err := cluster.Submit(ctx, script)
	if err != nil {
		return err
	}
	output, err := cluster.JobOutput(ctx, id)
	if err != nil {
		return err
	}
	fmt.Printf("\n$ sbatch --wrap '%s'\n%s\n", script, output)
	fmt.Println(strings.Join([]string{
		"\nTry next: start a job, scale in, and watch the NodeSet wait for it.",
		"kubectl -n slurm exec slurm-controller-0 -- sbatch -N2 -D /tmp -t 2 --wrap 'sleep 60'",
		"kubectl -n slurm scale nodeset cpu --replicas 1",
		"kubectl -n slurm get nodesets --watch",
	}, "\n  "))
	return nil
}
