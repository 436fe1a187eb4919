package configfile

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxNodes bounds the work that anchors can multiply.
const maxNodes = 200_000

var usedMetadata = []string{"name", "generateName", "namespace", "labels", "annotations"}

// decoder merges parsed YAML into the configuration's structs. A library's decoder would stop at
// the first mistake, give no field paths, and read the version 1.30 as the number 1.3.
type decoder struct {
	source   string
	budget   int
	faults   []error
	warnings []string
	// refused holds the paths of the faults.
	refused map[string]bool
}

func (d *decoder) locate(node *yaml.Node, path *field.Path, message string) string {
	if path != nil {
		message = path.String() + ": " + message
	}
	return fmt.Sprintf("%s (%s, line %d)", message, d.source, node.Line)
}

func (d *decoder) warn(node *yaml.Node, path *field.Path, format string, args ...any) {
	d.warnings = append(d.warnings, d.locate(node, path, fmt.Sprintf(format, args...)))
}

func (d *decoder) refuse(node *yaml.Node, path *field.Path, wanted string) {
	found := fmt.Sprintf("%.60q", node.Value)
	switch {
	case node.Kind == yaml.MappingNode:
		found = "a map"
	case node.Kind == yaml.SequenceNode:
		found = "a list"
	case node.Style != 0:
		found = "the text " + found
	}
	d.refused[path.String()] = true
	d.faults = append(d.faults, fmt.Errorf("%s", d.locate(node, path, "must be "+wanted+", not "+found)))
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return resolve(node).ShortTag() == "!!null" }

func (d *decoder) decode(node *yaml.Node, into reflect.Value, path *field.Path) {
	node = resolve(node)
	if d.budget--; d.budget < 0 || isNull(node) {
		return
	}
	switch kind := into.Kind(); {
	case kind == reflect.Pointer:
		if into.IsNil() {
			into.Set(reflect.New(into.Type().Elem()))
		}
		d.decode(node, into.Elem(), path)
	case into.Type() == reflect.TypeFor[metav1.Duration]():
		d.decodeScalar(node, into.Field(0), path)
	case kind == reflect.Slice:
		d.decodeList(node, into, path)
	case kind != reflect.Struct && kind != reflect.Map:
		d.decodeScalar(node, into, path)
	case node.Kind != yaml.MappingNode:
		d.refuse(node, path, "a map")
	case kind == reflect.Struct:
		d.decodeStruct(node, into, path)
	default:
		d.decodeMap(node, into, path)
	}
}

type entry struct{ key, value *yaml.Node }

// entries returns a map's own entries, and those from "<<" that it does not override.
func (d *decoder) entries(node *yaml.Node, path *field.Path) map[string]entry {
	found := map[string]entry{}
	var merged []*yaml.Node
	d.budget -= 1 + len(node.Content)/2
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := resolve(pair[0]), resolve(pair[1])
		switch _, repeated := found[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.refuse(key, path, "a map with plain keys")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case repeated:
			d.warn(key, path, "the key %q is repeated, and only the last counts", key.Value)
			fallthrough
		default:
			found[key.Value] = entry{key, value}
		}
	}
	for _, base := range merged {
		if base = resolve(base); base.Kind != yaml.MappingNode {
			d.refuse(base, path.Child("<<"), "a map")
		} else if d.budget >= 0 {
			inherited := d.entries(base, path)
			maps.Copy(inherited, found)
			found = inherited
		}
	}
	return found
}

func (d *decoder) decodeStruct(node *yaml.Node, into reflect.Value, path *field.Path) {
	entries := d.entries(node, path)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[key]
		name, index := findField(into.Type(), key)
		switch {
		case index < 0 && path == nil:
			// The top level also holds other programs' settings, and anchors.
		case index < 0:
			d.warn(entry.key, path.Child(key), "unknown key, ignored")
		case into.Type() == reflect.TypeFor[metav1.ObjectMeta]() && !slices.Contains(usedMetadata, name):
			if !isNull(entry.value) {
				d.warn(entry.key, path.Child(key), "is ignored; a template passes on only %s", strings.Join(usedMetadata, ", "))
			}
		default:
			// openmcp-operator takes keys in any case, so such a file must go on working.
			if name != key {
				d.warn(entry.key, path.Child(key), "wrong letter case: write %q", name)
			}
			d.decode(entry.value, into.Field(index), path.Child(name))
		}
	}
}

func findField(structType reflect.Type, key string) (name string, index int) {
	for index := range structType.NumField() {
		name, _, _ := strings.Cut(structType.Field(index).Tag.Get("json"), ",")
		if name != "-" && strings.EqualFold(name, key) {
			return name, index
		}
	}
	return "", -1
}

func (d *decoder) decodeMap(node *yaml.Node, into reflect.Value, path *field.Path) {
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	entries := d.entries(node, path)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		value := reflect.New(into.Type().Elem()).Elem()
		if earlier := into.MapIndex(reflect.ValueOf(key)); earlier.IsValid() {
			value.Set(earlier)
		}
		d.decode(entries[key].value, value, path.Key(key))
		into.SetMapIndex(reflect.ValueOf(key), value)
	}
}

func (d *decoder) decodeList(node *yaml.Node, into reflect.Value, path *field.Path) {
	if node.Kind != yaml.SequenceNode {
		d.refuse(node, path, "a list")
		return
	}
	if len(node.Content) == 0 || d.budget < len(node.Content) {
		d.budget -= len(node.Content)
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		d.decode(item, into.Index(i), path.Index(i))
	}
}

func (d *decoder) decodeScalar(node *yaml.Node, into reflect.Value, path *field.Path) {
	value := reflect.New(into.Type()).Elem()
	switch wanted := d.parseScalar(node, value, path); {
	case wanted != "":
		d.refuse(node, path, wanted)
	case !value.IsZero():
		into.Set(value)
	case !into.IsZero():
		d.warn(node, path, "an empty value does not replace the earlier %v", into)
	}
}

// parseScalar sets value, or returns what kind of value it needs.
func (d *decoder) parseScalar(node *yaml.Node, value reflect.Value, path *field.Path) (wanted string) {
	var truth bool
	isBool := node.Kind == yaml.ScalarNode && node.Style == 0 && node.Decode(&truth) == nil
	switch value.Kind() {
	case reflect.Bool:
		if !isBool {
			return "true or false"
		}
		value.SetBool(truth)
	case reflect.Int64:
		duration, err := time.ParseDuration(node.Value)
		if err != nil {
			return "a duration such as 90s, 10m or 2h"
		}
		value.SetInt(int64(duration))
	case reflect.Int:
		var number float64
		if node.Decode(&number) != nil || number != math.Trunc(number) || math.Abs(number) > 1<<53 {
			return "a whole number"
		}
		value.SetInt(int64(number))
	default:
		if node.Kind != yaml.ScalarNode {
			return "text"
		}
		value.SetString(node.Value)
		// Kubernetes reads YAML 1.1, in which yes and True are true.
		if read := strconv.FormatBool(truth); isBool && read != node.Value {
			d.warn(node, path, "%s is read as %q; quote it to keep it as written", node.Value, read)
			value.SetString(read)
		}
	}
	return ""
}
