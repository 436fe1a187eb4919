package surface

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// schema is the part of JSON Schema that CRDs and charts' values use.
type schema struct {
	Ref         string             `json:"$ref"`
	Definitions map[string]*schema `json:"definitions"`
	// Type is a name or a list of names.
	Type                 json.RawMessage    `json:"type"`
	AdditionalProperties *schema            `json:"additionalProperties"`
	Properties           map[string]*schema `json:"properties"`
	Items                *schema            `json:"items"`
	Required             []string           `json:"required"`
	Default              json.RawMessage    `json:"default"`
	Enum                 []json.RawMessage  `json:"enum"`
	Pattern              string             `json:"pattern"`
	Description          string             `json:"description"`
	Minimum              *float64           `json:"minimum"`
	MinLength            *float64           `json:"minLength"`
	MinItems             *float64           `json:"minItems"`
	MinProperties        *float64           `json:"minProperties"`
	Maximum              *float64           `json:"maximum"`
	MaxLength            *float64           `json:"maxLength"`
	MaxItems             *float64           `json:"maxItems"`
	MaxProperties        *float64           `json:"maxProperties"`
	Validations          []struct {
		Rule string `json:"rule"`
	} `json:"x-kubernetes-validations"`

	forbidden bool
}

// UnmarshalJSON also reads the schemas true, which allows anything, and false.
func (s *schema) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		s.forbidden = string(data) == "false"
		return nil
	}
	type plain schema
	return json.Unmarshal(data, (*plain)(s))
}

// AddCRD adds the fields of each of a CRD's versions.
func (s Surface) AddCRD(text []byte) error {
	var crd struct {
		Spec struct {
			Names    struct{ Kind string }
			Versions []struct {
				Name   string
				Schema struct{ OpenAPIV3Schema *schema }
			}
		}
	}
	err := yaml.Unmarshal(text, &crd)
	for _, version := range crd.Spec.Versions {
		s.add(crd.Spec.Names.Kind+"/"+version.Name, version.Schema.OpenAPIV3Schema, nil, false)
	}
	return err
}

// AddValues adds the fields of a chart's values.schema.json.
func (s Surface) AddValues(text []byte) error {
	var root schema
	err := json.Unmarshal(text, &root)
	s.add("values", &root, root.Definitions, false)
	return err
}

var flagLine = regexp.MustCompile(`(?m)^  -([a-z][a-z0-9-]*)`)

// AddFlags adds the flags in a program's --help.
func (s Surface) AddFlags(help string) {
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		s["--"+match[1]] = Field{}
	}
}

func (s Surface) add(path string, node *schema, definitions map[string]*schema, required bool) {
	if node == nil || node.forbidden {
		return
	}
	if node.Ref != "" {
		s.add(path, definitions[strings.TrimPrefix(node.Ref, "#/definitions/")], definitions, required)
		return
	}
	field := Field{
		Type: strings.NewReplacer(`"`, "", "[", "", "]", "", ",", "|").Replace(strings.Join(strings.Fields(string(node.Type)), "")), Required: required,
		Default: node.Default, Pattern: node.Pattern, Description: node.Description,
		Least: cmp.Or(node.Minimum, node.MinLength, node.MinItems, node.MinProperties),
		Most:  cmp.Or(node.Maximum, node.MaxLength, node.MaxItems, node.MaxProperties),
	}
	for _, value := range node.Enum {
		field.Enum = append(field.Enum, strings.Trim(string(value), `"`))
	}
	for _, validation := range node.Validations {
		field.Rules = append(field.Rules, validation.Rule)
	}
	s[path] = field
	for name, child := range node.Properties {
		s.add(path+"."+name, child, definitions, slices.Contains(node.Required, name))
	}
	s.add(path+"[]", node.Items, definitions, false)
	s.add(path+".*", node.AdditionalProperties, definitions, false)
}
