package slurmconf

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	// The image has bash parse node parameters again, so they hold nothing that it could act on.
	nodeParameter = regexp.MustCompile(`^([A-Za-z]+)=("[\w.,:/@%+=-]+"|[\w.,:/@%+=-]+)$`)
	// Brackets are there for host lists, and quotes for values with spaces.
	partitionParameters = regexp.MustCompile(`^([ \t]*[A-Za-z]+=("[\w.,:/@%+=\[\] -]*"|[\w.,:/@%+=\[\]-]+)([ \t]+|$))*$`)
)

// canonicalNodeKeys spells the keys that the operator sets itself.
var canonicalNodeKeys = map[string]string{"feature": "Features", "features": "Features", "gres": "Gres"}

// NodeParameters merges a NodeSet's extraConf with its feature, and with its GPU count
// unless extraConf gives Gres. Keys ignore case, and repeated ones are joined.
func NodeParameters(feature string, gpus int64, extra string) (string, error) {
	spelling := map[string]string{}
	values := map[string][]string{"Features": {feature}}
	for _, item := range strings.Fields(Normalize(extra)) {
		match := nodeParameter.FindStringSubmatch(item)
		if match == nil {
			return "", fmt.Errorf("%q is not Key=Value with a value of letters, digits and _.,:/@%%+=-", item)
		}
		lower := strings.ToLower(match[1])
		if lower == "nodename" {
			return "", fmt.Errorf("%q: a node is named after its pod; set template.spec.hostname", item)
		}
		key, known := canonicalNodeKeys[lower]
		if !known {
			if spelling[lower] == "" {
				spelling[lower] = match[1]
			}
			key = spelling[lower]
		}
		for entry := range strings.SplitSeq(strings.Trim(match[2], `"`), ",") {
			if entry != "" && !slices.Contains(values[key], entry) {
				values[key] = append(values[key], entry)
			}
		}
	}
	if gpus > 0 && values["Gres"] == nil {
		values["Gres"] = []string{fmt.Sprintf("gpu:%d", gpus)}
	}
	var items []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		items = append(items, key+"="+strings.Join(values[key], ","))
	}
	return strings.Join(items, " "), nil
}

// CheckPartitionConfig refuses text that would do more than add parameters to its own partition's line.
func CheckPartitionConfig(config string) error {
	config = strings.TrimSpace(config)
	if !partitionParameters.MatchString(config) {
		return fmt.Errorf("%q is not Key=Value items on one line, with values of letters, digits and _.,:/@%%+=[]-", config)
	}
	for _, item := range strings.Fields(strings.ToLower(config)) {
		if strings.HasPrefix(item, "partitionname=") {
			return fmt.Errorf("%q: the partition is named after the NodeSet", item)
		}
	}
	return nil
}
