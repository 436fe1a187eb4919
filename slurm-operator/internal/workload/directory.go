package workload

import (
	"cmp"
	_ "embed"

	corev1 "k8s.io/api/core/v1"

	"quintet.dev/slurm-operator/internal/slurmconf"
)

//go:embed sssd.sh
var sssdScript string

// Directory is the user directory of slurmctld or slurmdbd. The zero value is none.
type Directory struct {
	SssdConf *corev1.SecretKeySelector
	Hash     string
}

// AddSidecar runs SSSD beside a daemon, which reaches it through the sockets that libnss-sss dials.
func (d Directory) AddSidecar(pod *Pod) {
	if d.SssdConf == nil {
		return
	}
	main := &pod.Spec.Containers[0]
	sockets := corev1.VolumeMount{Name: "sssd-pipes", MountPath: "/var/lib/sss/pipes"}
	config := corev1.VolumeMount{Name: "sssd-conf", MountPath: "/mnt/sssd", ReadOnly: true}
	main.VolumeMounts = append(main.VolumeMounts, sockets)
	pod.Spec.InitContainers = append(pod.Spec.InitContainers, corev1.Container{
		// Of the five images, the login one is sure to have SSSD.
		Name: "sssd", Image: cmp.Or(pod.Daemon.sibling(main.Image, Login), main.Image), Command: Script(sssdScript),
		RestartPolicy:   new(corev1.ContainerRestartPolicyAlways),
		SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(0)), RunAsGroup: new(int64(0)), RunAsNonRoot: new(false)},
		VolumeMounts:    []corev1.VolumeMount{sockets, config},
		// A readiness probe shows a broken sssd.conf in status; a startup probe would keep Slurm down over it.
		ReadinessProbe: &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"test", "-S", sockets.MountPath + "/nss"}}},
			PeriodSeconds: 10, TimeoutSeconds: 10,
		},
	})
	file := SecretFile(*d.SssdConf, slurmconf.SssdFile)
	// An uninstall deletes the Secret first, and the daemon must still be able to restart while workers drain.
	file.Secret.Optional = new(true)
	pod.Spec.Volumes = append(pod.Spec.Volumes, MemoryVolume(sockets.Name), Projected(config.Name, 0o600, file))
	pod.Annotations[SssdConfHash] = d.Hash
}
