package store

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/workload"
)

// Reasons for a daemon whose pods are ready, or not yet.
const (
	ReasonRunning  = "Running"
	ReasonStarting = "Starting"
)

// RunningImage returns the image in a daemon's Deployment or StatefulSet, or nothing if there is none yet.
func (s *Store) RunningImage(ctx context.Context, daemon workload.Daemon, namespace, instance string) (string, error) {
	key := client.ObjectKey{Namespace: namespace, Name: daemon.ObjectName(instance)}
	if daemon == workload.Slurmctld || daemon == workload.Slurmdbd {
		var set appsv1.StatefulSet
		err := s.Get(ctx, key, &set)
		return daemon.ImageIn(set.Spec.Template.Spec), client.IgnoreNotFound(err)
	}
	var deployment appsv1.Deployment
	err := s.Get(ctx, key, &deployment)
	return daemon.ImageIn(deployment.Spec.Template.Spec), client.IgnoreNotFound(err)
}

// EnsureService keeps the Service in front of a daemon.
func (s *Store) EnsureService(ctx context.Context, settings workload.Settings, daemon workload.Daemon, owner client.Object, template v1beta1.ServiceSpec) error {
	service, err := settings.Service(daemon, owner, template)
	if err != nil {
		return err
	}
	return s.Ensure(ctx, owner, service)
}

// AwaitPods is a verdict that names the pod at fault, unless a Deployment or StatefulSet is rolled out.
func (s *Store) AwaitPods(ctx context.Context, owner client.Object) error {
	var selector map[string]string
	advice := "see its Events"
	switch owner := owner.(type) {
	case *appsv1.StatefulSet:
		if workload.StatefulSetReady(owner) {
			return nil
		}
		selector = owner.Spec.Selector.MatchLabels
	case *appsv1.Deployment:
		if workload.DeploymentReady(owner) {
			return nil
		}
		selector = owner.Spec.Selector.MatchLabels
		for _, condition := range owner.Status.Conditions {
			if condition.Type == appsv1.DeploymentReplicaFailure {
				advice = condition.Message
			}
		}
	}
	var pods corev1.PodList
	if err := s.Client.List(ctx, &pods, client.InNamespace(owner.GetNamespace()), client.MatchingLabels(selector), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	for i := range pods.Items {
		if trouble := workload.PodTrouble(&pods.Items[i]); trouble != "" {
			return conditions.Waiting(ReasonStarting, "Pod %s is not ready: %s", pods.Items[i].Name, trouble)
		}
	}
	return conditions.Waiting(ReasonStarting, "%s %s is not rolled out yet: %s", kindOf(owner), owner.GetName(), advice)
}
