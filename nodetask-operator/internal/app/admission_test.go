package app

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/nodetask-operator/api/v1beta1"
	"quintet.dev/shared/testenv"
)

// No operator serves the tasks in this file, so nothing is ever sent to their addresses.

func TestExamplesAreAccepted(t *testing.T) { env.RequireAccepted(t, "../../examples") }

func TestSuperEdgesManifestsAreAccepted(t *testing.T) {
	env.RequireAccepted(t, testenv.CompatDir(t, "nodetask"))
}

func sample(spec v1beta1.NodeTaskSpec) *v1beta1.NodeTask {
	spec.ProxyNode, spec.SSHCredential = "proxy", "login"
	return &v1beta1.NodeTask{ObjectMeta: metav1.ObjectMeta{GenerateName: "sample-"}, Spec: spec}
}

func TestAdmissionRefusesBadSpecs(t *testing.T) {
	type names = map[string]v1beta1.Address
	one, many := []string{"192.0.2.1"}, names{}
	for i := range 1001 {
		many[fmt.Sprint("n", i)] = "192.0.2.1"
	}
	crowded := v1beta1.NodeTaskSpec{NodeLabels: map[string]v1beta1.LabelValue{}}
	for i := range 65 {
		crowded.NodeLabels[fmt.Sprint("l", i)] = "v"
		crowded.NodeTaints = append(crowded.NodeTaints, v1beta1.Taint{Key: fmt.Sprint("t", i), Effect: "NoSchedule"})
		crowded.Logins = append(crowded.Logins, v1beta1.Login{Machines: []v1beta1.Address{"192.0.2.1"}, SSHCredential: "c"})
	}
	for _, test := range []struct {
		want string
		spec v1beta1.NodeTaskSpec
	}{
		{"give targetMachines", v1beta1.NodeTaskSpec{}},
		{"needs a nodeNamePrefix", v1beta1.NodeTaskSpec{TargetMachines: one}},
		{"needs a nodeNamePrefix", v1beta1.NodeTaskSpec{TargetMachines: one, NodeNamePrefix: "a;b"}},
		{"needs a nodeNamePrefix", v1beta1.NodeTaskSpec{TargetMachines: one, NodeNamePrefix: strings.Repeat("a", 57)}},
		{"ipv4", v1beta1.NodeTaskSpec{TargetMachines: []string{"host"}, NodeNamePrefix: "a"}},
		{"at most 1000", v1beta1.NodeTaskSpec{TargetMachines: slices.Repeat(one, 1001), NodeNamePrefix: "a"}},
		{"at most 1000", v1beta1.NodeTaskSpec{NodeNamesOverride: many}},
		{"at most 64", v1beta1.NodeTaskSpec{NodeLabels: crowded.NodeLabels}},
		{"at most 32", v1beta1.NodeTaskSpec{NodeTaints: crowded.NodeTaints[:33]}},
		{"at most 16", v1beta1.NodeTaskSpec{Logins: crowded.Logins[:17]}},
		{"at most 63", v1beta1.NodeTaskSpec{NodeNamesOverride: names{strings.Repeat("a", 64): "192.0.2.1"}}},
		{"each key is a Node name", v1beta1.NodeTaskSpec{NodeNamesOverride: names{"192.0.2.1 $(id)": "192.0.2.1"}}},
		{"ipv4", v1beta1.NodeTaskSpec{NodeNamesOverride: names{"192.0.2.1": "edge-a"}}},
		{"apiServerEndpoint", v1beta1.NodeTaskSpec{NodeNamesOverride: names{"a": "192.0.2.1"}, APIServerEndpoint: "https://a:6443"}},
	} {
		assert.ErrorContains(t, env.Client.Create(t.Context(), sample(test.spec), client.DryRunAll), test.want)
	}
}

func TestTheMachinesOfATaskCannotChange(t *testing.T) {
	add := sample(v1beta1.NodeTaskSpec{TargetMachines: []string{"192.0.2.1"}, NodeNamePrefix: "a", NodeNamesOverride: map[string]v1beta1.Address{"a-1": "192.0.2.1"}})
	reinstall := sample(v1beta1.NodeTaskSpec{NodeNamesOverride: add.Spec.NodeNamesOverride})
	patch := func(nt *v1beta1.NodeTask, spec string) error {
		return env.Client.Patch(t.Context(), nt.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec": {`+spec+`}}`)), client.DryRunAll)
	}
	for _, nt := range []*v1beta1.NodeTask{add, reinstall} {
		require.NoError(t, env.Client.Create(t.Context(), nt))
		assert.EqualValues(t, 22, nt.Spec.SSHPort)
		for _, spec := range []string{
			`"nodeNamesOverride": {"b": "192.0.2.2"}`, `"targetMachines": ["192.0.2.2"]`, `"proxyNode": "b"`,
			`"sshPort": 23`, `"sshCredential": "b"`, `"nodeLabels": {"a": "b"}`,
		} {
			assert.Error(t, patch(nt, spec), spec)
		}
		assert.NoError(t, patch(nt, `"parallelism": 9, "sshUser": "admin"`))
	}
	assert.Error(t, patch(add, `"targetMachines": null`), "this would turn adding into wiping")
	assert.Error(t, patch(reinstall, `"nodeNamesOverride": null`))
}
