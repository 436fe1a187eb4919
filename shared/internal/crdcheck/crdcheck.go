// Package crdcheck judges a CRD with the API server's own validation.
package crdcheck

import (
	"context"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"sigs.k8s.io/yaml"
)

// Check fails if an API server would refuse the CRD, as it does when a CEL rule
// does not compile or its estimated cost is over budget.
func Check(ctx context.Context, text []byte) error {
	var external apiextensionsv1.CustomResourceDefinition
	if err := yaml.UnmarshalStrict(text, &external); err != nil {
		return err
	}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(&external)
	var crd apiextensions.CustomResourceDefinition
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(&external, &crd, nil); err != nil {
		return err
	}
	if faults := validation.ValidateCustomResourceDefinition(ctx, &crd); len(faults) > 0 {
		return fmt.Errorf("CRD %s: %w", crd.Name, faults.ToAggregate())
	}
	return nil
}
