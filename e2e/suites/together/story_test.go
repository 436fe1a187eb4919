//go:build e2e

package together

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	clusters "quintet.dev/cluster-scheduler/api/v1alpha1"
	"quintet.dev/e2e/internal/lab"
	"quintet.dev/e2e/internal/labtest"
	"quintet.dev/e2e/internal/nodetasklab"
	"quintet.dev/e2e/internal/openstacklab"
	"quintet.dev/e2e/internal/schedulerlab"
	"quintet.dev/e2e/internal/slurmlab"
	"quintet.dev/e2e/internal/yunikornlab"
	nodetask "quintet.dev/nodetask-operator/api/v1beta1"
	agentpool "quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/shared/await"
	slurm "quintet.dev/slurm-operator/api/v1beta1"
	yunikorn "quintet.dev/yunikorn-crds/api/v1alpha1"
)

// slurmLabel leads the DaemonSet-mode NodeSet to the joined machine.
const slurmLabel = "example.com/slurm"

// story is the work that the operators have been given.
type story struct {
	*lab.Lab
	// whole is the test that the work must outlast a step for.
	whole     *testing.T
	namespace string

	site   *openstacklab.Site
	host   *agentpool.OpenStackAgent
	member nodetasklab.Member
	slurm  slurmlab.Cluster
	job    string
	grants string
}

func (s *story) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}

func (s *story) remove(t *testing.T, obj client.Object) {
	require.NoError(t, s.Client.Delete(t.Context(), obj))
	await.Within(t, openstacklab.Patience, obj.GetName()+" to go", func() error { return await.Absent(t.Context(), s.Client, obj) })
}

func (s *story) bootVM(t *testing.T, machine string) *agentpool.OpenStackAgent {
	require.NoError(t, s.site.AddMachine(t.Context(), machine))
	host, err := s.site.BootHost(t.Context(), machine)
	require.NoError(t, err)
	require.NoError(t, s.site.Take(t.Context(), machine, host.Status.ServerID))
	return host
}

func (s *story) makeVM(t *testing.T) {
	var err error
	s.site, err = cloud.NewSite(s.whole.Context(), s.namespace, "")
	require.NoError(t, err)
	s.host = s.bootVM(t, "lasting")
}

func (s *story) vmRuns(t *testing.T) {
	servers, err := s.site.Project.List(t.Context(), openstacklab.Nova+"/servers?status=ACTIVE", "servers")
	require.NoError(t, err)
	require.Len(t, servers, 1)
	require.Equal(t, s.host.Status.ServerID, servers[0].ID)
}

func (s *story) makeAndRemoveVM(t *testing.T) {
	host := s.bootVM(t, "passing")
	require.NoError(t, s.site.RemoveMachine(t.Context(), "passing"))
	require.NoError(t, s.site.AwaitGone(t.Context(), host))
}

func (s *story) removeVM(t *testing.T) {
	require.NoError(t, s.site.RemoveMachine(t.Context(), "lasting"))
	s.remove(t, s.site.Pool)
	left, err := s.site.Project.Census(t.Context())
	require.NoError(t, err)
	require.Zero(t, left)
}

func (s *story) joinMachine(t *testing.T) {
	var err error
	s.member, err = nodetasklab.Join(t.Context(), s.Lab, s.namespace, nodetasklab.Bare, map[string]nodetask.LabelValue{slurmLabel: "true"})
	labtest.AtEnd(s.whole, s.member.Leave)
	require.NoError(t, err)
}

func (s *story) nodeIsReady(t *testing.T) {
	require.NoError(t, s.NodeReady(t.Context(), s.member.Node))
}

// adoptMachine takes a second task over SSH to the joined machine, which it must leave as it is.
func (s *story) adoptMachine(t *testing.T) {
	credential := nodetasklab.Credential{Secret: &corev1.Secret{ObjectMeta: s.meta(s.member.Name)}}
	task := nodetasklab.NewTask(s.namespace+"-again", credential, s.member.Machine)
	task.Spec.NodeNamesOverride = map[string]nodetask.Address{s.member.Node: nodetask.Address(s.member.Address)}
	require.NoError(t, s.Client.Create(t.Context(), task))
	node, err := nodetasklab.AwaitNode(t.Context(), s.Lab, task, s.member.Machine)
	require.NoError(t, err)
	require.Equal(t, s.member.Node, node)
	s.remove(t, task)
}

func (s *story) nodeSet(name string) *slurm.NodeSet {
	return &slurm.NodeSet{ObjectMeta: s.meta(name), Spec: slurm.NodeSetSpec{ControllerRef: slurm.ObjectReference{Name: s.slurm.Name}}}
}

func (s *story) startJob(t *testing.T) {
	var err error
	s.slurm, err = slurmlab.StartController(t.Context(), s.Lab, s.namespace)
	require.NoError(t, err)
	require.NoError(t, s.LoadOn(t.Context(), []string{s.member.Name}, slurmlab.WorkerImage))
	set := s.nodeSet("edge")
	set.Spec.ScalingMode = slurm.ScalingModeDaemonSet
	set.Spec.Template.PodSpecWrapper.NodeSelector = map[string]string{slurmLabel: "true"}
	set.Spec.Template.PodSpecWrapper.Tolerations = []corev1.Toleration{nodetasklab.Toleration}
	require.NoError(t, s.Client.Create(t.Context(), set))
	require.NoError(t, s.slurm.AwaitReady(t.Context(), set.Name))
	require.NoError(t, s.slurm.AwaitNodes(t.Context(), "%N %T", s.member.Node+" idle"))

	s.job, err = s.slurm.Submit(t.Context(), `hostname; trap 'exit 0' USR1; sleep 7200 & wait`)
	require.NoError(t, err)
	require.NoError(t, s.slurm.AwaitJob(t.Context(), s.job, "RUNNING"))
}

