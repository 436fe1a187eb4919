package configfile

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quintet.dev/cluster-scheduler/pkg/config"
)

// Loaded is a configuration and what there is to say about it.
type Loaded struct {
	// Config is complete, or nil if there are mistakes.
	Config *config.SchedulerConfig
	// ScopeDefaulted is true if no source set the scope.
	ScopeDefaulted bool
	Warnings       []string
}

// Load merges, defaults, validates and completes. Its error has a line for each mistake.
func Load(sources []Source) (Loaded, error) {
	var (
		whole    config.Config
		unparsed []error
	)
	d := &decoder{budget: maxNodes, refused: map[string]bool{}}
	for _, source := range sources {
		d.source = source.Name
		if err := d.readDocuments(source.Text, &whole); err != nil {
			unparsed = append(unparsed, fmt.Errorf("%s: %w%s", source.Name, err, likelyCause(source.Text)))
		}
	}
	loaded := Loaded{Warnings: d.warnings}
	// Validating half a configuration would report mistakes that are none.
	if len(unparsed) > 0 {
		return loaded, errors.Join(append(unparsed, d.faults...)...)
	}
	if whole.Scheduler != nil {
		loaded.ScopeDefaulted = whole.Scheduler.Scope == ""
		loaded.Warnings = append(loaded.Warnings, whole.Scheduler.Warnings(field.NewPath("scheduler"))...)
	}
	faults := append(d.faults, whole.Default(nil))
	if err := errors.Join(append(faults, d.notYetReported(whole.Validate(nil))...)...); err != nil {
		return loaded, err
	}
	if err := whole.Complete(nil); err != nil {
		return loaded, err
	}
	loaded.Config = whole.Scheduler
	return loaded, nil
}

func (d *decoder) readDocuments(text string, into *config.Config) error {
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, root := range document.Content {
			d.decode(root, reflect.ValueOf(into).Elem(), nil)
		}
		if d.budget < 0 {
			return fmt.Errorf("the configuration expands to more than %d values; does an anchor refer to itself?", maxNodes)
		}
	}
}

// likelyCause names what pasting often leaves in a file, since the parser's own words do not.
func likelyCause(text string) string {
	for i, line := range strings.Split(text, "\n") {
		var found string
		switch trimmed := strings.TrimSpace(line); {
		case strings.HasPrefix(trimmed, "```"):
			found = "a Markdown fence"
		case strings.HasPrefix(trimmed, "//"):
			found = "a // comment, where only # starts one"
		case strings.Contains(line, "\u00a0"):
			found = "a no-break space"
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t") && !strings.HasPrefix(strings.TrimSpace(text), "{"):
			found = "a tab, where YAML indents with spaces"
		default:
			continue
		}
		return fmt.Sprintf(" (line %d has %s)", i+1, found)
	}
	return ""
}

// notYetReported leaves out that a field is missing when its value was there but unreadable.
func (d *decoder) notYetReported(invalid error) (faults []error) {
	var all utilerrors.Aggregate
	if !errors.As(invalid, &all) {
		return []error{invalid}
	}
	for _, fault := range all.Errors() {
		var located *field.Error
		if !errors.As(fault, &located) || !d.refused[located.Field] {
			faults = append(faults, fault)
		}
	}
	return faults
}
