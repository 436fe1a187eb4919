package workload

import (
	"maps"
	"slices"
	"strings"
)

// Unused ends a status message with those fields that are set, although they cannot apply to something.
func Unused(to string, isSet map[string]bool) string {
	fields := slices.DeleteFunc(slices.Sorted(maps.Keys(isSet)), func(field string) bool { return !isSet[field] })
	if len(fields) == 0 {
		return ""
	}
	return "; not applied to " + to + ": " + strings.Join(fields, ", ")
}
