// Package workload holds what the pods and Services of all Slurm daemons have in common.
// It builds objects and never talks to the API server.
package workload

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/slurmconf"
)

// Kubernetes' recommended labels.
const (
	LabelName      = "app.kubernetes.io/name"
	LabelInstance  = "app.kubernetes.io/instance"
	LabelComponent = "app.kubernetes.io/component"
)

// Pod annotations that hash an input, so that a change to it replaces the pod.
const (
	SlurmKeyHash     = "slinky.slurm.net/slurm-key-hash"
	JWTKeyHash       = "slinky.slurm.net/jwt-key-hash"
	SlurmdbdConfHash = "slinky.slurm.net/slurmdbd-conf-hash"
	SshdConfHash     = "slinky.slurm.net/sshd-conf-hash"
	SssdConfHash     = "slinky.slurm.net/sssd-conf-hash"
	HostKeysHash     = "slinky.slurm.net/ssh-host-keys-hash"
	// ClientConfHash covers how a pod reaches the cluster.
	ClientConfHash = "quintet.dev/client-conf-hash"
)

// Daemon is one kind of Slurm pod.
type Daemon struct {
	// Name names its main container, its port and its image.
	Name      string
	Component string
	Port      int32
}

// The daemons.
var (
	Slurmctld  = Daemon{"slurmctld", "controller", slurmconf.SlurmctldPort}
	Slurmd     = Daemon{"slurmd", "worker", slurmconf.SlurmdPort}
	Slurmdbd   = Daemon{"slurmdbd", "accounting", slurmconf.SlurmdbdPort}
	Slurmrestd = Daemon{"slurmrestd", "restapi", slurmconf.SlurmrestdPort}
	Login      = Daemon{"login", "login", 22}
)

// ObjectName names the workload and the Service that a custom resource gets.
func (d Daemon) ObjectName(instance string) string {
	if d == Login {
		return instance
	}
	return instance + "-" + d.Component
}

// Selector selects the pods of one custom resource.
func (d Daemon) Selector(instance string) map[string]string {
	return map[string]string{LabelName: d.Name, LabelInstance: instance}
}

// ServicePort is the port on which a Service offers the daemon.
func (d Daemon) ServicePort(service v1beta1.ServiceSpec) int {
	return cmp.Or(service.Port, int(d.Port))
}

// Meta is the metadata of an object made for owner: the owner's labels and annotations,
// then the user's for this object, then ours.
func (d Daemon) Meta(owner metav1.Object, name string, user v1beta1.Metadata) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Namespace: owner.GetNamespace(),
		Labels:      Overlay(inherited(owner.GetLabels()), user.Labels, d.Selector(owner.GetName()), map[string]string{LabelComponent: d.Component}),
		Annotations: Overlay(inherited(owner.GetAnnotations()), user.Annotations),
	}
}

// bookkeeping starts keys with which tools track the owner itself. On a child they would
// have the tool claim or prune it, and on a pod template each change would restart Slurm.
var bookkeeping = []string{
	"kubectl.kubernetes.io/", "meta.helm.sh/", "helm.sh/hook", "helm.sh/resource-policy", "argocd.argoproj.io/",
	"kustomize.toolkit.fluxcd.io/", "applyset.kubernetes.io/", "config.k8s.io/", "kapp.k14s.io/", "quintet.dev/",
}

func inherited(from map[string]string) map[string]string {
	kept := maps.Clone(from)
	for _, prefix := range bookkeeping {
		maps.DeleteFunc(kept, func(key, _ string) bool { return strings.HasPrefix(key, prefix) })
	}
	return kept
}

// Overlay combines maps; a later one wins.
func Overlay(layers ...map[string]string) map[string]string {
	combined := map[string]string{}
	for _, layer := range layers {
		maps.Copy(combined, layer)
	}
	return combined
}

// Hash is a digest of values that encode as JSON.
func Hash(values ...any) string {
	digest := sha256.New()
	if err := json.NewEncoder(digest).Encode(values); err != nil {
		panic(err) // Only a channel or a function does not encode.
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

// MaxStatefulSetName leaves room for the revision hash, with which it must fit a label.
const MaxStatefulSetName = 52

// CheckName stalls an object whose name cannot start the name of a Service or a pod.
func CheckName(derived string, limit int) error {
	if len(derived) > limit || len(validation.IsDNS1035Label(derived)) > 0 {
		return conditions.Stall(conditions.ReasonInvalidSpec,
			"The name %q, made from metadata.name, must start with a letter and have at most %d characters and no dot: use another name", derived, limit)
	}
	return nil
}

// Field is a schemaless part of a spec.
type Field struct {
	Path  string
	Value interface{ Err() error }
}

// CheckFields stalls an object with a schemaless field that does not fit its type.
func CheckFields(fields ...Field) error {
	for _, field := range fields {
		if err := field.Value.Err(); err != nil {
			return conditions.Stall(conditions.ReasonInvalidSpec, "spec.%s: %v", field.Path, err)
		}
	}
	return nil
}
