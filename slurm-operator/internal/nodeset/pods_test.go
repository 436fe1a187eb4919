package nodeset_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/reference"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/apptest"
	"quintet.dev/slurm-operator/internal/nodeset"
	"quintet.dev/slurm-operator/internal/slurm/slurmtest"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

func TestWorkersFollowTheImageContract(t *testing.T) {
	f := running(t, 1, func(spec *v1beta1.NodeSetSpec) {
		spec.OrdinalPadding, spec.ExtraConf, spec.Template.PodSpecWrapper.Hostname = 2, "Weight=5", "gpu-"
		spec.Slurmd.Args = []string{"-v"}
		spec.Slurmd.SecurityContext = &corev1.SecurityContext{Privileged: new(false)}
		spec.Slurmd.Resources.Limits = corev1.ResourceList{"cpu": resource.MustParse("1500m"), "memory": resource.MustParse("2Gi"), "nvidia.com/gpu": resource.MustParse("2")}
	})
	pod := f.pod("cpu-00")
	main := pod.Spec.Containers[0]
	assert.Equal(t, []string{"-Z", "--conf-server", "slurm-controller." + f.Namespace + ":6817", "--conf", "'Features=gpu Gres=gpu:2 Weight=5'", "-v"}, main.Args)
	assert.Subset(t, main.Env, []corev1.EnvVar{{Name: "POD_CPUS", Value: "2"}, {Name: "POD_MEMORY", Value: "2048"}})
	assert.False(t, *main.SecurityContext.Privileged)
	assert.Equal(t, "gpu-00.slurm-workers-slurm", pod.Spec.Hostname+"."+pod.Spec.Subdomain)
	assert.Subset(t, pod.Labels, map[string]string{
		v1beta1.LabelPodName: "cpu-00", v1beta1.LabelPodIndex: "00", v1beta1.LabelPodHostname: "gpu-00", v1beta1.LabelScalingMode: "StatefulSet",
		v1beta1.LabelPodProtect: "true", v1beta1.LabelCluster: "slurm", appsv1.ControllerRevisionHashLabelKey: f.set.Status.NodeSetHash,
	})
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: f.Meta("slurm-workers-pdb-slurm")}
	await.Object(t, f.Client, budget, nil)
	assert.Equal(t, math.MaxInt32, budget.Spec.MinAvailable.IntValue())
	await.Until(t, "the record to name its pod", func() error {
		record, _ := f.Slurm.Node("gpu-00")
		return await.Equal(true, len(record.Comment) > 0)
	})

	f.Slurm.Edit("gpu-00", func(node *slurmtest.Node) { node.GRES = "gpu:1" })
	f.says(nodeset.ReasonMissingGPUs, "1 of the 2 GPUs of pod cpu-00")
	f.settled()
	f.Operator.RequireSecretsKept(t, f.Namespace, []string{apptest.SlurmKey, apptest.JWTKey}, f.set)
}

func slurmConditions(pod *corev1.Pod) (found []string) {
	for _, condition := range pod.Status.Conditions {
		if condition.Type != corev1.PodReady && condition.Type != corev1.PodScheduled {
			found = append(found, fmt.Sprint(condition.Type, ":", condition.Message))
		}
	}
	return slices.Sorted(slices.Values(found))
}

func TestSlurmsStateShowsOnPodsAndInTheStatus(t *testing.T) {
	f := running(t, 1)
	require.NoError(t, f.Client.SubResource("scale").Update(t.Context(), f.set,
		client.WithSubResourceBody(&autoscalingv1.Scale{ObjectMeta: f.Meta("cpu"), Spec: autoscalingv1.ScaleSpec{Replicas: 3}})))
	f.ready()
	job := f.job("cpu-0")
	f.Slurm.Edit("cpu-0", func(node *slurmtest.Node) { node.Drain, node.Reason = true, "fan" })
	f.Slurm.Edit("cpu-1", func(node *slurmtest.Node) { node.Down, node.NotResponding, node.Reason = true, true, "Not responding" })
	await.Object(t, f.Client, f.set, func() error {
		s := f.set.Status
		return await.Equal([]int32{3, 3, 3, 1, 1, 1, 1}, []int32{s.Desired, s.UpdatedReplicas, s.AvailableReplicas, s.SlurmIdle, s.SlurmAllocated, s.SlurmDown, s.SlurmDrain})
	})
	busy := f.pod("cpu-0")
	await.Object(t, f.Client, busy, func() error {
		return await.Equal([]string{"SlurmNodeStateAllocated:fan", "SlurmNodeStateDrain:fan"}, slurmConditions(busy))
	})
	assert.NotEmpty(t, busy.Annotations[v1beta1.AnnotationPodDeadline])

	f.complete(job)
	f.Slurm.Edit("cpu-0", func(node *slurmtest.Node) { node.Drain, node.Reason = false, "" })
	await.Object(t, f.Client, busy, func() error { return await.Equal([]string{"SlurmNodeStateIdle:"}, slurmConditions(busy)) })
	assert.NotContains(t, busy.Annotations, v1beta1.AnnotationPodDeadline)
	assert.Equal(t, "app.kubernetes.io/instance=cpu,app.kubernetes.io/name=slurmd", f.set.Status.Selector)
	f.settled()
}

