package v1alpha1

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const maxAmountLength = 64

// Arithmetic on a quantity such as 1e999999999 takes minutes.
var longExponent = regexp.MustCompile(`[eE][-+]?[0-9]{3}`)

// UnmarshalJSON puts a number that cannot be read into DecodeError. The schema lets some
// through, such as 1e1.5, and an error here would fail the list of all Applications.
func (g *TaskGroup) UnmarshalJSON(data []byte) error {
	type plain TaskGroup
	var raw struct {
		plain
		MinMember   json.Number                             `json:"minMember"`
		MinResource map[corev1.ResourceName]json.RawMessage `json:"minResource"`
	}
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	*g = TaskGroup(raw.plain)
	if count, err := strconv.ParseInt(raw.MinMember.String(), 10, 32); err == nil {
		g.MinMember = int32(count)
	} else if raw.MinMember != "" {
		g.DecodeError = fmt.Sprintf("minMember: %.64s is out of range", raw.MinMember)
	}
	if raw.MinResource != nil {
		g.MinResource = corev1.ResourceList{}
	}
	for _, name := range slices.Sorted(maps.Keys(raw.MinResource)) {
		text := strings.Trim(string(raw.MinResource[name]), `"`)
		if amount, ok := parseAmount(text); ok {
			g.MinResource[name] = amount
		} else {
			g.DecodeError = fmt.Sprintf("minResource[%.64s]: %.64q is no usable quantity", name, text)
		}
	}
	return nil
}

func parseAmount(text string) (resource.Quantity, bool) {
	if len(text) > maxAmountLength || longExponent.MatchString(text) {
		return resource.Quantity{}, false
	}
	amount, err := resource.ParseQuantity(text)
	return amount, err == nil
}
