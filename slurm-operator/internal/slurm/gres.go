package slurm

import (
	"regexp"
	"strconv"
	"strings"
)

// GRES counts generic resources. One with a type counts under "gpu:a100" and under "gpu".
type GRES map[string]int64

// gresDetail is the socket or index list in "gpu:2(S:0,1)".
var gresDetail = regexp.MustCompile(`\([^)]*\)`)

// ParseGRES reads a node's "gpu:a100:4(S:0),nic:2" or a job's "gres/gpu:2" and "gres/gpu=2".
func ParseGRES(text string) GRES {
	var counts GRES
	for item := range strings.SplitSeq(gresDetail.ReplaceAllString(text, ""), ",") {
		item = strings.TrimPrefix(strings.TrimPrefix(item, "gres/"), "gres:")
		parts := strings.FieldsFunc(item, func(r rune) bool { return r == ':' || r == '=' })
		if len(parts) == 0 {
			continue
		}
		count := int64(1)
		if parsed, ok := parseCount(parts[len(parts)-1]); ok && len(parts) > 1 {
			count, parts = parsed, parts[:len(parts)-1]
		}
		if counts == nil {
			counts = GRES{}
		}
		counts[parts[0]] += count
		if len(parts) > 1 && parts[1] != "no_consume" {
			counts[parts[0]+":"+parts[1]] += count
		}
	}
	return counts
}

func parseCount(text string) (int64, bool) {
	shift := 10 * (strings.IndexByte("KMGT", text[len(text)-1]) + 1)
	if shift > 0 {
		text = text[:len(text)-1]
	}
	count, err := strconv.ParseUint(text, 10, 62-shift)
	return int64(count << shift), err == nil
}
