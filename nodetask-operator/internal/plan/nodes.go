package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"quintet.dev/nodetask-operator/api/v1beta1"
)

// Nodes finds the cluster's Nodes by name and by address.
type Nodes struct {
	byName    map[string]*corev1.Node
	byAddress map[string][]*corev1.Node
	// byReinstall is by the value of AnnotationReinstall.
	byReinstall map[string][]*corev1.Node
}

// IndexNodes keeps pointers into list.
func IndexNodes(list []corev1.Node) Nodes {
	nodes := Nodes{map[string]*corev1.Node{}, map[string][]*corev1.Node{}, map[string][]*corev1.Node{}}
	for i := range list {
		node := &list[i]
		nodes.byName[node.Name] = node
		for _, address := range Addresses(node) {
			nodes.byAddress[address] = append(nodes.byAddress[address], node)
		}
		if mark := node.Annotations[v1beta1.AnnotationReinstall]; mark != "" {
			nodes.byReinstall[mark] = append(nodes.byReinstall[mark], node)
		}
	}
	return nodes
}

// Named returns nil if there is no such Node.
func (n Nodes) Named(name string) *corev1.Node { return n.byName[name] }

// Addresses returns those that a Node's machine is known to have.
func Addresses(node *corev1.Node) []string {
	var addresses []string
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP || address.Type == corev1.NodeExternalIP {
			addresses = append(addresses, address.Address)
		}
	}
	if address := node.Annotations[v1beta1.AnnotationSSHAddress]; address != "" {
		addresses = append(addresses, address)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// IsReady is false for nil.
func IsReady(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func isControlPlane(node *corev1.Node) bool {
	_, current := node.Labels["node-role.kubernetes.io/control-plane"]
	_, former := node.Labels["node-role.kubernetes.io/master"]
	return current || former
}

// ReinstallMark is the value of AnnotationReinstall for a machine's old Nodes.
func ReinstallMark(runID, address string) string { return runID + "/" + address }
