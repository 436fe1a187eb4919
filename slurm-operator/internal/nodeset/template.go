package nodeset

import (
	"cmp"
	_ "embed"
	"errors"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/slurmconf"
	"quintet.dev/slurm-operator/internal/workload"
)

// Annotations that tell whether a pod, and its Slurm record, are what the spec asks for now.
const (
	// inputsHash digests what a pod takes from outside its NodeSet's revision.
	inputsHash = "quintet.dev/inputs-hash"
	shapeHash  = "quintet.dev/shape-hash"
)

const nodeNameVariable = "SLURM_OPERATOR_NODE_NAME"

//go:embed prestop.sh
var preStopScript string

// daemonTolerations are those that a DaemonSet gives its pods.
var daemonTolerations = []corev1.Toleration{
	{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeDiskPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeMemoryPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodePIDPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
}

// template is what all of a NodeSet's new pods have in common.
type template struct {
	corev1.PodTemplateSpec
	// gpus is the number that Slurm should see on each worker.
	gpus int64
}

// outsideInputs are what a template takes from other objects.
type outsideInputs struct {
	cluster       member.Cluster
	image         string
	sssdConfHash  string
	clusterDomain string
	// namespaces are those of all of the cluster's NodeSets.
	namespaces []string
}

func isDaemonSet(set *v1beta1.NodeSet) bool {
	return set.Spec.ScalingMode == v1beta1.ScalingModeDaemonSet
}

func validate(set *v1beta1.NodeSet) error {
	spec := set.Spec
	if spec.DecodeError != "" {
		return conditions.Stall(conditions.ReasonInvalidSpec, "%s", spec.DecodeError)
	}
	for i, claim := range spec.VolumeClaimTemplates {
		if len(validation.IsDNS1123Label(claim.Name)) > 0 {
			return conditions.Stall(conditions.ReasonInvalidSpec, "spec.volumeClaimTemplates[%d].metadata.name %q must be a DNS label", i, claim.Name)
		}
	}
	if slices.ContainsFunc(spec.Slurmd.Args, func(arg string) bool { return strings.HasPrefix(arg, "-N") }) {
		return conditions.Stall(conditions.ReasonInvalidSpec, "spec.slurmd.args must not name the node with -N, or its jobs could not be found: set spec.template.spec.hostname")
	}
	const digitsOfAnOrdinal = 5
	if limit := validation.DNS1123LabelMaxLength - 1 - max(digitsOfAnOrdinal, int(spec.OrdinalPadding)); len(set.Name) > limit {
		return conditions.Stall(conditions.ReasonInvalidSpec, "metadata.name leaves no room for its pods' names: use at most %d characters", limit)
	}
	return errors.Join(
		workload.CheckName(workload.WorkersService(spec.ControllerRef.Name), validation.DNS1035LabelMaxLength),
		workload.CheckFields(workload.Field{Path: "slurmd", Value: spec.Slurmd}, workload.Field{Path: "logfile", Value: spec.LogFile},
			workload.Field{Path: "template.spec", Value: spec.Template.PodSpecWrapper}))
}

func buildTemplate(set *v1beta1.NodeSet, in outsideInputs) (*template, error) {
	pod := workload.Pod{
		Daemon: workload.Slurmd, Owner: set, Template: set.Spec.Template, Spec: ownSpec(set, in),
		Annotations: map[string]string{workload.SlurmKeyHash: in.cluster.SlurmKeyHash},
		Containers:  map[string]v1beta1.ContainerWrapper{workload.Slurmd.Name: set.Spec.Slurmd, workload.LogfileContainer: set.Spec.LogFile},
	}
	if set.Spec.Ssh.Enabled {
		addSSH(&pod, set, in.sssdConfHash)
	}
	built, err := pod.Build()
	if err != nil {
		return nil, err
	}
	t := &template{PodTemplateSpec: built}
	if err := t.describeNode(set, in.cluster); err != nil {
		return nil, err
	}
	t.spread(in.namespaces)

	// An image of our choosing rolls the pods only when it follows one that the user gave slurmctld.
	followed := workload.Sibling(in.cluster.Controller.Spec.Slurmctld.Image, workload.Slurmd)
	if followed != in.image || set.Spec.Slurmd.Image != "" {
		followed = ""
	}
	t.Annotations[inputsHash] = workload.Hash(in.cluster.SlurmKeyHash, in.cluster.ConfServer(), in.sssdConfHash, followed)
	t.Labels[v1beta1.LabelCluster] = set.Spec.ControllerRef.Name
	t.Labels[v1beta1.LabelScalingMode] = string(cmp.Or(set.Spec.ScalingMode, v1beta1.ScalingModeStatefulSet))
	return t, nil
}

func ownSpec(set *v1beta1.NodeSet, in outsideInputs) corev1.PodSpec {
	main := workload.Slurmd.Container(in.image)
	main.VolumeMounts = []corev1.VolumeMount{workload.EtcMount(), workload.LogMount()}
	main.SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
	if theirs := set.Spec.Slurmd.SecurityContext; theirs == nil || theirs.Capabilities == nil {
		main.SecurityContext.Capabilities = &corev1.Capabilities{Add: []corev1.Capability{"BPF", "NET_ADMIN", "SYS_ADMIN", "SYS_NICE"}}
	}
	tolerations := []corev1.Toleration{{Key: v1beta1.TaintWorker, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}}
	record := "delete"
	if isDaemonSet(set) {
		record, tolerations = "keep", append(tolerations, daemonTolerations...)
		if set.Spec.Template.PodSpecWrapper.HostNetwork {
			tolerations = append(tolerations, corev1.Toleration{Key: corev1.TaintNodeNetworkUnavailable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	main.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: workload.Script(preStopScript, record)}}}
	spec := corev1.PodSpec{
		Containers:     []corev1.Container{main},
		InitContainers: []corev1.Container{workload.Logfile(in.image, slurmconf.SlurmdLog)},
		Volumes:        []corev1.Volume{workload.Projected(workload.EtcVolume, 0o600, in.cluster.SlurmKey()), workload.MemoryVolume(workload.LogVolume)},
		Subdomain:      workload.WorkersService(set.Spec.ControllerRef.Name),
		Tolerations:    tolerations,
	}
	workload.ResolveWorkers(&spec, set.Spec.ControllerRef.Name, set.Namespace, in.clusterDomain)
	return spec
}

func addSSH(pod *workload.Pod, set *v1beta1.NodeSet, sssdConfHash string) {
	main := &pod.Spec.Containers[0]
	main.Ports = append(main.Ports, corev1.ContainerPort{Name: "ssh", ContainerPort: workload.Login.Port, Protocol: corev1.ProtocolTCP})
	volume, mounts := workload.SSHFiles(set.Name, set.Spec.Ssh.SssdConfRef)
	main.VolumeMounts = append(main.VolumeMounts, mounts...)
	pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
	pod.Annotations[workload.SshdConfHash] = workload.Hash(slurmconf.WorkerSshdConfig(set.Spec.Ssh.ExtraSshdConfig))
	pod.Annotations[workload.SssdConfHash] = sssdConfHash
}

// describeNode tells slurmd what to register as.
func (t *template) describeNode(set *v1beta1.NodeSet, cluster member.Cluster) error {
	main := &t.Spec.Containers[0]
	worker, err := member.WorkerOf(set)
	if err != nil {
		return err
	}
	t.gpus = worker.GPUs
	args := []string{"-Z", "--conf-server", cluster.ConfServer(), "--conf", "'" + worker.Parameters + "'"}
	cpus, memory := strconv.FormatInt(worker.CPUs, 10), strconv.FormatInt(worker.MemoryMiB, 10)
	env := []corev1.EnvVar{
		{Name: "POD_CPUS", Value: cpus}, {Name: "POD_MEMORY", Value: memory},
		fromField("POD_TOPOLOGY", "metadata.annotations['"+v1beta1.AnnotationTopology+"']"),
	}
	if t.Spec.HostNetwork {
		// A machine's hostname need not be its Node's name, by which we look for its jobs.
		env = append(env, fromField(nodeNameVariable, "spec.nodeName"))
		args = append(args, "-N", "$("+nodeNameVariable+")")
	}
	env = slices.DeleteFunc(env, func(ours corev1.EnvVar) bool {
		return slices.ContainsFunc(main.Env, func(theirs corev1.EnvVar) bool { return theirs.Name == ours.Name })
	})
	main.Args, main.Env = append(args, main.Args...), append(env, main.Env...)
	t.Annotations[shapeHash] = workload.Hash(worker.Parameters, cpus, memory)[:12]
	return nil
}

func fromField(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
}

// spread allows one worker per Node, since each offers Slurm the machine's own CPUs, perhaps under its name.
func (t *template) spread(namespaces []string) {
	t.Spec.NodeName = ""
	affinity := cmp.Or(t.Spec.Affinity, &corev1.Affinity{})
	affinity.PodAntiAffinity = cmp.Or(affinity.PodAntiAffinity, &corev1.PodAntiAffinity{})
	terms := &affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*terms = append(*terms, corev1.PodAffinityTerm{
		TopologyKey: corev1.LabelHostname, Namespaces: namespaces,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{workload.LabelName: workload.Slurmd.Name}},
	})
	t.Spec.Affinity = affinity
}
