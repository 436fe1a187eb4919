//go:build e2e

// Package slurm tests slurm-operator on kind, with real Slurm.
package slurm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/slurmlab"
	"quintet.dev/shared/await"
	"quintet.dev/slurm-operator/api/v1beta1"
)

var suite = labtest.Suite{Operator: slurmlab.Operator, Install: slurmlab.Install}

func TestSmokeSlurm(t *testing.T) {
	namespace := suite.Begin(t)
	cluster, err := slurmlab.StartExample(t.Context(), suite.Lab, namespace)
	require.NoError(t, err)
	slurmctld := &corev1.Pod{ObjectMeta: cluster.Meta(cluster.ControllerPod())}

	t.Run("jobs run on the workers", func(t *testing.T) {
		hosts, err := cluster.Srun(t.Context(), "-N2", "hostname")
		require.NoError(t, err)
		assert.ElementsMatch(t, []string{"cpu-0", "cpu-1"}, strings.Fields(hosts))

		id, err := cluster.Submit(t.Context(), "echo job $SLURM_JOB_ID in $SLURM_JOB_PARTITION", "--partition=cpu")
		require.NoError(t, err)
		output, err := cluster.JobOutput(t.Context(), id)
		require.NoError(t, err)
		assert.Equal(t, "job "+id+" in cpu", output)
	})

	t.Run("a queued job outlives slurmctld's pod", func(t *testing.T) {
		id, err := cluster.Submit(t.Context(), "true", "--hold")
		require.NoError(t, err)
		require.NoError(t, await.Reread(t.Context(), suite.Client, slurmctld))
		old := slurmctld.UID
		require.NoError(t, suite.Client.Delete(t.Context(), slurmctld))
		await.Object(t, suite.Client, slurmctld, func() error { return await.Equal(true, slurmctld.UID != old) })

		require.NoError(t, cluster.AwaitJob(t.Context(), id, "PENDING"))
		_, err = cluster.Run(t.Context(), "scontrol", "release", id)
		require.NoError(t, err)
		require.NoError(t, cluster.AwaitJob(t.Context(), id, "COMPLETED"))
	})

	t.Run("extraConf takes effect without a restart", func(t *testing.T) {
		require.NoError(t, cluster.AwaitReady(t.Context()))
		require.NoError(t, await.Reread(t.Context(), suite.Client, slurmctld))
		uid, restarts := slurmctld.UID, slurmctld.Status.ContainerStatuses[0].RestartCount

		controller := &v1beta1.Controller{ObjectMeta: cluster.Meta(cluster.Name)}
		await.Edit(t, suite.Client, controller, func() { controller.Spec.ExtraConf += "MaxArraySize=4242\n" })
		await.Within(t, labtest.Patience, "the new setting", func() error {
			config, err := cluster.Run(t.Context(), "scontrol", "show", "config")
			if err == nil && !strings.Contains(strings.Join(strings.Fields(config), " "), "MaxArraySize = 4242") {
				err = fmt.Errorf("scontrol shows another MaxArraySize")
			}
			return err
		})
		require.NoError(t, await.Reread(t.Context(), suite.Client, slurmctld))
		assert.Equal(t, uid, slurmctld.UID)
		assert.Equal(t, restarts, slurmctld.Status.ContainerStatuses[0].RestartCount)
	})
}
