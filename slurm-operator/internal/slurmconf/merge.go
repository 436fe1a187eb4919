// Package slurmconf writes Slurm's configuration files and node parameters. It is pure text work.
package slurmconf

import (
	"regexp"
	"slices"
	"strings"
)

// setting is one line of ours.
type setting struct{ key, value string }

// extraMarker divides our lines from the user's.
const extraMarker = "# From extraConf:"

// listKeys take comma-separated lists, in which the operator needs some entries.
var listKeys = []string{
	"accountingstoragetres", "authaltparameters", "authalttypes", "authinfo",
	"communicationparameters", "grestypes", "prologflags", "slurmctldparameters",
}

// singleSetting matches a line that holds one Key=Value and perhaps a comment.
var singleSetting = regexp.MustCompile(`^\s*([A-Za-z0-9_.]+)\s*=\s*("[^"#]*"|[^\s#\\]+)\s*(#.*)?$`)

// Normalize undoes what editors add to text: a byte-order mark and CRLF line ends.
func Normalize(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

// render writes our settings, our further lines and then extra, which has the last word.
// Slurm logs an error for a repeated key, so a setting that extra overrides is left
// out, and a list that both give appears once, where extra has it, with the entries of both.
func render(settings []setting, lines []string, extra string) string {
	merged := map[string]string{}
	for _, ours := range settings {
		merged[strings.ToLower(ours.key)] = ours.value
	}
	overridden := map[string]bool{}
	extraLines := strings.Split(strings.TrimRight(Normalize(extra), "\n"), "\n")
	for i, line := range extraLines {
		match := singleSetting.FindStringSubmatch(line)
		if match == nil || (i > 0 && strings.HasSuffix(extraLines[i-1], `\`)) {
			continue
		}
		key := strings.ToLower(match[1])
		overridden[key] = true
		if ours, ok := merged[key]; ok && slices.Contains(listKeys, key) {
			merged[key] = mergeList(ours, strings.Trim(match[2], `"`))
			extraLines[i] = match[1] + "=" + quote(merged[key])
		}
	}
	var out []string
	for _, ours := range settings {
		if !overridden[strings.ToLower(ours.key)] {
			out = append(out, ours.key+"="+ours.value)
		}
	}
	out = append(out, lines...)
	if strings.TrimSpace(extra) != "" {
		out = append(append(out, extraMarker), extraLines...)
	}
	return strings.Join(out, "\n") + "\n"
}

// mergeList combines two lists. Where both have an entry name=value, the second's wins.
func mergeList(first, second string) string {
	entries := strings.Split(first, ",")
	name := func(entry string) string {
		before, _, _ := strings.Cut(entry, "=")
		return strings.ToLower(before)
	}
	for entry := range strings.SplitSeq(second, ",") {
		if i := slices.IndexFunc(entries, func(present string) bool { return name(present) == name(entry) }); i >= 0 {
			entries[i] = entry
		} else if entry != "" {
			entries = append(entries, entry)
		}
	}
	return strings.Join(entries, ",")
}

func quote(value string) string {
	if strings.ContainsAny(value, " \t") {
		return `"` + value + `"`
	}
	return value
}