func TestAPodCountsAsAvailableAfterMinReadySeconds(t *testing.T) {
	f := newFixture(t)
	f.set = f.Start().NodeSet("cpu", 1, func(spec *v1beta1.NodeSetSpec) { spec.MinReadySeconds = 3600 })
	f.says(store.ReasonStarting, "1 of 1 workers are ready", "cpu-0")
	assert.EqualValues(t, 1, f.set.Status.UnavailableReplicas)
	f.edit(func(spec *v1beta1.NodeSetSpec) { spec.MinReadySeconds = 3 })
	f.ready()
	f.settled()
}

func TestPodsThatEndOrNeverRegisterAreReplaced(t *testing.T) {
	f := newFixture(t)
	f.Config.Graces.Unregistered = f.Config.Graces.Drained
	pod := f.run(1).pod("cpu-0")
	for range 2 {
		await.Object(t, f.Client, pod, func() error {
			if pod.Status.Phase != corev1.PodRunning {
				return fmt.Errorf("the pod is %s", pod.Status.Phase)
			}
			pod.Status.Phase = corev1.PodFailed
			f.Kubelet.AllowKilling()
			return f.Client.Status().Update(t.Context(), pod)
		})
		f.replaced(pod)
	}
	f.ready()
	f.Slurm.Remove("cpu-0")
	f.replaced(pod)
	f.ready()
	f.settled()
}

func TestABadSpecStallsOnlyItsNodeSetWhoseWorkersStay(t *testing.T) {
	f := running(t, 1)
	pod := f.pod("cpu-0")
	for patch, says := range map[string]string{
		`{"slurmd":{"args":"-v"}}`:                          "spec.slurmd",
		`{"template":{"spec":{"hostnam":"x"}}}`:             "hostnam",
		`{"slurmd":{"args":["-N","x"]}}`:                    "-N",
		`{"volumeClaimTemplates":{"a":1}}`:                  "spec.volumeClaimTemplates",
		`{"extraConf":"Features=$(id)"}`:                    "spec.extraConf",
		`{"partition":{"enabled":true,"config":"a=b;c"}}`:   "spec.partition.config",
		`{"template":{"spec":{"hostname":"Not A Prefix"}}}`: "hostname",
		`{"slurmd":{"ports":[{"containerPort":99999}]}}`:    "99999",
	} {
		require.NoError(t, f.Client.Patch(t.Context(), f.set, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+patch+`}`))))
		f.says(conditions.ReasonInvalidSpec, says)
		f.settled()
		require.NoError(t, f.Client.Patch(t.Context(), f.set, client.RawPatch(types.MergePatchType,
			[]byte(`{"spec":{"slurmd":null,"template":null,"volumeClaimTemplates":null,"extraConf":null,"partition":null}}`))))
		f.ready()
	}
	assert.Equal(t, pod.UID, f.pod("cpu-0").UID)
}

func TestANodeSetsNameHasALimit(t *testing.T) {
	f := newFixture(t)
	f.set = f.Start().NodeSet(strings.Repeat("n", 58), 1)
	f.says(conditions.ReasonInvalidSpec, "at most 57 characters")
	assert.Empty(t, f.pods())
	f.set = f.NodeSet(strings.Repeat("n", 57), 1)
	f.ready()
	f.settled()
}

func TestAControllerMustOptInToANodeSetOfAnotherNamespace(t *testing.T) {
	f := newFixture(t)
	other := apptest.New(t, env)
	other.Slurm = f.Slurm
	run := f.Run()
	run.Namespaces = append(run.Namespaces, other.Namespace)
	f.Operator = env.Start(t, run)
	f.set = other.NodeSet("cpu", 1, func(spec *v1beta1.NodeSetSpec) { spec.ControllerRef.Namespace = f.Namespace })
	f.says(store.ReasonReferenceNotAllowed, reference.AllowedNamespacesAnnotation)
	config := &corev1.ConfigMap{ObjectMeta: f.Meta("slurm-config")}
	await.Object(t, f.Client, config, nil)
	assert.NotContains(t, config.Data["slurm.conf"], "NodeSet=cpu")

	f.annotate(&v1beta1.Controller{ObjectMeta: f.Meta("slurm")}, reference.AllowedNamespacesAnnotation, other.Namespace)
	f.ready()
	f.settled()
}

