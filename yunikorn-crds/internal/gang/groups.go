package gang

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"quintet.dev/yunikorn-crds/api/v1alpha1"
)

const (
	maxGroups = 256
	// maxTotal keeps a gang's sum of one resource well inside the int64 that YuniKorn counts in.
	maxTotal = float64(math.MaxInt64 / 2)
)

// checkGroups finds what voids YuniKorn's list of groups, and what would make Kubernetes refuse a placeholder.
func (c *Compiled) checkGroups(groups []v1alpha1.TaskGroup) {
	if len(groups) > maxGroups {
		c.fault("spec.taskGroups: there are %d, and the limit is %d", len(groups), maxGroups)
		return
	}
	seen, totals := map[string]bool{}, map[corev1.ResourceName]float64{}
	for i, group := range groups {
		path := fmt.Sprintf("spec.taskGroups[%d]", i)
		switch {
		case group.Name == "":
			c.fault("%s.name: a name is required", path)
		case seen[group.Name]:
			c.fault("%s.name: %.64q is used twice", path, group.Name)
		case len(validation.IsValidLabelValue(group.Name)) > 0 || !namesPlaceholders("id", group.Name):
			c.fault("%s.name: %.80q must fit a label and a pod's name: use at most 63 lower-case letters, digits and inner hyphens", path, group.Name)
		}
		seen[group.Name] = true
		if group.DecodeError != "" {
			c.fault("%s.%s", path, group.DecodeError)
			continue
		}
		if group.MinMember < 1 {
			c.fault("%s.minMember: %d is below 1", path, group.MinMember)
		}
		c.checkResources(path+".minResource", group, totals)
		c.checkPlacement(path, group)
	}
}

func (c *Compiled) checkResources(path string, group v1alpha1.TaskGroup, totals map[corev1.ResourceName]float64) {
	if len(group.MinResource) == 0 {
		c.fault("%s: say what one member requests, such as cpu and memory", path)
	}
	for _, name := range slices.Sorted(maps.Keys(group.MinResource)) {
		amount := group.MinResource[name]
		units := amount.AsApproximateFloat64()
		if name == corev1.ResourceCPU {
			units *= 1000
		}
		totals[name] += units * float64(max(group.MinMember, 1))
		if fault := resourceFault(name, amount, totals[name]); fault != "" {
			c.fault("%s[%.64s]: %s", path, name, fault)
		}
	}
}

func resourceFault(name corev1.ResourceName, amount resource.Quantity, total float64) string {
	extended := strings.Contains(string(name), "/")
	standard := name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage ||
		strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
	switch {
	case (!standard && !extended) || len(validation.IsQualifiedName(string(name))) > 0:
		return "a pod cannot request this; use cpu, memory, ephemeral-storage, hugepages-<size> or <domain>/<name>"
	case amount.Sign() < 0:
		return "the amount is negative"
	case total > maxTotal:
		return "the gang's total overflows the scheduler's counters"
	case extended && amount.CmpInt64(amount.Value()) != 0:
		return "the amount must be a whole number"
	}
	return ""
}

func (c *Compiled) checkPlacement(path string, group v1alpha1.TaskGroup) {
	for _, key := range slices.Sorted(maps.Keys(group.NodeSelector)) {
		if faults := slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(group.NodeSelector[key])); len(faults) > 0 {
			c.fault("%s.nodeSelector[%.64s]: %s", path, key, faults[0])
		}
	}
	for i, toleration := range group.Tolerations {
		if fault := tolerationFault(toleration); fault != "" {
			c.fault("%s.tolerations[%d]: %s", path, i, fault)
		}
	}
}

func tolerationFault(t corev1.Toleration) string {
	exists := t.Operator == corev1.TolerationOpExists
	effects := []corev1.TaintEffect{"", corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	switch {
	case !exists && t.Operator != "" && t.Operator != corev1.TolerationOpEqual:
		return fmt.Sprintf("operator %.64q is neither Equal nor Exists", t.Operator)
	case !slices.Contains(effects, t.Effect):
		return fmt.Sprintf("effect %.64q is none of NoSchedule, PreferNoSchedule and NoExecute", t.Effect)
	case t.Key == "" && !exists:
		return "an empty key needs the operator Exists"
	case t.Key != "" && len(validation.IsQualifiedName(t.Key)) > 0:
		return fmt.Sprintf("key %.64q is no valid taint key", t.Key)
	case exists && t.Value != "":
		return "the operator Exists takes no value"
	case len(validation.IsValidLabelValue(t.Value)) > 0:
		return fmt.Sprintf("value %.64q is no valid taint value", t.Value)
	case t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute:
		return "tolerationSeconds needs the effect NoExecute"
	}
	return ""
}
