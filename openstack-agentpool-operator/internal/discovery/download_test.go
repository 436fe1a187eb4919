package discovery

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quintet.dev/shared/fault"
)

func TestChaosAnEndlessISOIsRefusedAndLeavesNoFile(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, fault.Flood("", "iso")) }))
	defer server.Close()
	cache := &Cache{settings: Settings{Dir: t.TempDir(), MaxBytes: 32 << 20, StallTimeout: time.Hour}, downloader: newDownloader(nil)}
	fault.RequireMemoryBelow(t, 16, func() {
		_, err := cache.download(t.Context(), server.URL)
		assert.ErrorContains(t, err, "larger than")
	})
	left, err := os.ReadDir(cache.settings.Dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
