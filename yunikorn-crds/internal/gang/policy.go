package gang

import (
	"maps"
	"slices"
	"strconv"

	"quintet.dev/yunikorn-crds/api/v1alpha1"
)

const (
	styleKey     = "gangSchedulingStyle"
	timeoutKey   = "placeholderTimeoutInSeconds"
	timeoutAlias = "timeout"
	hard         = "Hard"
	soft         = "Soft"

	parametersPath = "spec.schedulingPolicy.parameters"
)

// policy returns the annotation's value. It is built of checked words only, since YuniKorn splits it at spaces.
func (c *Compiled) policy(policy v1alpha1.SchedulingPolicy) string {
	text := styleKey + "=" + c.style(policy)
	if seconds := c.timeout(policy.Parameters); seconds > 0 {
		text += " " + timeoutKey + "=" + strconv.FormatInt(seconds, 10)
	}
	for _, key := range slices.Sorted(maps.Keys(policy.Parameters)) {
		if key != styleKey && key != timeoutKey && key != timeoutAlias {
			c.ignore("%s[%.64s] has no effect", parametersPath, key)
		}
	}
	return text
}

func (c *Compiled) style(policy v1alpha1.SchedulingPolicy) string {
	implied := soft
	switch policy.Type {
	case v1alpha1.TryOnce:
		implied = hard
	case "", v1alpha1.TryReserve:
	case v1alpha1.MaxRetry:
		c.ignore("spec.schedulingPolicy.type MaxRetry only selects the Soft style, and has no effect on retries")
	case v1alpha1.TryPreempt:
		c.ignore("spec.schedulingPolicy.type TryPreempt only selects the Soft style, and has no effect on preemption, which queues set")
	default:
		c.fault("spec.schedulingPolicy.type: %.64q is none of TryOnce, TryReserve, MaxRetry and TryPreempt", policy.Type)
	}
	style, given := policy.Parameters[styleKey]
	switch {
	case !given:
		return implied
	case style != hard && style != soft:
		c.fault("%s[%s]: %.64q is neither Hard nor Soft (case matters)", parametersPath, styleKey, style)
	case style != implied && policy.Type != "":
		c.ignore("spec.schedulingPolicy.type has no effect, because %s is %s", styleKey, style)
	}
	return style
}

func (c *Compiled) timeout(parameters map[string]string) int64 {
	key := timeoutKey
	text, given := parameters[key]
	if alias, aliased := parameters[timeoutAlias]; aliased && !given {
		key, text, given = timeoutAlias, alias, true
	} else if aliased && alias != text {
		c.ignore("%s[%s] has no effect, because %s is set", parametersPath, timeoutAlias, timeoutKey)
	}
	if !given {
		return 0
	}
	seconds, err := strconv.ParseInt(text, 10, 32)
	if err != nil || seconds < 0 {
		c.fault("%s[%s]: %.64q is no whole number of seconds from 0 to 2147483647", parametersPath, key, text)
	} else if seconds == 0 {
		c.ignore("%s[%s] has no effect: for 0, YuniKorn takes its default of 900 seconds", parametersPath, key)
	}
	return seconds
}
