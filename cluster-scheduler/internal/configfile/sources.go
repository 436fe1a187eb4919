// Package configfile reads the scheduler's configuration from files or a ConfigMap.
package configfile

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	maxFileBytes = 1 << 20
	// maxDepth ends a walk through links that form a loop.
	maxDepth = 16
)

// Source is the text of one file, or of one value of a ConfigMap.
type Source struct {
	Name string
	Text string
}

// Paths is a flag that takes files and directories, repeated or separated by commas.
type Paths []string

func (p *Paths) String() string { return strings.Join(*p, ",") }

// Set implements flag.Value.
func (p *Paths) Set(list string) error {
	for path := range strings.SplitSeq(list, ",") {
		if path = strings.TrimSpace(path); path != "" {
			*p = append(*p, path)
		}
	}
	return nil
}

// Read returns the sources in the order in which they are merged.
func (p *Paths) Read() ([]Source, error) {
	var (
		sources []Source
		faults  []error
	)
	for _, path := range *p {
		found, err := readPath(path, 0)
		sources, faults = append(sources, found...), append(faults, err)
	}
	return sources, errors.Join(faults...)
}

func readPath(path string, depth int) ([]Source, error) {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return readDirectory(path, depth)
	}
	if depth > 0 && !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s: a configuration file may have at most 1 MiB", path)
	}
	return []Source{{Name: path, Text: string(text)}}, nil
}

func readDirectory(path string, depth int) (sources []Source, _ error) {
	if depth == maxDepth {
		return nil, fmt.Errorf("%s: directories are nested more than %d deep; do links form a loop?", path, maxDepth)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		// A mounted ConfigMap holds each file again under ..data and a dated directory.
		if strings.HasPrefix(entry.Name(), "..") {
			continue
		}
		found, err := readPath(filepath.Join(path, entry.Name()), depth+1)
		if err != nil {
			return nil, err
		}
		sources = append(sources, found...)
	}
	return sources, nil
}

// FromConfigMap returns every value, in the order of the keys. kubectl puts a file that is not UTF-8 under binaryData.
func FromConfigMap(configMap *corev1.ConfigMap) (sources []Source) {
	values := map[string]string{}
	maps.Copy(values, configMap.Data)
	for key, value := range configMap.BinaryData {
		values[key] = string(value)
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		sources = append(sources, Source{Name: configMap.Name + "/" + key, Text: values[key]})
	}
	return sources
}
