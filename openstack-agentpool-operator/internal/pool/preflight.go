package pool

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/host"
	"quintet.dev/openstack-agentpool-operator/internal/hypershift"
	"quintet.dev/shared/conditions"
)

var roles = []string{"worker", "master", "arbiter", "bootstrap", "auto-assign"}

// preflight finds the mistakes that would leave a VM running with an Agent that nothing takes.
func (r *Reconciler) preflight(ctx context.Context, pool *v1alpha1.OpenStackAgentPool) error {
	spec := pool.Spec
	var pools v1alpha1.OpenStackAgentPoolList
	poolsErr := r.GetClient().List(ctx, &pools, client.InNamespace(pool.Namespace))
	nodePool, nodePoolErr := hypershift.Get[*hypershift.NodePool](ctx, r.API.Cached, pool.Namespace, spec.NodePoolRef.Name)
	cluster, clusterErr := hypershift.Get[*hypershift.HostedCluster](ctx, r.API.Cached, pool.Namespace, spec.HostedClusterRef.Name)
	infraEnv, infraEnvErr := hypershift.Get[*hypershift.InfraEnv](ctx, r.API.Cached, pool.Namespace, spec.InfraEnvRef.Name)
	if err := errors.Join(poolsErr, nodePoolErr, clusterErr, infraEnvErr); err != nil {
		return err
	}
	switch {
	case nodePool == nil:
		return conditions.Stall(v1alpha1.ReasonDependencyMissing, "NodePool %s does not exist in this namespace", spec.NodePoolRef.Name)
	case cluster == nil:
		return conditions.Stall(v1alpha1.ReasonDependencyMissing, "HostedCluster %s does not exist in this namespace", spec.HostedClusterRef.Name)
	case infraEnv == nil:
		return conditions.Stall(v1alpha1.ReasonInfraEnvUnavailable, "InfraEnv %s does not exist in this namespace", spec.InfraEnvRef.Name)
	}
	return cmp.Or(checkAgentSpec(spec.Agent), checkRivals(pool, pools.Items), checkCluster(nodePool, cluster), checkInfraEnv(infraEnv), checkSelector(spec.Agent, nodePool, infraEnv))
}

func checkAgentSpec(spec v1alpha1.AgentBindingSpec) error {
	if !slices.Contains(roles, spec.Role) {
		return conditions.Stall(conditions.ReasonInvalidSpec, "agent.role must be one of %s", strings.Join(roles, ", "))
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Labels)) {
		if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(spec.Labels[key])...); len(faults) > 0 {
			return conditions.Stall(conditions.ReasonInvalidSpec, "agent.labels[%q] is no valid label: %s", key, faults[0])
		}
		if key == "agentMachineRef" {
			return conditions.Stall(conditions.ReasonInvalidSpec, "agent.labels must not set %s: the provider takes no Agent that has it", key)
		}
	}
	return nil
}

func checkRivals(pool *v1alpha1.OpenStackAgentPool, pools []v1alpha1.OpenStackAgentPool) error {
	var rivals []string
	for _, other := range pools {
		if other.Name != pool.Name && other.DeletionTimestamp == nil &&
			other.Spec.NodePoolRef == pool.Spec.NodePoolRef && other.Spec.ControlPlaneNamespace == pool.Spec.ControlPlaneNamespace {
			rivals = append(rivals, other.Name)
		}
	}
	if len(rivals) == 0 {
		return nil
	}
	return conditions.Stall(v1alpha1.ReasonDemandConflict, "Pool %s also serves NodePool %s, so neither makes hosts; delete one", slices.Min(rivals), pool.Spec.NodePoolRef.Name)
}

func checkCluster(nodePool *hypershift.NodePool, cluster *hypershift.HostedCluster) error {
	switch agentNamespace := cluster.Spec.Platform.Agent.AgentNamespace; {
	case nodePool.Spec.ClusterName != cluster.Name:
		return conditions.Stall(v1alpha1.ReasonHostedClusterMismatch, "NodePool %s belongs to HostedCluster %s, not %s", nodePool.Name, nodePool.Spec.ClusterName, cluster.Name)
	case nodePool.Spec.Platform.Type != "Agent" || cluster.Spec.Platform.Type != "Agent":
		return conditions.Stall(v1alpha1.ReasonHostedClusterMismatch, "NodePool %s and HostedCluster %s must both have the platform type Agent", nodePool.Name, cluster.Name)
	case agentNamespace != "" && agentNamespace != cluster.Namespace:
		return conditions.Stall(v1alpha1.ReasonHostedClusterMismatch, "HostedCluster %s looks for Agents in namespace %s; its agentNamespace must be %s", cluster.Name, agentNamespace, cluster.Namespace)
	}
	return nil
}

func checkInfraEnv(infraEnv *hypershift.InfraEnv) error {
	switch {
	case infraEnv.Spec.ClusterRef.Name != "":
		return conditions.Stall(v1alpha1.ReasonInfraEnvUnsuitable, "InfraEnv %s has a clusterRef, which binds its Agents before the provider can; use one without", infraEnv.Name)
	case infraEnv.Spec.AgentApproval.AutoApprove:
		return conditions.Stall(v1alpha1.ReasonInfraEnvUnsuitable, "InfraEnv %s approves Agents before their disks are verified; turn agentApproval.autoApprove off", infraEnv.Name)
	}
	return nil
}

func checkSelector(spec v1alpha1.AgentBindingSpec, nodePool *hypershift.NodePool, infraEnv *hypershift.InfraEnv) error {
	wanted := nodePool.Spec.Platform.Agent.AgentLabelSelector
	selector, err := metav1.LabelSelectorAsSelector(&wanted)
	if err != nil {
		return conditions.Stall(v1alpha1.ReasonAgentLabelsMismatch, "The agentLabelSelector of NodePool %s is not valid", nodePool.Name)
	}
	given := labels.Merge(infraEnv.Spec.AgentLabels, host.AgentLabels(spec))
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		// Assisted Installer sets its own labels from the inventory, which cannot be known beforehand.
		if !strings.Contains(requirement.Key(), "agent-install.openshift.io") && !requirement.Matches(given) {
			return conditions.Stall(v1alpha1.ReasonAgentLabelsMismatch, "NodePool %s takes only Agents with %s; change agent.labels to match", nodePool.Name, requirement.String())
		}
	}
	return nil
}
