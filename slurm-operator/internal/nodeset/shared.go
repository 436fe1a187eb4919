package nodeset

import (
	"context"
	"errors"
	"math"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/workload"
)

// ensureShared keeps the Service and the PodDisruptionBudget that a cluster's NodeSets own together.
func (p *pass) ensureShared(ctx context.Context) error {
	cluster, daemon := p.set.Spec.ControllerRef.Name, workload.Slurmd
	meta := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: p.set.Namespace, Name: name, Labels: map[string]string{
			workload.LabelName: daemon.Name, workload.LabelComponent: daemon.Component, v1beta1.LabelCluster: cluster,
		}}
	}
	service := &corev1.Service{ObjectMeta: meta(workload.WorkersService(cluster)), Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true,
		Selector: map[string]string{workload.LabelName: daemon.Name, v1beta1.LabelCluster: cluster},
		Ports:    []corev1.ServicePort{{Name: daemon.Name, Protocol: corev1.ProtocolTCP, Port: daemon.Port, TargetPort: intstr.FromString(daemon.Name)}},
	}}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta("slurm-workers-pdb-" + cluster), Spec: policyv1.PodDisruptionBudgetSpec{
		// maxUnavailable would be counted from spec.replicas, which is not always the number of workers.
		MinAvailable: new(intstr.FromInt32(math.MaxInt32)),
		Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{v1beta1.LabelPodProtect: "true", v1beta1.LabelCluster: cluster}},
	}}
	return errors.Join(p.Store.EnsureShared(ctx, p.set, service), p.Store.EnsureShared(ctx, p.set, budget))
}
