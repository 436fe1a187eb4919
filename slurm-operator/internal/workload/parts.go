package workload

import (
	_ "embed"
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quintet.dev/slurm-operator/internal/slurmconf"
)

// User ids of the image contract.
const (
	SlurmUID  = 401
	NobodyUID = 65534
)

// Volume and container names that users' templates may refer to.
const (
	EtcVolume        = "slurm-etc"
	LogVolume        = "slurm-logfile"
	LogfileContainer = "logfile"
)

//go:embed logfile.sh
var logfileScript string

// Script is the command that runs a POSIX shell script. The kubelet would otherwise
// expand $(NAME) and $$ in it.
func Script(text string, args ...string) []string {
	return append([]string{"sh", "-c", strings.ReplaceAll(text, "$$", "$$$$"), "sh"}, args...)
}

// Container is the start of a daemon's main container. It has no command, since images
// bring their own, and no liveness probe, which could kill a slow recovery or running jobs.
func (d Daemon) Container(image string) corev1.Container {
	// TCP works with every release; only 25.11 and later answer HTTP.
	listening := corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(d.Port)}}
	return corev1.Container{
		Name: d.Name, Image: image,
		Ports: []corev1.ContainerPort{{Name: d.Name, ContainerPort: d.Port, Protocol: corev1.ProtocolTCP}},
		// Slurm logs an error for each probe, so the frequent one ends with the start. It never gives up.
		StartupProbe:   &corev1.Probe{ProbeHandler: listening, PeriodSeconds: 2, TimeoutSeconds: 2, FailureThreshold: math.MaxInt32},
		ReadinessProbe: &corev1.Probe{ProbeHandler: listening, PeriodSeconds: 30, TimeoutSeconds: 10, FailureThreshold: 2},
	}
}

// Logfile is the sidecar that turns a daemon's log file into container output.
func Logfile(image, path string) corev1.Container {
	return corev1.Container{
		Name: LogfileContainer, Image: image, Command: Script(logfileScript),
		RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		Env:           []corev1.EnvVar{{Name: "SOCKET", Value: path}},
		VolumeMounts:  []corev1.VolumeMount{LogMount()},
	}
}

// LogMount is where the log's FIFO is shared.
func LogMount() corev1.VolumeMount {
	return corev1.VolumeMount{Name: LogVolume, MountPath: slurmconf.LogDir}
}

// EtcMount is where a daemon finds its files.
func EtcMount() corev1.VolumeMount {
	return corev1.VolumeMount{Name: EtcVolume, MountPath: slurmconf.Dir, ReadOnly: true}
}

// MemoryVolume is an emptyDir in memory.
func MemoryVolume(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}}
}

// Projected is a volume of files with one mode.
func Projected(name string, mode int32, sources ...corev1.VolumeProjection) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{DefaultMode: &mode, Sources: sources}}}
}

// SecretFile projects one key of a Secret under a file name.
func SecretFile(selector corev1.SecretKeySelector, file string) corev1.VolumeProjection {
	return corev1.VolumeProjection{Secret: &corev1.SecretProjection{
		LocalObjectReference: selector.LocalObjectReference, Items: []corev1.KeyToPath{{Key: selector.Key, Path: file}},
	}}
}

// ConfigMapFiles projects all keys of a ConfigMap.
func ConfigMapFiles(name string) corev1.VolumeProjection {
	return corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
}

// RunAs makes a pod run as one user, who can read its volumes.
func RunAs(id int64) *corev1.PodSecurityContext {
	return &corev1.PodSecurityContext{
		RunAsUser: &id, RunAsGroup: &id, FSGroup: &id, RunAsNonRoot: new(true),
		FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
	}
}

// WorkersService names the headless Service that gives a cluster's workers their DNS names.
func WorkersService(controller string) string { return "slurm-workers-" + controller }

// ResolveWorkers lets a pod reach workers by their Slurm node names.
func ResolveWorkers(spec *corev1.PodSpec, controller, namespace, clusterDomain string) {
	spec.EnableServiceLinks = new(false)
	spec.DNSConfig = &corev1.PodDNSConfig{Searches: []string{WorkersService(controller) + "." + namespace + ".svc." + clusterDomain}}
}
