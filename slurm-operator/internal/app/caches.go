package app

import (
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/internal/nodeset"
	"quintet.dev/slurm-operator/internal/workload"
)

// filterCaches keeps out of memory all that is not Slurm's, and the parts of pods and Nodes that nothing reads.
func filterCaches(_ operator.Options, settings *manager.Options) error {
	daemons, err := labels.NewRequirement(workload.LabelName, selection.In, []string{
		workload.Slurmctld.Name, workload.Slurmd.Name, workload.Slurmdbd.Name, workload.Slurmrestd.Name, workload.Login.Name,
	})
	if err != nil {
		return err
	}
	ours := cache.ByObject{Label: labels.NewSelector().Add(*daemons)}
	settings.Cache.ByObject = map[client.Object]cache.ByObject{
		&appsv1.ControllerRevision{}:    ours,
		&appsv1.Deployment{}:            ours,
		&appsv1.StatefulSet{}:           ours,
		&corev1.PersistentVolumeClaim{}: ours,
		&corev1.Service{}:               ours,
		&policyv1.PodDisruptionBudget{}: ours,
		&corev1.Pod{}:                   {Label: ours.Label, Transform: nodeset.TrimPod},
		&corev1.Node{}:                  {Transform: nodeset.TrimNode},
		&corev1.Secret{}:                {Transform: operator.StripToIdentity},
		&corev1.ConfigMap{}:             {Transform: operator.StripToIdentity},
	}
	settings.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{&monitoringv1.ServiceMonitor{}}}
	return nil
}
