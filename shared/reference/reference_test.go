package reference_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/shared/reference"
)

func TestEmptyNamespaceMeansTheReferrers(t *testing.T) {
	require.Equal(t, "team/a", reference.ObjectReference{Name: "a"}.From("team").String())
	require.Equal(t, "hpc/a", reference.ObjectReference{Namespace: "hpc", Name: "a"}.From("team").String())
}

func TestCheck(t *testing.T) {
	for _, tc := range []struct {
		from, annotation string
		allowed          bool
	}{
		{"hpc", "", true},
		{"team", "", false},
		{"team", "team", true},
		{"team", "other, team\n", true},
		{"team", "*", true},
		{"team", "team-b,tea,team*", false},
	} {
		err := reference.Check(tc.from, "Controller", &metav1.ObjectMeta{
			Namespace: "hpc", Name: "slurm",
			Annotations: map[string]string{reference.AllowedNamespacesAnnotation: tc.annotation},
		})
		if tc.allowed {
			require.NoError(t, err, "%+v", tc)
			continue
		}
		require.ErrorContains(t, err, "Controller hpc/slurm")
		require.ErrorContains(t, err, reference.AllowedNamespacesAnnotation)
	}
}