func TestAPausedNodeSetIsLeftAlone(t *testing.T) {
	f := running(t, 1)
	f.annotate(f.set, conditions.PausedAnnotation, "true")
	f.edit(replicas(0))
	f.says(conditions.ReasonPaused)
	f.settled()
	assert.Equal(t, []string{"cpu-0"}, f.podNames())
	f.annotate(f.set, conditions.PausedAnnotation, "")
	f.recordsAre()
}

func TestAnotherOperatorsWorkersAreTakenOverWithoutARestart(t *testing.T) {
	f := newFixture(t)
	f.set = f.NodeSet("cpu", 2)
	f.set.Status = v1beta1.NodeSetStatus{NodeSetHash: "theirs", ObservedGeneration: 1}
	require.NoError(t, f.Client.Status().Update(t.Context(), f.set))
	node := f.host("cpu-1")
	await.Edit(t, f.Client, node, func() { node.Spec.Unschedulable = true })
	for _, name := range []string{"cpu-0", "cpu-1"} {
		pod := &corev1.Pod{ObjectMeta: f.Meta(name), Spec: corev1.PodSpec{Hostname: name, Containers: []corev1.Container{{Name: "slurmd", Image: "theirs"}}}}
		pod.Labels = workload.Overlay(workload.Slurmd.Selector("cpu"), map[string]string{appsv1.ControllerRevisionHashLabelKey: "theirs", v1beta1.LabelCluster: "slurm"})
		pod.Annotations = map[string]string{v1beta1.AnnotationPodCordon: "true"}
		f.Create(pod)
	}
	f.Start()
	f.drainedFor("cpu-0", "slurm-operator: Pod is cordoned")
	f.drainedFor("cpu-1", "slurm-operator: Kubernetes Node is cordoned")
	await.Edit(t, f.Client, node, func() { node.Spec.Unschedulable = false })
	f.drainedFor("cpu-1", "")
	f.drainedFor("cpu-0", "slurm-operator: Pod is cordoned")
	f.Start()
	f.ready()
	f.settled()
	assert.Equal(t, 2, f.Kubelet.Started())
	assert.EqualValues(t, 2, f.set.Status.UpdatedReplicas)
	assert.True(t, metav1.IsControlledBy(f.pod("cpu-0"), f.set))
}

func TestClaimsAreHandedToAPodOnlyByAScaleIn(t *testing.T) {
	f := running(t, 2, func(spec *v1beta1.NodeSetSpec) {
		spec.PersistentVolumeClaimRetentionPolicy = v1beta1.NodeSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Delete", WhenScaled: "Delete"}
		spec.Template.PodSpecWrapper.Volumes = []corev1.Volume{workload.MemoryVolume("scratch")}
		spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "scratch"}, Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("1Gi")}},
		}}}
	})
	ownedBy := func(name string, want ...string) {
		t.Helper()
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: f.Meta(name)}
		await.Object(t, f.Client, claim, func() error {
			var owners []string
			for _, owner := range claim.OwnerReferences {
				owners = append(owners, owner.Name)
			}
			return await.Equal(want, owners)
		})
	}
	volumes := f.pod("cpu-1").Spec.Volumes
	assert.Equal(t, "scratch-cpu-1", volumes[len(volumes)-1].PersistentVolumeClaim.ClaimName)
	f.edit(image("next"))
	f.ready()
	ownedBy("scratch-cpu-1", "cpu")

	job := f.job("cpu-0", "cpu-1")
	f.edit(replicas(1))
	ownedBy("scratch-cpu-1", "cpu-1")
	f.edit(replicas(2))
	ownedBy("scratch-cpu-1", "cpu")
	f.complete(job)
	f.edit(replicas(1))
	f.ready()
	ownedBy("scratch-cpu-1", "cpu-1")

	f.edit(replicas(3), func(spec *v1beta1.NodeSetSpec) { spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = "Retain" })
	f.says(store.ReasonStarting, "claim scratch-cpu-1 of its predecessor")
	ownedBy("scratch-cpu-0")
	f.recordsAre("cpu-0", "cpu-2")
	f.settled()
}
