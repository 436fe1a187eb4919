package nodeset_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/apptest"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/slurm/slurmtest"
	"quintet.dev/slurm-operator/internal/store"
)

func autoscaling(least, most int32, idle time.Duration) change {
	return func(spec *v1beta1.NodeSetSpec) {
		spec.Autoscaling = &v1beta1.NodeSetAutoscaling{MinReplicas: least, MaxReplicas: most, IdleTimeout: &metav1.Duration{Duration: idle}}
	}
}

func TestWorkersFollowTheQueueAndHoldWhileSlurmIsAway(t *testing.T) {
	f := newFixture(t)
	f.Slurm.Partitions = map[string]string{"all": "cpu_future[1-3]"}
	f.Slurm.Submit(slurmtest.Job{Partition: "all", NodeCount: 1, Held: true})
	f.run(7, autoscaling(0, 3, time.Hour))
	f.settled()
	assert.Empty(t, f.pods())

	job := f.Slurm.Submit(slurmtest.Job{Partition: "all", NodeCount: 2})
	tooLarge := f.Slurm.Submit(slurmtest.Job{Partition: "all", NodeCount: 4})
	f.says(store.ReasonRunning, "2 of 2", fmt.Sprintf("could run job %d", tooLarge))
	assert.Equal(t, fmt.Sprintf("Scaled from 0 to 2 for job %d", job), f.set.Status.Autoscaling.Message)
	f.Slurm.Forget(job)
	running := f.job("cpu-1")

	f.Slurm.Fail(slurmtest.BadGateway)
	f.Start()
	f.edit(autoscaling(0, 3, time.Second))
	f.says(member.ReasonUnreachable)
	f.settled()
	assert.Len(t, f.pods(), 2)
	f.Slurm.Fail(slurmtest.None)
	f.recordsAre("cpu-1")
	f.complete(running)
	f.recordsAre()
	f.ready()
	f.settled()
	assert.EqualValues(t, 7, *f.set.Spec.Replicas)
	assert.Equal(t, 2, f.Kubelet.Started())

	f.edit(replicas(1), func(spec *v1beta1.NodeSetSpec) { spec.Autoscaling = nil })
	f.recordsAre("cpu-0")
	f.ready()
	assert.Nil(t, f.set.Status.Autoscaling)
}

func TestTwoNodeSetsDoNotBothGrowForOneJob(t *testing.T) {
	f := newFixture(t)
	f.Slurm.Partitions = map[string]string{"all": "cpu_future1,extra_future[1-5]"}
	f.run(0, autoscaling(0, 1, time.Hour))
	extra := f.NodeSet("extra", 0, autoscaling(0, 5, time.Hour))
	f.Slurm.Submit(slurmtest.Job{Partition: "all", NodeCount: 1})
	f.recordsAre("cpu-0")
	f.Operator.RequireSettled(t, f.set, extra)
	f.Slurm.Submit(slurmtest.Job{Partition: "all", NodeCount: 1})
	f.recordsAre("cpu-0", "extra-0")
	f.Operator.RequireSettled(t, f.set, extra)
	assert.Len(t, f.pods(), 2)
}

func TestAdmissionRefusesAutoscalingThatCannotWork(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, env)
	for spec, says := range map[string]string{
		"autoscaling: {minReplicas: 3, maxReplicas: 2}":         "minReplicas must not be above",
		"autoscaling: {maxReplicas: 2}, scalingMode: DaemonSet": "needs scalingMode StatefulSet",
		"autoscaling: {maxReplicas: 2, idleTimeout: 1d}":        "idleTimeout must be a duration",
		"autoscaling: {minReplicas: 0}":                         "maxReplicas",
	} {
		assert.ErrorContains(t, w.Apply("NodeSet", "cpu", "{controllerRef: {name: slurm}, "+spec+"}"), says)
	}
}
