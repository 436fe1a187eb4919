package workload

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
)

// ReasonNotAllowed: the spec asks for something that an operator flag has to permit.
const ReasonNotAllowed = "NotAllowed"

// Settings are the operator's flags that shape workloads.
type Settings struct {
	// DefaultImage has {name} in place of the daemon's name.
	DefaultImage        string
	ClusterDomain       string
	AllowExternalIPs    bool
	AllowTaintKubeNodes bool
}

// Image picks a daemon's image: the one that the user gives, else the one that runs now, else the default.
func (s Settings) Image(daemon Daemon, given, running string) string {
	return cmp.Or(given, running, strings.ReplaceAll(s.DefaultImage, "{name}", daemon.Name))
}

// Sibling derives a daemon's image from one named like registry/slurmctld:tag, and is empty for any other.
func Sibling(slurmctldImage string, daemon Daemon) string {
	return Slurmctld.sibling(slurmctldImage, daemon)
}

func (d Daemon) sibling(image string, daemon Daemon) string {
	name, _, _ := strings.Cut(image, "@")
	split := strings.LastIndex(name, "/") + 1
	tag, found := strings.CutPrefix(name[split:], d.Name+":")
	if !found {
		return ""
	}
	return name[:split] + daemon.Name + ":" + tag
}

// ImageIn returns the image of the daemon's container in a pod spec, if it is there.
func (d Daemon) ImageIn(spec corev1.PodSpec) string {
	for _, container := range spec.Containers {
		if container.Name == d.Name {
			return container.Image
		}
	}
	return ""
}

// Service adds the daemon's selector and port to the user's template.
func (s Settings) Service(daemon Daemon, owner metav1.Object, template v1beta1.ServiceSpec) (*corev1.Service, error) {
	if err := CheckFields(Field{"service.spec", template.ServiceSpecWrapper}); err != nil {
		return nil, err
	}
	spec := template.ServiceSpecWrapper.ServiceSpec.DeepCopy()
	if len(spec.ExternalIPs) > 0 && !s.AllowExternalIPs {
		return nil, conditions.Stall(ReasonNotAllowed, "spec.service.spec.externalIPs needs the operator's flag --allow-external-ips")
	}
	if spec.Type == corev1.ServiceTypeExternalName {
		return nil, conditions.Stall(conditions.ReasonInvalidSpec, "spec.service.spec.type cannot be ExternalName: the Service must lead to %s", daemon.Name)
	}
	port := corev1.ServicePort{
		Name: daemon.Name, Protocol: corev1.ProtocolTCP, Port: int32(daemon.ServicePort(template)),
		TargetPort: intstr.FromString(daemon.Name), NodePort: int32(template.NodePort),
	}
	if spec.Type != corev1.ServiceTypeNodePort && spec.Type != corev1.ServiceTypeLoadBalancer && port.NodePort != 0 {
		return nil, conditions.Stall(conditions.ReasonInvalidSpec, "spec.service.nodePort needs spec.service.spec.type NodePort or LoadBalancer")
	}
	spec.Ports = slices.DeleteFunc(spec.Ports, func(other corev1.ServicePort) bool { return other.Name == port.Name })
	for i := range spec.Ports {
		spec.Ports[i].TargetPort = cmp.Or(spec.Ports[i].TargetPort, intstr.FromInt32(spec.Ports[i].Port))
	}
	spec.Ports = append(spec.Ports, port)
	spec.Selector = daemon.Selector(owner.GetName())
	return &corev1.Service{ObjectMeta: daemon.Meta(owner, daemon.ObjectName(owner.GetName()), template.Metadata), Spec: *spec}, nil
}
