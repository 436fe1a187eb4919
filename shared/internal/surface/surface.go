// Package surface lists what users' manifests, values files and command lines can rely on,
// and finds the changes that would break them.
package surface

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Surface holds fields by path, such as "NodeSet/v1beta1.spec.replicas", "values.image.tag" and "--leader-elect".
type Surface map[string]Field

// Field is what a schema allows at one path.
type Field struct {
	Type     string          `json:"type,omitempty"`
	Required bool            `json:"required,omitempty"`
	Default  json.RawMessage `json:"default,omitempty"`
	Enum     []string        `json:"enum,omitempty"`
	Pattern  string          `json:"pattern,omitempty"`
	// Least and Most bound a number, or the length of a string, list or map.
	Least *float64 `json:"least,omitempty"`
	Most  *float64 `json:"most,omitempty"`
	Rules []string `json:"rules,omitempty"`

	Description string `json:"-"`
}

// Write gives one line per path, so that a change reads well in a diff.
func (s Surface) Write() []byte {
	var text []byte
	for _, path := range slices.Sorted(maps.Keys(s)) {
		var line strings.Builder
		encoder := json.NewEncoder(&line)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(s[path]) // A Field always encodes.
		text = fmt.Appendf(text, "%s %s", path, line.String())
	}
	return text
}

// Read is the reverse of Write.
func Read(text []byte) (Surface, error) {
	s := Surface{}
	for line := range strings.Lines(string(text)) {
		path, value, _ := strings.Cut(line, " ")
		var field Field
		if err := json.Unmarshal([]byte(value), &field); err != nil {
			return nil, fmt.Errorf("the line for %s: %w", path, err)
		}
		s[path] = field
	}
	return s, nil
}

// Breaks lists all that was allowed before and is not now.
func Breaks(before, now Surface) error {
	var breaks []error
	for _, path := range slices.Sorted(maps.Keys(before)) {
		if field, stays := now[path]; !stays {
			breaks = append(breaks, fmt.Errorf("%s is removed", path))
		} else if how := narrowed(before[path], field); how != "" {
			breaks = append(breaks, fmt.Errorf("%s %s", path, how))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(now)) {
		_, existed := before[path]
		if _, parentExisted := before[path[:max(0, strings.LastIndex(path, "."))]]; now[path].Required && now[path].Default == nil && !existed && parentExisted {
			breaks = append(breaks, fmt.Errorf("%s is new and required", path))
		}
	}
	return errors.Join(breaks...)
}

// narrowed cannot compare patterns or CEL rules, and so takes any new one for a break.
func narrowed(before, now Field) string {
	lacks := func(list []string) func(string) bool {
		return func(item string) bool { return !slices.Contains(list, item) }
	}
	switch {
	case now.Type != "" && slices.ContainsFunc(strings.Split(before.Type, "|"), lacks(strings.Split(now.Type, "|"))):
		return "has another type"
	case now.Required && !before.Required:
		return "is now required"
	case before.Default != nil && string(before.Default) != string(now.Default):
		return "has another default"
	case now.Enum != nil && (before.Enum == nil || slices.ContainsFunc(before.Enum, lacks(now.Enum))):
		return "allows fewer values"
	case now.Pattern != "" && now.Pattern != before.Pattern:
		return "has a new pattern"
	case now.Least != nil && (before.Least == nil || *now.Least > *before.Least):
		return "has a higher minimum"
	case now.Most != nil && (before.Most == nil || *now.Most < *before.Most):
		return "has a lower maximum"
	case slices.ContainsFunc(now.Rules, lacks(before.Rules)):
		return "has a new CEL rule"
	}
	return ""
}