func (s *story) jobRuns(t *testing.T) {
	state, err := s.slurm.Run(t.Context(), "squeue", "--noheader", "--jobs", s.job, "--Format", "State,RestartCnt")
	require.NoError(t, err)
	require.Equal(t, []string{"RUNNING", "0"}, strings.Fields(state))
}

func (s *story) addAndRemoveWorker(t *testing.T) {
	set := s.nodeSet("passing")
	require.NoError(t, s.Client.Create(t.Context(), set))
	require.NoError(t, s.slurm.AwaitReady(t.Context(), set.Name))
	require.NoError(t, s.slurm.AwaitNodes(t.Context(), "%T", "idle", "--nodes=passing-0"))
	s.remove(t, set)
}

func (s *story) finishJob(t *testing.T) {
	_, err := s.slurm.Run(t.Context(), "scancel", "--batch", "--signal=USR1", s.job)
	require.NoError(t, err)
	output, err := s.slurm.JobOutput(t.Context(), s.job)
	require.NoError(t, err)
	assert.Equal(t, s.member.Node, output)
	// Its worker goes while the machine is still there to stop it.
	s.remove(t, s.nodeSet("edge"))
}

func (s *story) startGang(t *testing.T) {
	labtest.AtEnd(s.whole, func(ctx context.Context) error { return yunikornlab.Remove(ctx, s.Lab) })
	require.NoError(t, yunikornlab.Start(t.Context(), s.Lab))
	image, err := yunikornlab.MemberImage(t.Context(), s.Lab)
	require.NoError(t, err)
	application, job, err := yunikornlab.Example(s.Lab, image)
	require.NoError(t, err)
	require.NoError(t, s.Apply(t.Context(), s.namespace, application+"\n---\n"+strings.Replace(job, `[sleep, "5"]`, "[catatonit, -P]", 1)))

	app := &yunikorn.Application{ObjectMeta: s.meta(yunikornlab.ExampleName)}
	if !yunikornlab.RealAvailable() {
		require.NoError(t, yunikornlab.BindExample(t.Context(), s.Lab, app))
	}
	require.NoError(t, yunikornlab.AwaitState(t.Context(), s.Lab, app, yunikorn.StateRunning))
	s.gangRuns(t)
}

func (s *story) gangRuns(t *testing.T) {
	_, err := yunikornlab.AwaitExamplePods(t.Context(), s.Lab, s.namespace, func(pod corev1.Pod) error {
		return await.Equal([]string{"yunikorn", "Running"}, []string{pod.Spec.SchedulerName, string(pod.Status.Phase)})
	})
	require.NoError(t, err)
}

func (s *story) admitMember(t *testing.T) {
	app := &yunikorn.Application{ObjectMeta: s.meta(yunikornlab.ExampleName)}
	require.NoError(t, yunikornlab.AwaitState(t.Context(), s.Lab, app, yunikorn.StateRunning))
	await.Within(t, labtest.Patience, "a new member to get the gang's settings", func() error {
		pod := &corev1.Pod{ObjectMeta: s.meta("late"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "work", Image: "unused"}}}}
		pod.Labels = map[string]string{yunikorn.ApplicationLabel: app.Name}
		if err := s.Client.Create(t.Context(), pod, client.DryRunAll); err != nil {
			return err
		}
		return await.Equal(app.Status.AppID, pod.Labels["yunikorn.apache.org/app-id"])
	})
}

func (s *story) readGrants(t *testing.T) string {
	grants, err := s.Kubectl(t.Context(), "get", "clusterrequests", "--namespace", s.namespace, "--output", "jsonpath={.items[*].status.cluster.name}")
	require.NoError(t, err)
	return grants
}

func (s *story) requestClusters(t *testing.T) {
	require.NoError(t, schedulerlab.ApplyExample(t.Context(), s.Lab, s.namespace))
	s.grants = s.readGrants(t)
	require.Len(t, strings.Fields(s.grants), 3)
}

func (s *story) grantsHold(t *testing.T) {
	require.Equal(t, s.grants, s.readGrants(t))
	present, err := s.Kubectl(t.Context(), "get", "clusters.clusters.openmcp.cloud", "--all-namespaces", "--output", "jsonpath={.items[*].metadata.name}")
	require.NoError(t, err)
	require.Subset(t, strings.Fields(present), strings.Fields(s.grants))
}

func (s *story) grantAndRelease(t *testing.T) {
	request := &clusters.ClusterRequest{ObjectMeta: s.meta("passing"), Spec: clusters.ClusterRequestSpec{Purpose: "workload"}}
	require.NoError(t, s.Client.Create(t.Context(), request))
	await.Ready(t, s.Client, request)
	s.remove(t, request)
}
