package workload

import (
	corev1 "k8s.io/api/core/v1"

	"quintet.dev/slurm-operator/internal/slurmconf"
)

// InitConfContainer hands files to a daemon that insists on owning them.
const InitConfContainer = "initconf"

const initConfScript = `set -eu
for source in /mnt/slurm/*; do
  target=/mnt/etc/slurm/${source##*/}
  (umask 077 && cat "$source" >"$target")
  chmod 600 "$target"
  if [ "$(id -u)" = 0 ]; then chown 401:401 "$target"; fi
done
`

// CopyFiles fills the main container's /etc/slurm with copies that belong to the user slurm, at mode 0600.
// No mounted Secret can have that owner. The copies follow no change, so the pod needs a hash of each source.
func CopyFiles(spec *corev1.PodSpec, sources ...corev1.VolumeProjection) {
	const sourceVolume = "slurm-config"
	main := &spec.Containers[0]
	main.VolumeMounts = append(main.VolumeMounts, EtcMount())
	spec.InitContainers = append(spec.InitContainers, corev1.Container{
		Name: InitConfContainer, Image: main.Image, Command: Script(initConfScript),
		VolumeMounts: []corev1.VolumeMount{{Name: sourceVolume, MountPath: "/mnt/slurm", ReadOnly: true}, {Name: EtcVolume, MountPath: "/mnt" + slurmconf.Dir}},
	})
	spec.Volumes = append(spec.Volumes, Projected(sourceVolume, 0o600, sources...), MemoryVolume(EtcVolume))
}
