package app_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quintet.dev/shared/await"
	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
)

func TestAnEditNeverMovesSlurmctldOffItsQueue(t *testing.T) {
	for name, claims := range map[string][2]string{"another claim": {"a", "b"}, "to a template": {"a", ""}, "from a template": {"", "b"}} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			controller, set := w.Controller(func(spec *v1beta1.ControllerSpec) { spec.Persistence.ExistingClaim = claims[0] }), slurmctldOf(w)
			w.RollOut(set)
			await.Ready(t, w.Client, controller)
			before := set.Spec.Template.DeepCopy()

			await.Edit(t, w.Client, controller, func() { controller.Spec.Persistence.ExistingClaim = claims[1] })
			assert.Contains(t, await.Reason(t, w.Client, controller, conditions.ReasonInvalidSpec), "--cascade=orphan")
			w.Operator.RequireSettled(t, controller)
			await.Object(t, w.Client, set, nil)
			assert.Equal(t, *before, set.Spec.Template)

			require.NoError(t, w.Client.Delete(t.Context(), set))
			w.RollOut(set)
			await.Ready(t, w.Client, controller)
			assert.NotEqual(t, before.Spec.Volumes, set.Spec.Template.Spec.Volumes)
		})
	}
}
