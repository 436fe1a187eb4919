package discovery

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/openstack-agentpool-operator/internal/cloud"
	"quintet.dev/shared/conditions"
	"quintet.dev/shared/outside"
)

const tempPattern = "quintet-discovery-*.iso"

var downloads = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
	Name: "quintet_openstack_iso_downloads_total", Help: "Downloads of a discovery ISO that were started.",
})

// digest identifies an ISO. Glance reports SHA-512, and the API SHA-256.
type digest struct {
	sha256, sha512 string
	size           int64
}

// iso is a downloaded ISO, in a file without a name: no other process can open it, and a crash leaves nothing.
type iso struct {
	digest
	file *os.File
}

// clearLeftovers removes files from a crash in the moment before they lost their names.
func clearLeftovers(dir string) {
	leftovers, _ := fs.Glob(os.DirFS(dir), tempPattern)
	for _, name := range leftovers {
		_ = os.Remove(filepath.Join(dir, name))
	}
}

func newDownloader(extraCA []byte) *http.Client {
	return &http.Client{Transport: cloud.NewTransport(extraCA), CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// The first URL holds a token.
		next.Header.Del("Referer")
		if len(via) >= 5 || (via[0].URL.Scheme == "https" && next.URL.Scheme != "https") {
			return http.ErrUseLastResponse
		}
		return nil
	}}
}

// watchdog ends a transfer that makes no progress, however long a healthy one takes.
type watchdog struct {
	timer *time.Timer
	limit time.Duration
}

func watch(ctx context.Context, limit time.Duration) (context.Context, watchdog, func()) {
	ctx, cancel := context.WithCancel(ctx)
	dog := watchdog{time.AfterFunc(limit, cancel), limit}
	return ctx, dog, func() {
		dog.timer.Stop()
		cancel()
	}
}

func (w watchdog) Write(p []byte) (int, error) {
	w.timer.Reset(w.limit)
	return len(p), nil
}

func (c *Cache) download(ctx context.Context, address string) (_ *iso, err error) {
	downloads.Inc()
	file, err := os.CreateTemp(c.settings.Dir, tempPattern)
	if err != nil {
		return nil, storageFailed(err)
	}
	_ = os.Remove(file.Name())
	defer func() {
		if err != nil {
			_ = file.Close()
		}
	}()
	ctx, dog, stop := watch(ctx, c.settings.StallTimeout)
	defer stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, downloadFailed("its URL is not valid")
	}
	response, err := c.downloader.Do(request)
	if err != nil {
		return nil, downloadFailed(outside.Cause(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, downloadFailed(fmt.Sprintf("HTTP %d", response.StatusCode))
	}
	if response.ContentLength > c.settings.MaxBytes {
		return nil, downloadFailed(outside.Cause(&http.MaxBytesError{Limit: c.settings.MaxBytes}))
	}
	short, long := sha256.New(), sha512.New()
	size, err := io.Copy(io.MultiWriter(file, short, long, dog), http.MaxBytesReader(nil, response.Body, c.settings.MaxBytes))
	if _, local := errors.AsType[*fs.PathError](err); local {
		return nil, storageFailed(err)
	}
	if err != nil {
		return nil, downloadFailed(outside.Cause(err))
	}
	if size == 0 {
		return nil, conditions.Stall(v1alpha1.ReasonEmptyDiscoveryImage, "The InfraEnv's ISO is empty; check the image service")
	}
	return &iso{digest{fmt.Sprintf("%x", short.Sum(nil)), fmt.Sprintf("%x", long.Sum(nil)), size}, file}, nil
}

func downloadFailed(cause string) error {
	return conditions.Stall(v1alpha1.ReasonISODownloadFailed, "Downloading the InfraEnv's ISO failed: %s", cause)
}

func storageFailed(err error) error {
	return conditions.Stall(v1alpha1.ReasonISOTemporaryStorageFailed, "Storing the ISO failed: %v; give the operator a larger or writable --iso-dir", err)
}

// upload sends the very bytes that were hashed; a second download might differ.
func (c *Cache) upload(ctx context.Context, session *cloud.Session, imageID string, source *iso) error {
	ctx, dog, stop := watch(ctx, c.settings.StallTimeout)
	defer stop()
	data := io.NewSectionReader(source.file, 0, source.size)
	return session.UploadImage(ctx, imageID, struct {
		io.Reader
		io.Seeker
	}{io.TeeReader(data, dog), data})
}
