package app

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"quintet.dev/shared/splittest"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/gang"
)

func TestTwoInstancesSplitTheWorkByNamespace(t *testing.T) {
	t.Parallel()
	a, b := prepare(t), prepare(t)
	// One YuniKorn serves the cluster, so each instance also sees the other's runs.
	b.scheduler, b.config.URL = a.scheduler, a.config.URL
	for _, w := range []*world{a, b} {
		w.operator = splittest.Start(t, env, w.run(), "mutatingwebhookconfigurations")
		w.awaitWebhook()
	}
	first, second := a.declare(a.application("train")), b.declare(b.application("train"))
	assert.Equal(t, gang.ID(a.namespace, "train"), a.join("member", first).Labels[gang.IDKey])
	assert.Equal(t, gang.ID(b.namespace, "train"), b.join("member", second).Labels[gang.IDKey])

	a.submit(first).enter(v1alpha1.StateAccepted, v1alpha1.StateRunning)
	b.submit(second).placed(1, 0).enter(v1alpha1.StateAccepted)
	a.awaitStatus(first, v1alpha1.StateRunning, "")
	b.awaitStatus(second, v1alpha1.StateAccepted, "1 of 3 reserved")
	a.operator.RequireSettled(t, first)

	// An outage of one webhook holds up no pod of the other's.
	a.operator.Stop()
	assert.False(t, gang.IsGated(b.join("later", second)))
	b.operator.RequireSettled(t, second)
}

func TestTwoReleasesOfTheChartDoNotCollide(t *testing.T) {
	t.Parallel()
	splittest.RequireReleasesApart(t, "../../..", "yunikorn-crds")
}
