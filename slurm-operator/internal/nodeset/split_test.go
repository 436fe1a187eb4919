package nodeset_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"quintet.dev/shared/splittest"
	"quintet.dev/slurm-operator/internal/apptest"
	"quintet.dev/slurm-operator/internal/nodeset"
)

func TestTwoInstancesSplitTheWorkByNamespace(t *testing.T) {
	t.Parallel()
	a, b := &fixture{World: apptest.New(t, env)}, &fixture{World: apptest.New(t, env)}
	for _, f := range []*fixture{a, b} {
		f.Controller()
		f.set = f.NodeSet("cpu", 2)
		f.Operator = splittest.Start(t, env, f.Run(), "nodes")
	}
	a.ready()
	b.ready()

	// Both clusters have the same names, so only the namespace tells whose job this is.
	job := a.job("cpu-0")
	a.edit(replicas(0))
	a.says(nodeset.ReasonDraining, "cpu-0")
	b.drainedFor("cpu-0", "")
	b.edit(replicas(0))
	b.recordsAre()
	a.recordsAre("cpu-0")
	assert.Equal(t, []string{"cpu-0"}, a.podNames())
	a.complete(job)
	a.recordsAre()
	a.settled()
	b.settled()
}

func TestTwoReleasesOfTheChartDoNotCollide(t *testing.T) {
	t.Parallel()
	splittest.RequireReleasesApart(t, "../../..", "slurm-operator")
}
