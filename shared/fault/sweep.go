package fault

import (
	"hash/fnv"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	// quickPoints is how many points a sweep tries outside `make chaos`, each in another mode.
	quickPoints = 3
	// stride spaces out the points of the modes that are not tried at every write.
	stride = 6
)

// Thorough reports whether this is `make chaos`, in which tests try everything rather than a seeded part.
func Thorough() bool { return os.Getenv("QUINTET_CHAOS") != "" }

// Random returns a generator that is seeded by the test's name.
func Random(t testing.TB) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(t.Name()))
	return rand.New(rand.NewPCG(hash.Sum64(), 0))
}

// Sweep runs a story undisturbed, then once for each of the points, and requires the same end state each
// time. The runs are parallel, so a story makes its own namespace and outside system. It starts the operator
// with Injector.Start, checks its safety rules as it goes, and returns an end state that holds no generated names.
func Sweep[T any](t *testing.T, story func(t *testing.T, injector *Injector) T) {
	t.Helper()
	var want T
	clean := NewInjector(Clean, 0)
	if !t.Run(string(Clean), func(t *testing.T) { want = story(t, clean) }) {
		return
	}
	writes := len(clean.Writes())
	require.NotZero(t, writes, "the story made no write through the injector")
	random, points := Random(t), allPoints(writes)
	if !Thorough() {
		points = somePoints(random, writes)
	}
	// A sweep that is cut short has then tried all parts of the story.
	random.Shuffle(len(points), func(a, b int) { points[a], points[b] = points[b], points[a] })
	t.Logf("%d writes; trying %d points", writes, len(points))
	for _, injector := range points {
		t.Run(injector.String(), func(t *testing.T) {
			t.Parallel()
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("writes: %q", injector.Writes())
				} else if !t.Skipped() {
					// go test reports parallel runs only after the last, which is many minutes away.
					t.Log("ended like the clean run")
				}
			})
			require.Equal(t, want, story(t, injector))
			if made := len(injector.Writes()); made < injector.at {
				t.Skipf("this run ended well after only %d writes, so nothing was disturbed", made)
			}
		})
	}
}

// allPoints has a crash and a lost reply at each write, the other modes in turns, and one restart, which is costly.
func allPoints(writes int) []*Injector {
	points := []*Injector{NewInjector(APIRestart, (writes+1)/2)}
	inTurns := [stride]Mode{1: LeaderChange, 3: Conflict, 5: StaleWatches}
	for at := 1; at <= writes; at++ {
		points = append(points, NewInjector(Crash, at), NewInjector(LostReply, at))
		if mode := inTurns[at%stride]; mode != "" {
			points = append(points, NewInjector(mode, at))
		}
	}
	return points
}

func somePoints(random *rand.Rand, writes int) (points []*Injector) {
	others := []Mode{LostReply, Conflict, StaleWatches, LeaderChange}
	random.Shuffle(len(others), func(a, b int) { others[a], others[b] = others[b], others[a] })
	for _, mode := range append([]Mode{Crash}, others[:quickPoints-1]...) {
		points = append(points, NewInjector(mode, 1+random.IntN(writes)))
	}
	return points
}
