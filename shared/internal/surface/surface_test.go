package surface

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func of(t *testing.T, spec string) Surface {
	s := Surface{}
	require.NoError(t, s.AddCRD([]byte(`spec: {names: {kind: K}, versions: [{name: v1, schema: {openAPIV3Schema: {properties: {spec: `+spec+`}}}}]}`)))
	s.AddFlags("Usage:\n  -leader-elect\n    \tAct only while -leading.\n")
	stored, err := Read(s.Write())
	require.NoError(t, err)
	return stored
}

func TestNarrowingBreaksAndWideningDoesNot(t *testing.T) {
	field := func(schema string) string { return "{properties: {a: " + schema + "}}" }
	for _, change := range []struct{ wide, narrow, says string }{
		{field("{type: string}"), "{}", "K/v1.spec.a is removed"},
		{field("{type: [string, integer]}"), field("{type: string}"), "another type"},
		{field("{}"), "{required: [a], properties: {a: {}}}", "now required"},
		{field("{enum: [p, q]}"), field("{enum: [p]}"), "fewer values"},
		{field("{}"), field("{pattern: x}"), "new pattern"},
		{field("{minimum: 0}"), field("{minimum: 1}"), "higher minimum"},
		{field("{items: {maxLength: 9}}"), field("{items: {maxLength: 8}}"), "a[] has a lower maximum"},
		{field("{}"), field("{x-kubernetes-validations: [{rule: self < 1}]}"), "new CEL rule"},
	} {
		assert.ErrorContains(t, Breaks(of(t, change.wide), of(t, change.narrow)), change.says)
		assert.NoError(t, Breaks(of(t, change.narrow), of(t, change.wide)), change.says)
	}
	assert.ErrorContains(t, Breaks(of(t, field("{default: 1}")), of(t, field("{default: 2}"))), "another default")
	assert.ErrorContains(t, Breaks(of(t, "{}"), of(t, "{required: [a], properties: {a: {}}}")), "new and required")
	assert.NoError(t, Breaks(of(t, "{}"), of(t, field("{required: [b], properties: {b: {}}}"))))
	assert.ErrorContains(t, Breaks(of(t, "{}"), Surface{}), "--leader-elect is removed")
}
