package member

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/slurmconf"
	"quintet.dev/slurm-operator/internal/workload"
)

// Worker is what each of a NodeSet's pods tells Slurm about itself.
type Worker struct {
	// CPUs and MemoryMiB are zero without a limit, when slurmd offers the whole machine.
	CPUs, MemoryMiB, GPUs int64
	// Parameters is the value of slurmd's --conf. Features and GRES repeat two of its items.
	Parameters string
	Features   []string
	GRES       string
}

// WorkerOf reads the container's limits, else the pod's, and extraConf.
func WorkerOf(set *v1beta1.NodeSet) (Worker, error) {
	pod, limits := set.Spec.Template.PodSpecWrapper, corev1.ResourceList{}
	if pod.Resources != nil {
		maps.Copy(limits, pod.Resources.Limits)
	}
	maps.Copy(limits, set.Spec.Slurmd.Resources.Limits)
	for _, container := range pod.Containers {
		if container.Name == workload.Slurmd.Name {
			maps.Copy(limits, container.Resources.Limits)
		}
	}
	worker := Worker{CPUs: limits.Cpu().Value(), MemoryMiB: limits.Memory().Value() >> 20}
	for name, limit := range limits {
		if strings.HasSuffix(string(name), "/gpu") {
			worker.GPUs += limit.Value()
		}
	}
	var err error
	if worker.Parameters, err = slurmconf.NodeParameters(SlurmName(set), worker.GPUs, set.Spec.ExtraConf); err != nil {
		return worker, conditions.Stall(conditions.ReasonInvalidSpec, "spec.extraConf: %v", err)
	}
	for parameter := range strings.FieldsSeq(worker.Parameters) {
		switch key, value, _ := strings.Cut(parameter, "="); key {
		case "Features":
			worker.Features = strings.Split(value, ",")
		case "Gres":
			worker.GRES = value
		}
	}
	return worker, nil
}

// Future describes an autoscaled NodeSet's possible workers for slurm.conf, and is nil for any other.
func Future(set *v1beta1.NodeSet) *slurmconf.Future {
	worker, err := WorkerOf(set)
	if set.Spec.Autoscaling == nil || err != nil {
		return nil
	}
	const maxCPUs = 8192 // Slurm keeps the number in 16 bits, and a mistake in one NodeSet must not break slurm.conf.
	return &slurmconf.Future{
		Count: int(set.Spec.Autoscaling.MaxReplicas), CPUs: min(max(worker.CPUs, 0), maxCPUs), MemoryMiB: max(worker.MemoryMiB, 0),
		Features: worker.Features, GRES: worker.GRES,
	}
}
