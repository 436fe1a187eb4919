package login

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/slurmconf"
	"quintet.dev/slurm-operator/internal/workload"
)

const (
	authorizedKeysFile = "authorized_keys"
	sackDir            = "/run/slurm"
)

func (r *Reconciler) ensureDeployment(ctx context.Context, set *v1beta1.LoginSet) error {
	daemon := workload.Login
	cluster, err := member.Join(ctx, r.Store, set.Namespace, set.Spec.ControllerRef)
	if err != nil {
		return err
	}
	hashes, err := r.ensureFiles(ctx, set)
	if err != nil {
		return err
	}
	hashes[workload.SlurmKeyHash] = cluster.SlurmKeyHash
	running, err := r.Store.RunningImage(ctx, daemon, set.Namespace, set.Name)
	if err != nil {
		return err
	}
	image := cluster.Image(r.Settings, daemon, set.Spec.Login.Image, running)
	if err := cluster.AwaitUpgrade(running, image); err != nil {
		return err
	}
	template, err := workload.Pod{
		Daemon: daemon, Owner: set, Annotations: hashes, Template: set.Spec.Template, Spec: r.podSpec(set, cluster, image),
		Containers: map[string]v1beta1.ContainerWrapper{daemon.Name: set.Spec.Login, workload.InitConfContainer: set.Spec.InitConf},
	}.Build()
	if err != nil {
		return err
	}
	deployment := daemon.Deployment(set, set.Spec.Replicas, template)
	deployment.Spec.Strategy = set.Spec.Strategy
	if err := r.Store.Ensure(ctx, set, deployment); err != nil {
		return err
	}
	return r.Store.AwaitPods(ctx, deployment)
}

// ensureFiles returns hashes of all that is mounted by subPath, which a running pod never sees change.
func (r *Reconciler) ensureFiles(ctx context.Context, set *v1beta1.LoginSet) (map[string]string, error) {
	sssdConf, err := r.Store.SecretValue(ctx, set.Namespace, set.Spec.SssdConfRef)
	if err != nil {
		return nil, err
	}
	keys, err := r.ensureHostKeys(ctx, set)
	if err != nil {
		return nil, err
	}
	config := &corev1.ConfigMap{
		ObjectMeta: workload.Login.Meta(set, workload.SSHConfigName(set.Name), v1beta1.Metadata{}),
		Data: map[string]string{
			slurmconf.SshdFile: slurmconf.LoginSshdConfig(set.Spec.ExtraSshdConfig),
			authorizedKeysFile: slurmconf.Normalize(set.Spec.RootSshAuthorizedKeys),
		},
	}
	hashes := map[string]string{
		workload.SshdConfHash: workload.Hash(config.Data), workload.SssdConfHash: workload.Hash(sssdConf), workload.HostKeysHash: workload.Hash(keys.Data),
	}
	return hashes, r.Store.Ensure(ctx, set, config)
}

func (r *Reconciler) podSpec(set *v1beta1.LoginSet, cluster member.Cluster, image string) corev1.PodSpec {
	main := workload.Login.Container(image)
	main.Env = []corev1.EnvVar{{Name: "SACKD_OPTIONS", Value: "--conf-server " + cluster.ConfServer()}}
	main.ReadinessProbe.ProbeHandler = corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"test", "-S", sackDir + "/sack.socket"}}}
	main.ReadinessProbe.PeriodSeconds = 10
	// sshd needs both, and CRI-O grants neither unless asked.
	main.SecurityContext = &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"AUDIT_WRITE", "SYS_CHROOT"}}}

	files, mounts := workload.SSHFiles(set.Name, set.Spec.SssdConfRef)
	files.Projected.Sources = append(files.Projected.Sources, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
		LocalObjectReference: corev1.LocalObjectReference{Name: hostKeysName(set)}, Items: hostKeyFiles(),
	}})
	for _, item := range hostKeyFiles() {
		mounts = append(mounts, workload.SSHMount(slurmconf.SshDir, item.Path))
	}
	sack := corev1.VolumeMount{Name: "sackd-dir", MountPath: sackDir}
	main.VolumeMounts = append(mounts, workload.SSHMount("/root/.ssh", authorizedKeysFile), sack)

	spec := corev1.PodSpec{Containers: []corev1.Container{main}, Volumes: []corev1.Volume{files, workload.MemoryVolume(sack.Name)}}
	workload.CopyFiles(&spec, cluster.SlurmKey())
	workload.ResolveWorkers(&spec, cluster.Controller.Name, cluster.Controller.Namespace, r.Settings.ClusterDomain)
	return spec
}
