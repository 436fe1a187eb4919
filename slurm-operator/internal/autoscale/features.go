package autoscale

import (
	"slices"
	"strings"
)

// satisfies reports whether a node can take part in a job with a --constraint. Slurm reads & and |
// from left to right. With counts, as in [a*1&b*2], different nodes bring the features, so any will do.
func satisfies(features []string, constraint string) bool {
	if constraint == "" {
		return true
	}
	if strings.Contains(constraint, "*") {
		constraint = strings.NewReplacer("&", "|", ",", "|").Replace(constraint)
	}
	type group struct{ holds, or bool }
	open := []group{{holds: true}}
	operand := func(holds bool) {
		last := &open[len(open)-1]
		last.holds = (last.or && (last.holds || holds)) || (last.holds && holds)
	}
	for constraint != "" {
		length := 1
		switch constraint[0] {
		case '&', ',', '|':
			open[len(open)-1].or = constraint[0] == '|'
		case '(', '[':
			open = append(open, group{holds: true})
		case ')', ']':
			if inner := open[len(open)-1]; len(open) > 1 {
				open = open[:len(open)-1]
				operand(inner.holds)
			}
		default:
			length = strings.IndexAny(constraint+"&", "&,|()[]")
			if name, _, _ := strings.Cut(constraint[:length], "*"); name != "" {
				operand(slices.Contains(features, name))
			}
		}
		constraint = constraint[length:]
	}
	return open[0].holds
}
