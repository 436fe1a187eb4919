package workload

import (
	corev1 "k8s.io/api/core/v1"

	"quintet.dev/slurm-operator/internal/slurmconf"
)

// SSHVolume holds the files of sshd and SSSD.
const SSHVolume = "ssh-config"

// SSHConfigName names the ConfigMap with the sshd_config of a NodeSet or a LoginSet.
func SSHConfigName(instance string) string { return instance + "-ssh-config" }

// SSHFiles returns the volume with that ConfigMap and sssd.conf, and the mounts of the two daemons' files.
func SSHFiles(instance string, sssdConf corev1.SecretKeySelector) (corev1.Volume, []corev1.VolumeMount) {
	return Projected(SSHVolume, 0o600, ConfigMapFiles(SSHConfigName(instance)), SecretFile(sssdConf, slurmconf.SssdFile)),
		[]corev1.VolumeMount{SSHMount(slurmconf.SshDir, slurmconf.SshdFile), SSHMount(slurmconf.SssdDir, slurmconf.SssdFile)}
}

// SSHMount puts one file of SSHVolume into a folder, beside the image's own.
func SSHMount(dir, file string) corev1.VolumeMount {
	return corev1.VolumeMount{Name: SSHVolume, MountPath: dir + "/" + file, SubPath: file, ReadOnly: true}
}
