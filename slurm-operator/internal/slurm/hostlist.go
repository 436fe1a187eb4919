package slurm

import (
	"fmt"
	"strconv"
	"strings"
)

// MaxNodes is the most nodes that Slurm allows in a cluster.
const MaxNodes = 65536

// ExpandHostlist turns "gpu-[00-01,07],cpu" into the names that it stands for.
func ExpandHostlist(list string) ([]string, error) {
	var names []string
	stems := []string{""}
	for rest := list + ","; rest != ""; {
		cut := strings.IndexAny(rest, "[,")
		suffixes := []string{""}
		literal, delimiter := rest[:cut], rest[cut]
		rest = rest[cut+1:]
		if delimiter == '[' {
			ranges, after, closed := strings.Cut(rest, "]")
			if !closed {
				return nil, fmt.Errorf("host list %.80q lacks a ]", list)
			}
			var err error
			if suffixes, err = expandRanges(ranges); err != nil {
				return nil, fmt.Errorf("host list %.80q: %w", list, err)
			}
			rest = after
		}
		if len(names)+len(stems)*len(suffixes) > MaxNodes+1 || len(stems[0])+len(literal) > 255 {
			return nil, fmt.Errorf("host list %.80q has more than %d names, or an overlong one", list, MaxNodes)
		}
		stems = product(stems, literal, suffixes)
		if delimiter == ',' {
			if stems[0] != "" {
				names = append(names, stems...)
			}
			stems = []string{""}
		}
	}
	return names, nil
}

func product(stems []string, literal string, suffixes []string) []string {
	names := make([]string, 0, len(stems)*len(suffixes))
	for _, stem := range stems {
		for _, suffix := range suffixes {
			names = append(names, stem+literal+suffix)
		}
	}
	return names
}

func expandRanges(ranges string) ([]string, error) {
	var numbers []string
	for item := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.ParseUint(from, 10, 62)
		last, errLast := strconv.ParseUint(to, 10, 62)
		if errFirst != nil || errLast != nil || last < first || len(from) > 63 || uint64(len(numbers))+last-first >= MaxNodes {
			return nil, fmt.Errorf("%.40q is no range of at most %d numbers", item, MaxNodes)
		}
		for number := first; number <= last; number++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), number))
		}
	}
	return numbers, nil
}
