package apptest

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/app"
	"quintet.dev/shared/hypershifttest"
	"quintet.dev/shared/manifest"
	"quintet.dev/shared/testenv"
)

type crd = apiextensionsv1.CustomResourceDefinition

func readCRDs(t *testing.T, files ...string) (agentMachines *crd, others []*crd) {
	for _, file := range files {
		objects, err := manifest.Read(file)
		require.NoError(t, err)
		for _, obj := range objects {
			read := &crd{}
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, read))
			if strings.HasPrefix(read.Name, "agentmachines.") {
				agentMachines = read
			} else {
				others = append(others, read)
			}
		}
	}
	return agentMachines, others
}

// serveWithLateProvider runs a host's life on an API server of its own, which gets the provider's CRD
// after the operator has started. It is not parallel, since it replaces env for a while.
func serveWithLateProvider(t *testing.T, agentMachines *crd, version string) {
	own, err := testenv.Start(testenv.Config{Definition: app.DefaultConfig().Definition(), Chart: "../../../deploy/charts/openstack-agentpool-operator"})
	require.NoError(t, err)
	shared := env
	env = own
	t.Cleanup(func() {
		env = shared
		assert.NoError(t, own.Server.Stop())
	})
	install := func(crds ...*crd) {
		_, err := envtest.InstallCRDs(own.Config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: testenv.Patience})
		require.NoError(t, err)
	}
	_, others := readCRDs(t, hypershifttest.CRDs("../../..")...)
	install(others...)

	w := prepare(t).start()
	assert.Contains(t, w.reason(w.pool, v1alpha1.ReasonDependencyMissing), "no CRD for AgentMachine")
	install(agentMachines)
	w.ProviderVersion = version
	w.scaleToZero("a", w.ready("a"))
}

func TestAProviderThatServesOnlyV1alpha1(t *testing.T) {
	agentMachines, _ := readCRDs(t, hypershifttest.CRDs("../../..")...)
	versions := agentMachines.Spec.Versions
	// The stand-in CRD has one version, which takes any fields.
	old := versions[max(0, slices.IndexFunc(versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == "v1alpha1" }))]
	old.Name, old.Served, old.Storage = "v1alpha1", true, true
	agentMachines.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{old}
	serveWithLateProvider(t, agentMachines, old.Name)
}

func TestTheNewestProvider(t *testing.T) {
	agentMachines, _ := readCRDs(t, filepath.Join(testenv.CompatDir(t, "openstack", "crds", "alt"), "agentmachines-newest.yaml"))
	serveWithLateProvider(t, agentMachines, "v1beta1")
}
