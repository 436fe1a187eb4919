package slurmlab

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/shared/await"
	"quintet.dev/slurm-operator/api/v1beta1"
)

// Operator is the operator's name, and its namespace in the lab.
const Operator = "slurm-operator"

const patience = 6 * time.Minute

func init() { utilruntime.Must(v1beta1.AddToScheme(scheme.Scheme)) }

// Install installs the operator by its chart, with the images that it defaults to.
func Install(ctx context.Context, l *lab.Lab) error {
	if err := LoadImages(ctx, l); err != nil {
		return err
	}
	return l.Install(ctx, Operator)
}

// Cluster is a Slurm cluster in the lab, named by its Controller.
type Cluster struct {
	Lab             *lab.Lab
	Namespace, Name string
}

// Meta names an object in the cluster's namespace.
func (c Cluster) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.Namespace, Name: name}
}

// ControllerPod names the pod that runs slurmctld.
func (c Cluster) ControllerPod() string { return c.Name + "-controller-0" }

// Exec runs a command in the main container of a pod, or of a workload such as deploy/login.
func (c Cluster) Exec(ctx context.Context, target string, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return c.Lab.Kubectl(ctx, append([]string{"exec", "--namespace", c.Namespace, target, "--"}, command...)...)
}

// Run runs a command beside slurmctld, as the user slurm.
func (c Cluster) Run(ctx context.Context, command ...string) (string, error) {
	return c.Exec(ctx, c.ControllerPod(), command...)
}

// Srun runs srun beside slurmctld. It dials loopback: through the Service its address would be
// masqueraded, and slurmctld could not tell it that a queued job has started.
func (c Cluster) Srun(ctx context.Context, args ...string) (string, error) {
	const script = `export SLURM_CONF=$(mktemp) && sed 's/^SlurmctldHost=.*/SlurmctldHost=localhost/' /etc/slurm/slurm.conf >$SLURM_CONF &&
		exec srun "$@"`
	return c.Run(ctx, append([]string{"sh", "-c", script, "srun"}, args...)...)
}

// Submit queues a shell script as a batch job and returns its id.
func (c Cluster) Submit(ctx context.Context, script string, options ...string) (string, error) {
	return c.Run(ctx, append([]string{"sbatch", "--parsable", "--chdir=/tmp", "--mem=16", "--wrap", script}, options...)...)
}

// JobField returns one of squeue's fields, such as State, for a job that slurmctld remembers.
func (c Cluster) JobField(ctx context.Context, id, field string) (string, error) {
	return c.Run(ctx, "squeue", "--noheader", "--states=all", "--jobs", id, "--Format", field+":0")
}

// AwaitJob waits until a job is in a state such as RUNNING or COMPLETED.
func (c Cluster) AwaitJob(ctx context.Context, id, want string) error {
	return await.Poll(ctx, patience, func() error {
		state, err := c.JobField(ctx, id, "State")
		if err == nil && state != want {
			err = fmt.Errorf("job %s is %s, not %s", id, state, want)
		}
		return err
	})
}

// JobOutput waits for a batch job to complete and reads its output from the worker that ran it.
func (c Cluster) JobOutput(ctx context.Context, id string) (string, error) {
	if err := c.AwaitJob(ctx, id, "COMPLETED"); err != nil {
		return "", err
	}
	host, err := c.JobField(ctx, id, "BatchHost")
	if err != nil {
		return "", err
	}
	pod, err := c.PodOf(ctx, host)
	if err != nil {
		return "", err
	}
	return c.Exec(ctx, pod, "cat", "/tmp/slurm-"+id+".out")
}

// PodOf names the pod behind a Slurm node.
func (c Cluster) PodOf(ctx context.Context, slurmNode string) (string, error) {
	return c.Lab.Kubectl(ctx, "get", "pods", "--namespace", c.Namespace, "--output", "jsonpath={.items[0].metadata.name}",
		"--selector", v1beta1.LabelPodHostname+"="+strings.TrimSpace(slurmNode))
}

// AwaitReady waits for the Controller and the named NodeSets.
func (c Cluster) AwaitReady(ctx context.Context, nodeSets ...string) error {
	return await.Poll(ctx, patience, func() error {
		if err := await.IsReady(ctx, c.Lab.Client, &v1beta1.Controller{ObjectMeta: c.Meta(c.Name)}); err != nil {
			return fmt.Errorf("controller %s: %w", c.Name, err)
		}
		for _, name := range nodeSets {
			if err := await.IsReady(ctx, c.Lab.Client, &v1beta1.NodeSet{ObjectMeta: c.Meta(name)}); err != nil {
				return fmt.Errorf("nodeset %s: %w", name, err)
			}
		}
		return nil
	})
}
