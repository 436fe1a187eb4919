package apptest

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"quintet.dev/shared/await"
	"quintet.dev/shared/splittest"
)

func TestTwoInstancesSplitTheWorkByNamespace(t *testing.T) {
	t.Parallel()
	a, b := prepare(t), prepare(t)
	// With one project, each instance also sees the other's servers, volumes and image.
	b.cloud = a.cloud
	b.editSecret("auth-url", string(a.secret.Data["auth-url"]))
	for _, w := range []*world{a, b} {
		w.operator = splittest.Start(t, env, w.run())
	}
	first, second := a.ready("machine"), b.ready("machine")
	assert.Equal(t, 2, a.cloud.Census().Servers)

	a.remove("machine")
	a.gone(first)
	assert.Equal(t, oneHost, b.cloud.Census())
	assert.True(t, b.exists("servers", second.Status.ServerID))
	assert.True(t, b.exists("images", second.Status.ImageID))
	await.Ready(t, env.Client, second)
	a.operator.RequireSettled(t, a.pool)
	b.scaleToZero("machine", second)
}

func TestTwoReleasesOfTheChartDoNotCollide(t *testing.T) {
	t.Parallel()
	splittest.RequireReleasesApart(t, "../../..", "openstack-agentpool-operator")
}
