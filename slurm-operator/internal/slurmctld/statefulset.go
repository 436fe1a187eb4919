package slurmctld

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/slurmconf"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

const (
	stateVolume          = "statesave"
	reconfigureContainer = "reconfigure"
	configHash           = "quintet.dev/config-hash"
)

//go:embed reconfigure.sh
var reconfigureScript string

func (p *pass) ensureService(ctx context.Context) error {
	service, err := p.Settings.Service(workload.Slurmctld, p.controller, p.controller.Spec.Service)
	if err != nil {
		return err
	}
	// There is no other pod to turn to, and the sidecar dials this address before the pod is ready.
	service.Spec.PublishNotReadyAddresses = true
	return p.Store.Ensure(ctx, p.controller, service)
}

// ensureStatefulSet does nothing without a config, whose failure is reported on its own.
func (p *pass) ensureStatefulSet(ctx context.Context, config *corev1.ConfigMap) error {
	controller := p.controller
	hashes, err := member.KeyHashes(ctx, p.Store, controller.Namespace, controller.Spec.SlurmKeyRef, *jwtKey(controller))
	if err != nil || config == nil || config.UID == "" {
		return err
	}
	var present appsv1.StatefulSet
	key := client.ObjectKey{Namespace: controller.Namespace, Name: workload.Slurmctld.ObjectName(controller.Name)}
	if err := p.Store.Get(ctx, key, &present); client.IgnoreNotFound(err) != nil {
		return err
	}
	running := workload.Slurmctld.ImageIn(present.Spec.Template.Spec)
	image := p.Settings.Image(workload.Slurmctld, controller.Spec.Slurmctld.Image, running)
	directory, err := member.Directory(ctx, p.Store, controller.Namespace, controller.Spec.SssdConfRef)
	if err != nil {
		return err
	}
	desired, err := statefulSet(controller, image, hashes, directory)
	if err != nil {
		return err
	}
	var claimErr error
	if present.UID != "" {
		if running != image {
			if err := p.awaitSlurmdbd(ctx); err != nil {
				return err
			}
		}
		claimErr = keepsClaim(&present, desired)
	}
	if err := p.Store.Ensure(ctx, controller, desired); err != nil {
		return err
	}
	return errors.Join(claimErr, p.hastenRefresh(ctx, config), p.awaitPod(ctx, desired))
}

// awaitPod blames an Accounting that is not Ready for a new cluster's slurmctld, which cannot start without it.
func (p *pass) awaitPod(ctx context.Context, set *appsv1.StatefulSet) error {
	err := p.Store.AwaitPods(ctx, set)
	if err == nil || p.controller.Status.Version != "" {
		return err
	}
	if accounting, _ := member.Accounting(ctx, p.Store, p.controller); accounting != nil && !meta.IsStatusConditionTrue(accounting.Status.Conditions, conditions.Ready) {
		return conditions.Waiting(store.ReasonStarting, "A new cluster's slurmctld needs slurmdbd, and Accounting %s is not Ready: see its status", accounting.Name)
	}
	return err
}

func statefulSet(controller *v1beta1.Controller, image string, hashes map[string]string, directory workload.Directory) (*appsv1.StatefulSet, error) {
	spec := controller.Spec
	// slurm.conf has one port for listening and dialling, so the pod uses the Service's.
	daemon := workload.Slurmctld
	daemon.Port = int32(member.Address(controller).Port)

	authSocket := corev1.VolumeMount{Name: "slurm-authsocket", MountPath: "/run/slurmctld"}
	main := daemon.Container(image)
	main.VolumeMounts = []corev1.VolumeMount{
		workload.EtcMount(), workload.LogMount(), {Name: "slurm-pidfile", MountPath: "/run"}, authSocket,
		{Name: stateVolume, MountPath: slurmconf.StateDir(member.ClusterName(controller))},
	}
	reconfigure := corev1.Container{
		Name: reconfigureContainer, Image: image, Command: workload.Script(reconfigureScript),
		RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		VolumeMounts:  []corev1.VolumeMount{workload.EtcMount(), authSocket},
		// So that files which Slurm refuses show in the Controller's status.
		ReadinessProbe: &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"test", "!", "-e", "/run/slurmctld/reconfigure-failing"}}},
			PeriodSeconds: 10, TimeoutSeconds: 10, FailureThreshold: 2,
		},
	}
	volumes := []corev1.Volume{
		// With fsGroup, this mode lets the group run scripts and keeps the keys from others.
		workload.Projected(workload.EtcVolume, 0o610, workload.ConfigMapFiles(member.ConfigMapName(controller.Name)),
			workload.SecretFile(spec.SlurmKeyRef, slurmconf.SlurmKeyFile), workload.SecretFile(*jwtKey(controller), slurmconf.JWTKeyFile)),
		workload.MemoryVolume(workload.LogVolume), workload.MemoryVolume("slurm-pidfile"), workload.MemoryVolume(authSocket.Name),
	}
	stateVolumes, claims := state(spec.Persistence)
	pod := workload.Pod{
		Daemon: daemon, Owner: controller, Annotations: hashes, Template: spec.Template,
		Spec: corev1.PodSpec{
			Containers:      []corev1.Container{main},
			InitContainers:  []corev1.Container{reconfigure, workload.Logfile(image, slurmconf.SlurmctldLog)},
			Volumes:         append(volumes, stateVolumes...),
			SecurityContext: workload.RunAs(workload.SlurmUID),
		},
		Containers: map[string]v1beta1.ContainerWrapper{
			daemon.Name: spec.Slurmctld, reconfigureContainer: spec.Reconfigure, workload.LogfileContainer: spec.LogFile,
		},
	}
	directory.AddSidecar(&pod)
	template, err := pod.Build()
	set := daemon.StatefulSet(controller, template)
	set.Spec.VolumeClaimTemplates = claims
	return set, err
}

