package gang

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"quintet.dev/yunikorn-crds/api/v1alpha1"
)

// maxGroupsBytes is half of what Kubernetes allows for all annotations of a pod.
const maxGroupsBytes = 128 << 10

// Compiled is what a spec amounts to.
type Compiled struct {
	// Definition is nil if there are Faults.
	Definition *v1alpha1.Definition
	Faults     []string
	// Ignored explains each setting that has no effect.
	Ignored []string
}

func (c *Compiled) fault(format string, args ...any) {
	c.Faults = append(c.Faults, fmt.Sprintf(format, args...))
}

func (c *Compiled) ignore(format string, args ...any) {
	c.Ignored = append(c.Ignored, fmt.Sprintf(format, args...))
}

// Compile checks a spec for all that would make YuniKorn drop the gang without a word.
func Compile(spec v1alpha1.ApplicationSpec) Compiled {
	var c Compiled
	if len(validation.IsValidLabelValue(spec.Queue)) > 0 {
		c.fault("spec.queue: %.80q must fit a label: at most 63 characters, the first and last a letter or digit", spec.Queue)
	}
	definition := &v1alpha1.Definition{Queue: spec.Queue, Policy: c.policy(spec.SchedulingPolicy)}
	if len(spec.TaskGroups) == 0 {
		definition.Policy = ""
		if spec.SchedulingPolicy.Type != "" || len(spec.SchedulingPolicy.Parameters) > 0 {
			c.Ignored = []string{"spec.schedulingPolicy has no effect without taskGroups"}
		}
	}
	if c.checkGroups(spec.TaskGroups); len(c.Faults) > 0 {
		return c
	}
	for _, group := range spec.TaskGroups {
		definition.TaskGroups = append(definition.TaskGroups, canonical(group))
	}
	if size := len(groupsJSON(definition)); size > maxGroupsBytes {
		c.fault("spec.taskGroups: %d bytes as JSON, and at most %d fit a pod's annotation", size, maxGroupsBytes)
		return c
	}
	c.Definition = definition
	return c
}

// canonical spells amounts as they read back from the API server, so that the hash stays the same.
func canonical(group v1alpha1.TaskGroup) v1alpha1.TaskGroup {
	group = *group.DeepCopy()
	for name, amount := range group.MinResource {
		group.MinResource[name] = resource.MustParse(amount.String())
	}
	return group
}

func groupsJSON(definition *v1alpha1.Definition) string {
	if len(definition.TaskGroups) == 0 {
		return ""
	}
	// Nothing in these types can fail to encode.
	text, _ := json.Marshal(definition.TaskGroups)
	return string(text)
}

// Hash identifies a definition. It is empty for nil.
func Hash(definition *v1alpha1.Definition) string {
	if definition == nil {
		return ""
	}
	sum := sha256.Sum256([]byte(strings.Join([]string{definition.Queue, definition.Policy, groupsJSON(definition)}, "\n")))
	return fmt.Sprintf("%x", sum[:8])
}
