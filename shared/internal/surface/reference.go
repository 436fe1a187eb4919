package surface

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// standard matches the fields that Kubernetes' own reference describes.
var standard = regexp.MustCompile(`^(apiVersion|kind|metadata)\b|conditions\[\]|\[\]$|\.\*$`)

// Reference is a Markdown table for each kind.
func (s Surface) Reference() string {
	var page strings.Builder
	for _, path := range slices.Sorted(maps.Keys(s)) {
		kind, name, isField := strings.Cut(path, ".")
		switch field := s[path]; {
		case !strings.Contains(kind, "/") || standard.MatchString(name):
		case isField:
			fmt.Fprintf(&page, "| `%s` | %s | %s |\n", name, cell(field.summary()), cell(field.Description))
		default:
			fmt.Fprintf(&page, "\n## %s\n\n%s\n\n| Field | Type | Meaning |\n|---|---|---|\n", strings.Replace(kind, "/", " ", 1), cell(field.Description))
		}
	}
	return page.String()
}

func (f Field) summary() string {
	parts := []string{f.Type}
	if f.Enum != nil {
		parts[0] = "`" + strings.Join(f.Enum, "`, `") + "`"
	}
	if f.Required {
		parts = append(parts, "required")
	}
	if f.Default != nil {
		parts = append(parts, fmt.Sprintf("default `%s`", f.Default))
	}
	if f.Most != nil {
		parts = append(parts, fmt.Sprintf("up to %.0f", *f.Most))
	}
	return strings.TrimPrefix(strings.Join(parts, "; "), "; ")
}

func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "<", "&lt;").Replace(strings.Join(strings.Fields(text), " "))
}