func state(persistence v1beta1.ControllerPersistence) ([]corev1.Volume, []corev1.PersistentVolumeClaim) {
	volume := corev1.Volume{Name: stateVolume}
	switch {
	case persistence.Enabled != nil && !*persistence.Enabled:
		volume.EmptyDir = &corev1.EmptyDirVolumeSource{}
	case persistence.ExistingClaim != "":
		volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: persistence.ExistingClaim}
	default:
		claim := persistence.PersistentVolumeClaimSpec.DeepCopy()
		if len(claim.AccessModes) == 0 {
			claim.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		}
		if claim.Resources.Requests.Storage().IsZero() {
			claim.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("4Gi")}
		}
		claim.VolumeMode = cmp.Or(claim.VolumeMode, new(corev1.PersistentVolumeFilesystem))
		return nil, []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: stateVolume}, Spec: *claim}}
	}
	return []corev1.Volume{volume}, nil
}

// keepsClaim leaves slurmctld on the volume that holds its queue, and stalls if the spec names another.
func keepsClaim(present, desired *appsv1.StatefulSet) error {
	if equality.Semantic.DeepEqual(stateOf(present).PersistentVolumeClaim, stateOf(desired).PersistentVolumeClaim) &&
		slices.EqualFunc(present.Spec.VolumeClaimTemplates, desired.Spec.VolumeClaimTemplates, func(a, b corev1.PersistentVolumeClaim) bool {
			return equality.Semantic.DeepEqual(a.Spec, b.Spec)
		}) {
		return nil
	}
	volumes := slices.DeleteFunc(desired.Spec.Template.Spec.Volumes, isState)
	// In another place it would be a change, and restart the pod.
	if i := slices.IndexFunc(present.Spec.Template.Spec.Volumes, isState); i >= 0 {
		volumes = slices.Insert(volumes, min(i, len(volumes)), stateOf(present))
	}
	desired.Spec.Template.Spec.Volumes = volumes
	return conditions.Stall(conditions.ReasonInvalidSpec, "spec.persistence differs from the claim of StatefulSet %[1]s, which holds the queue and so stays in use: "+
		"resize or copy the claim yourself, then run `kubectl delete statefulset %[1]s --cascade=orphan`", present.Name)
}

func isState(volume corev1.Volume) bool { return volume.Name == stateVolume }

// stateOf is empty if the volume comes from a claim template.
func stateOf(set *appsv1.StatefulSet) corev1.Volume {
	if i := slices.IndexFunc(set.Spec.Template.Spec.Volumes, isState); i >= 0 {
		return set.Spec.Template.Spec.Volumes[i]
	}
	return corev1.Volume{}
}

// awaitSlurmdbd is a verdict until slurmdbd runs the image that it should: it refuses a newer slurmctld.
func (p *pass) awaitSlurmdbd(ctx context.Context) error {
	accounting, err := member.Accounting(ctx, p.Store, p.controller)
	if accounting == nil || accounting.Spec.External {
		return err
	}
	// One upgrade changes both objects, and the cache may show only ours so far.
	if err := p.Store.Live.Get(ctx, client.ObjectKeyFromObject(accounting), accounting); err != nil {
		return err
	}
	wanted, err := member.SlurmdbdImage(ctx, p.Store, accounting)
	if err != nil {
		return err
	}
	var slurmdbd appsv1.StatefulSet
	key := client.ObjectKey{Namespace: accounting.Namespace, Name: workload.Slurmdbd.ObjectName(accounting.Name)}
	if err := p.Store.Live.Get(ctx, key, &slurmdbd); client.IgnoreNotFound(err) != nil {
		return err
	}
	if workload.StatefulSetReady(&slurmdbd) && (wanted == "" || wanted == workload.Slurmdbd.ImageIn(slurmdbd.Spec.Template.Spec)) {
		return nil
	}
	return conditions.Waiting(member.ReasonUpgradeOrder, "The new slurmctld image waits until the slurmdbd of Accounting %s is up to date and ready", accounting.Name)
}

// hastenRefresh touches the pod, which makes the kubelet refresh its volumes now rather than within a minute or two.
func (p *pass) hastenRefresh(ctx context.Context, config *corev1.ConfigMap) error {
	var pod corev1.Pod
	err := p.Store.Client.Get(ctx, client.ObjectKey{Namespace: config.Namespace, Name: workload.Slurmctld.ObjectName(p.controller.Name) + "-0"}, &pod)
	if hash := workload.Hash(config.Data, config.BinaryData); err == nil && pod.Annotations[configHash] != hash {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, configHash, hash)
		err = p.Store.Client.Patch(ctx, &pod, client.RawPatch(types.MergePatchType, patch))
	}
	return client.IgnoreNotFound(err)
}
