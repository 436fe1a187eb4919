package fault

import (
	"hash/fnv"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// quickPoints is how many points a sweep tries outside `make chaos`.
const quickPoints = 3

// Thorough reports whether this is `make chaos`, in which tests try everything rather than a seeded part.
func Thorough() bool { return os.Getenv("QUINTET_CHAOS") != "" }

// Random returns a generator that is seeded by the test's name.
func Random(t testing.TB) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(t.Name()))
	return rand.New(rand.NewPCG(hash.Sum64(), 0))
}

// Sweep runs a story undisturbed, then with a crash and with a lost reply at each of that
// run's writes, and requires the same end state each time. The runs are parallel, so a story makes
// its own namespace and outside system. It starts the operator with Injector.Start, checks
// its safety rules as it goes, and returns an end state that holds no generated names.
func Sweep[T any](t *testing.T, story func(t *testing.T, injector *Injector) T) {
	t.Helper()
	var want T
	clean := NewInjector(Clean, 0)
	if !t.Run(string(Clean), func(t *testing.T) { want = story(t, clean) }) {
		return
	}
	writes := len(clean.Writes())
	require.NotZero(t, writes, "the story made no write through the injector")
	var points []*Injector
	for at := 1; at <= writes; at++ {
		points = append(points, NewInjector(Crash, at), NewInjector(LostReply, at))
	}
	if !Thorough() {
		Random(t).Shuffle(len(points), func(a, b int) { points[a], points[b] = points[b], points[a] })
		points = points[:min(len(points), quickPoints)]
	}
	t.Logf("%d writes; trying %d crash points", writes, len(points))
	for _, injector := range points {
		t.Run(injector.String(), func(t *testing.T) {
			t.Parallel()
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("writes: %q", injector.Writes())
				}
			})
			require.Equal(t, want, story(t, injector))
		})
	}
}
