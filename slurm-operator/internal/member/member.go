// Package member is a Controller as the other parts of its cluster see it.
package member

import (
	"cmp"
	"context"
	"net"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quintet.dev/shared/conditions"
	"quintet.dev/shared/operator"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/slurmconf"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

// ReasonUpgradeOrder: a new image waits, because Slurm upgrades slurmdbd, then slurmctld, then the rest.
const ReasonUpgradeOrder = "WaitingForUpgrade"

// ReasonInUse: a deleted object waits for those that still need it.
const ReasonInUse = "InUse"

// Cluster is what a NodeSet, LoginSet or RestApi needs of its Controller.
type Cluster struct {
	Controller *v1beta1.Controller
	// SlurmKeyHash digests the key that the member's pods mount.
	SlurmKeyHash string
	// SlurmctldImage is the image that slurmctld has or is getting, if known.
	SlurmctldImage string
	// Rolling is true while slurmctld is not up with that image.
	Rolling bool
}

// Join resolves a member's controllerRef. Pods mount Secrets only from their own namespace,
// so a member in another one needs a Secret of the same name there.
func Join(ctx context.Context, s *store.Store, namespace string, ref v1beta1.ObjectReference) (Cluster, error) {
	controller := &v1beta1.Controller{}
	if err := s.Follow(ctx, namespace, ref, controller); err != nil {
		return Cluster{}, err
	}
	return Of(ctx, s, namespace, controller)
}

// Of is Join for a Controller at hand. Its result holds the Controller even when it fails.
func Of(ctx context.Context, s *store.Store, namespace string, controller *v1beta1.Controller) (Cluster, error) {
	cluster := Cluster{Controller: controller, SlurmctldImage: controller.Spec.Slurmctld.Image}
	if controller.Spec.SlurmKeyRef.Name == "" {
		return cluster, conditions.Waiting(store.ReasonMissing, "Controller %s has no slurmKeyRef, which pods need to reach slurmctld: set it", controller.Name)
	}
	key, err := s.SecretValue(ctx, namespace, controller.Spec.SlurmKeyRef)
	if err != nil {
		return cluster, err
	}
	cluster.SlurmKeyHash = workload.Hash(key)
	if controller.Spec.External {
		return cluster, nil
	}
	var slurmctld appsv1.StatefulSet
	err = s.Client.Get(ctx, client.ObjectKey{Namespace: controller.Namespace, Name: workload.Slurmctld.ObjectName(controller.Name)}, &slurmctld)
	if err == nil {
		running := workload.Slurmctld.ImageIn(slurmctld.Spec.Template.Spec)
		cluster.SlurmctldImage = cmp.Or(cluster.SlurmctldImage, running)
		cluster.Rolling = running != cluster.SlurmctldImage || (slurmctld.Generation > 1 && !workload.StatefulSetReady(&slurmctld))
	}
	return cluster, client.IgnoreNotFound(err)
}

// Image picks the image of a member that names none: the sibling of the one that the user gave
// slurmctld, so that all have one Slurm release, else the one that runs now, else the sibling of
// the one that slurmctld runs, else the default.
func (c Cluster) Image(settings workload.Settings, daemon workload.Daemon, given, running string) string {
	return settings.Image(daemon, given, cmp.Or(
		workload.Sibling(c.Controller.Spec.Slurmctld.Image, daemon), running, workload.Sibling(c.SlurmctldImage, daemon)))
}

// AwaitUpgrade is a verdict if a member's image must not change yet.
func (c Cluster) AwaitUpgrade(running, wanted string) error {
	if c.Rolling && running != "" && running != wanted {
		return conditions.Waiting(ReasonUpgradeOrder, "Image %s waits until the slurmctld of Controller %s is up to date and ready", wanted, c.Controller.Name)
	}
	return nil
}

// SlurmKey projects the cluster's shared key.
func (c Cluster) SlurmKey() corev1.VolumeProjection {
	return workload.SecretFile(c.Controller.Spec.SlurmKeyRef, slurmconf.SlurmKeyFile)
}

// ConfServer is the value of --conf-server for slurmd and sackd.
func (c Cluster) ConfServer() string {
	address := Address(c.Controller)
	return net.JoinHostPort(address.Host, strconv.Itoa(address.Port))
}

// Address is where a Controller's slurmctld is dialled.
func Address(controller *v1beta1.Controller) slurmconf.Address {
	if external := controller.Spec.ExternalConfig; controller.Spec.External {
		return slurmconf.Address{Host: external.Host, Port: cmp.Or(external.Port, slurmconf.SlurmctldPort)}
	}
	return slurmconf.Address{
		Host: workload.Slurmctld.ObjectName(controller.Name) + "." + controller.Namespace,
		Port: workload.Slurmctld.ServicePort(controller.Spec.Service),
	}
}

// ConfigMapName names the ConfigMap with a Controller's files.
func ConfigMapName(controller string) string { return controller + "-config" }

// JWTKey picks the effective one of a spec's two JWT key fields.
func JWTKey[T any](current, deprecated *T) *T { return cmp.Or(current, deprecated) }

// DependOn records what Join reads, but for the key, which only the Controller names.
func DependOn(dependencies *store.Dependencies, ref v1beta1.ObjectReference) {
	dependencies.OnRef("Controller", ref)
	dependencies.OnRef("StatefulSet", v1beta1.ObjectReference{Namespace: ref.Namespace, Name: workload.Slurmctld.ObjectName(ref.Name)})
}

// Watch adds the watches for Join, and for the Secrets and ConfigMaps that members of a list type depend on.
func Watch(b *builder.Builder, s *store.Store, members client.ObjectList) *builder.Builder {
	secretUsers := func(ctx context.Context, secret client.Object) []reconcile.Request {
		requests := operator.Requests(ctx, s.Client, members, store.DependingOn("Secret", client.ObjectKeyFromObject(secret)))
		for _, controller := range operator.Requests(ctx, s.Client, &v1beta1.ControllerList{}, client.MatchingFields{slurmKeyIndex: secret.GetName()}) {
			requests = append(requests, operator.Requests(ctx, s.Client, members, store.DependingOn("Controller", controller.NamespacedName))...)
		}
		return requests
	}
	return b.Watches(&v1beta1.Controller{}, s.Dependants("Controller", members)).
		Watches(&appsv1.StatefulSet{}, s.Dependants("StatefulSet", members)).
		WatchesMetadata(&corev1.ConfigMap{}, s.Dependants("ConfigMap", members)).
		WatchesMetadata(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(secretUsers))
}

const slurmKeyIndex = "slurmKeyRef.name"

// Index adds the index that Watch uses. It is called once per manager.
func Index(ctx context.Context, indexer client.FieldIndexer) error {
	return indexer.IndexField(ctx, &v1beta1.Controller{}, slurmKeyIndex, func(obj client.Object) []string {
		return []string{obj.(*v1beta1.Controller).Spec.SlurmKeyRef.Name}
	})
}

// ReasonUnreachable: Slurm's state is unknown.
const ReasonUnreachable = "SlurmUnreachable"

// Unreachable is the verdict for a view that is not known.
func Unreachable(view *slurm.View) conditions.Verdict {
	return conditions.Waiting(ReasonUnreachable, "Slurm's state is unknown: %v", view.Err)
}
