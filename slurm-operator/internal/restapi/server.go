package restapi

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/slurmconf"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

// Server is one slurmrestd Deployment with its Service.
type Server struct {
	Store    *store.Store
	Settings workload.Settings
	Cluster  member.Cluster
	RestAPI  *v1beta1.RestApi
	// Owner is the RestApi, or the Controller for the operator's own server.
	Owner client.Object
	// ForOperator leaves accounting out, so that draining does not depend on it.
	ForOperator bool
}

// Ensure makes the objects match the RestApi and returns the Deployment.
func (s Server) Ensure(ctx context.Context) (*appsv1.Deployment, error) {
	daemon, spec := workload.Slurmrestd, s.RestAPI.Spec
	if err := errors.Join(
		workload.CheckName(daemon.ObjectName(s.RestAPI.Name), validation.DNS1035LabelMaxLength),
		workload.CheckFields(workload.Field{Path: "slurmrestd", Value: spec.Slurmrestd}, workload.Field{Path: "template.spec", Value: spec.Template.PodSpecWrapper}),
	); err != nil {
		return nil, err
	}
	service, serviceErr := s.Settings.Service(daemon, s.RestAPI, spec.Service)
	if serviceErr == nil {
		serviceErr = s.Store.Ensure(ctx, s.Owner, service)
	}
	deployment, err := s.ensureDeployment(ctx)
	return deployment, errors.Join(serviceErr, err)
}

func (s Server) ensureDeployment(ctx context.Context) (*appsv1.Deployment, error) {
	daemon, controller := workload.Slurmrestd, s.Cluster.Controller
	cluster, err := member.Describe(ctx, s.Store, controller)
	if s.ForOperator {
		cluster.Accounting = nil
	} else if err != nil {
		return nil, err
	}
	running, err := s.Store.RunningImage(ctx, daemon, s.RestAPI.Namespace, s.RestAPI.Name)
	if err != nil {
		return nil, err
	}
	image := s.Cluster.Image(s.Settings, daemon, s.RestAPI.Spec.Slurmrestd.Image, running)
	if err := s.Cluster.AwaitUpgrade(running, image); err != nil {
		return nil, err
	}
	files := member.ConfigMapName(controller.Name)
	if s.RestAPI.Namespace != controller.Namespace {
		files = daemon.ObjectName(s.RestAPI.Name)
		own := &corev1.ConfigMap{ObjectMeta: daemon.Meta(s.RestAPI, files, v1beta1.Metadata{}), Data: map[string]string{slurmconf.SlurmFile: cluster.ClientConf()}}
		if err := s.Store.Ensure(ctx, s.Owner, own); err != nil {
			return nil, err
		}
	}
	template, err := s.podTemplate(image, files, cluster)
	if err != nil {
		return nil, err
	}
	deployment := daemon.Deployment(s.RestAPI, s.RestAPI.Spec.Replicas, template)
	return deployment, s.Store.Ensure(ctx, s.Owner, deployment)
}

func (s Server) podTemplate(image, files string, cluster slurmconf.Cluster) (corev1.PodTemplateSpec, error) {
	daemon := workload.Slurmrestd
	main := daemon.Container(image)
	main.Env = []corev1.EnvVar{
		{Name: "SLURM_JWT", Value: "daemon"},
		// A container lacks the capability to unshare, and has those namespaces to itself anyway.
		{Name: "SLURMRESTD_SECURITY", Value: "disable_unshare_files,disable_unshare_sysv"},
	}
	main.VolumeMounts = []corev1.VolumeMount{workload.EtcMount()}
	if cluster.Accounting == nil {
		main.Args = []string{"-s", "openapi/slurmctld"}
	}
	template, err := workload.Pod{
		Daemon: daemon, Owner: s.RestAPI, Template: s.RestAPI.Spec.Template,
		// slurmrestd reads its files only when it starts.
		Annotations: map[string]string{
			workload.SlurmKeyHash:   s.Cluster.SlurmKeyHash,
			workload.ClientConfHash: workload.Hash(cluster.ClientConf()),
		},
		Spec: corev1.PodSpec{
			Containers:      []corev1.Container{main},
			Volumes:         []corev1.Volume{workload.Projected(workload.EtcVolume, 0o600, workload.ConfigMapFiles(files), s.Cluster.SlurmKey())},
			SecurityContext: workload.RunAs(workload.NobodyUID),
		},
		Containers: map[string]v1beta1.ContainerWrapper{daemon.Name: s.RestAPI.Spec.Slurmrestd},
	}.Build()
	if err != nil {
		return template, err
	}
	built := &template.Spec.Containers[0]
	built.Args = append(built.Args, fmt.Sprintf("0.0.0.0:%d", daemon.Port))
	return template, nil
}
