package fault

import (
	"io"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// floodBytes is far past every limit, yet ends a test whose limit is missing.
const floodBytes = 1 << 30

// Flood returns a reply that starts with head and then repeats item, for all purposes without end.
func Flood(head, item string) io.Reader {
	block := strings.Repeat(item, 1+(64<<10)/len(item))
	parts := []io.Reader{strings.NewReader(head)}
	for range floodBytes / len(block) {
		parts = append(parts, strings.NewReader(block))
	}
	return io.MultiReader(parts...)
}

// RequireMemoryBelow fails the test if the live heap grows by more than that during call. The test must not be parallel.
func RequireMemoryBelow(t testing.TB, mebibytes int, call func()) {
	t.Helper()
	live := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	runtime.GC()
	before, done := live(), make(chan struct{})
	peak := before
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(5 * time.Millisecond):
				peak = max(peak, live())
			}
		}
	})
	defer func() {
		close(done)
		sampler.Wait()
		assert.Less(t, int((max(peak, live())-before)>>20), mebibytes, "MiB of growth in the live heap")
	}()
	call()
}
