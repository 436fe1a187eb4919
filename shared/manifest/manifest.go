// Package manifest reads YAML files of Kubernetes objects, for tests and the lab.
package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Parse returns the objects in YAML or JSON text, skipping empty documents.
func Parse(text []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096)
	for {
		obj := &unstructured.Unstructured{}
		err := decoder.Decode(&obj)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, err
		}
		if obj != nil && len(obj.Object) > 0 {
			objects = append(objects, obj)
		}
	}
}

// Read is Parse for a file.
func Read(path string) ([]*unstructured.Unstructured, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	objects, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return objects, nil
}

// Create creates the objects in a namespace, whichever they name, refusing unknown fields as kubectl does.
func Create(ctx context.Context, c client.Writer, namespace string, objects ...*unstructured.Unstructured) error {
	for _, obj := range objects {
		obj.SetNamespace(namespace)
		if err := c.Create(ctx, obj, client.FieldValidation("Strict")); err != nil {
			return fmt.Errorf("creating %s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
	}
	return nil
}
