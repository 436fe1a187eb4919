package crdcheck_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"quintet.dev/shared/internal/crdcheck"
)

const crdWithRule = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.test.quintet.dev}
spec:
  group: test.quintet.dev
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          parts: {type: array, items: {type: string}, x-kubernetes-validations: [{rule: %q}]}
`

func TestCheck(t *testing.T) {
	check := func(rule string) error { return crdcheck.Check(t.Context(), fmt.Appendf(nil, crdWithRule, rule)) }
	require.NoError(t, check("size(self) < 5"))
	require.ErrorContains(t, check("self.colour == 'red'"), "compilation failed")
	require.ErrorContains(t, check("self.all(a, self.all(b, a.contains(b)))"), "exceeds budget")
}
