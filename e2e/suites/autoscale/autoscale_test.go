//go:build e2e

// Package autoscale tests on kind, with real Slurm, that workers follow the queue.
package autoscale

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/slurmlab"
	"quintet.dev/shared/await"
	"quintet.dev/slurm-operator/api/v1beta1"
)

var suite = labtest.Suite{Operator: slurmlab.Operator, Install: slurmlab.Install}

func TestWorkersFollowTheQueue(t *testing.T) {
	ctx, namespace := t.Context(), suite.Begin(t)
	cluster, err := slurmlab.StartController(ctx, suite.Lab, namespace)
	require.NoError(t, err)
	require.NoError(t, suite.ApplyFile(ctx, namespace, slurmlab.Operator, "examples", "autoscaling.yaml"))
	set := &v1beta1.NodeSet{ObjectMeta: cluster.Meta("burst")}
	idleTimeout := func(timeout time.Duration) {
		await.Edit(t, suite.Client, set, func() { set.Spec.Autoscaling.IdleTimeout.Duration = timeout })
	}
	workers := []client.ListOption{client.InNamespace(namespace), client.MatchingLabels{"app.kubernetes.io/instance": set.Name}}
	events, err := suite.Client.Watch(ctx, &corev1.PodList{}, workers...)
	require.NoError(t, err)
	created := make(chan time.Time, 100)
	go func() {
		for event := range events.ResultChan() {
			if event.Type == watch.Added {
				created <- time.Now()
			}
		}
	}()
	submit := func(script string, options ...string) string {
		id, err := cluster.Submit(ctx, script, append(options, "--partition=burst")...)
		require.NoError(t, err)
		return id
	}
	awaitNoWorkers := func() {
		await.Within(t, labtest.Patience, "the workers to go", func() error {
			var pods corev1.PodList
			require.NoError(t, suite.Client.List(ctx, &pods, workers...))
			return await.Equal(0, len(pods.Items))
		})
		require.NoError(t, cluster.AwaitNodes(ctx, "%N", ""))
	}
	require.NoError(t, cluster.AwaitReady(ctx, set.Name))
	require.NoError(t, cluster.AwaitOutput(ctx, "burst", "sinfo", "--noheader", "--partition=burst", "--format=%R"))

	t.Log("From zero, a two-node job brings up two workers; jobs that cannot start bring up none")
	held := submit("true", "--hold", "--nodes=3")
	submit("true", "--nodes=3", "--dependency=afterok:"+held)
	_, err = cluster.Submit(ctx, "true", "--nodes=4")
	require.ErrorContains(t, err, "not available", "a job beyond maxReplicas is refused")
	job := submit("srun hostname", "--nodes=2")
	submitted := time.Now()
	require.NoError(t, cluster.AwaitJob(ctx, job, "COMPLETED"))
	require.Len(t, created, 2)
	t.Logf("From submit to the first pod: %s", (<-created).Sub(submitted).Round(100*time.Millisecond))
	require.NoError(t, await.Reread(ctx, suite.Client, set))
	assert.Equal(t, "Scaled from 0 to 2 for job "+job, set.Status.Autoscaling.Message)

	t.Log("A new maxReplicas leaves a running job alone, and only the idle worker goes")
	job = submit(`trap 'exit 0' USR1; sleep 900 & wait`)
	require.NoError(t, cluster.AwaitJob(ctx, job, "RUNNING"))
	await.Edit(t, suite.Client, set, func() { set.Spec.Autoscaling.MaxReplicas = 2 })
	require.NoError(t, cluster.AwaitOutput(ctx, "1", "grep", "--count", `future\[1-2\]`, "/etc/slurm/slurm.conf"))
	idleTimeout(10 * time.Second)
	require.NoError(t, cluster.AwaitNodes(ctx, "%T", "allocated"))
	_, err = cluster.Run(ctx, "scancel", "--batch", "--signal=USR1", job)
	require.NoError(t, err)
	require.NoError(t, cluster.AwaitJob(ctx, job, "COMPLETED"))

	t.Log("A job that arrives during the scale-in completes")
	await.Object(t, suite.Client, set, func() error { return await.Equal(0, set.Status.Autoscaling.Replicas) })
	job = submit("true", "--array=1-4", "--nodes=1")
	require.NoError(t, cluster.AwaitOutput(ctx, "COMPLETED COMPLETED COMPLETED COMPLETED", "squeue", "--noheader", "--states=all", "--array", "--jobs", job, "--Format=State"))
	awaitNoWorkers()

	t.Log("The held job runs once it is released")
	require.NoError(t, suite.Client.Patch(ctx, set, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"autoscaling":{"maxReplicas":3}}}`))))
	require.NoError(t, cluster.AwaitOutput(ctx, "1", "grep", "--count", `future\[1-3\]`, "/etc/slurm/slurm.conf"))
	require.NoError(t, cluster.AwaitOutput(ctx, "3", "sh", "-c", "scontrol show partition burst | sed -n 's/.*TotalNodes=\\([0-9]*\\).*/\\1/p'"))
	_, err = cluster.Run(ctx, "scontrol", "release", held)
	require.NoError(t, err)
	require.NoError(t, cluster.AwaitJob(ctx, held, "COMPLETED"))
	awaitNoWorkers()
	assert.EqualValues(t, 1, *set.Spec.Replicas, "spec.replicas keeps its default")
}
