package fault

import (
	"io"
	"net/http"
	"path"
	"slices"
	"sync"

	"quintet.dev/shared/testenv"
)

// Watches can hold back the operator's watch events, so that its caches go stale while the API server moves on.
type Watches struct {
	// Resources are the plurals to hold back, such as "pods". None means all.
	Resources []string

	mu sync.Mutex
	// released is nil while events flow.
	released chan struct{}
}

// Hold stops events until Release.
func (w *Watches) Hold() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.released == nil {
		w.released = make(chan struct{})
	}
}

// Release delivers what was held back.
func (w *Watches) Release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.released != nil {
		close(w.released)
		w.released = nil
	}
}

// Transport is for testenv.Run.
func (w *Watches) Transport(next http.RoundTripper) http.RoundTripper {
	return testenv.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		if err == nil && r.URL.Query().Get("watch") == "true" && (len(w.Resources) == 0 || slices.Contains(w.Resources, path.Base(r.URL.Path))) {
			response.Body = &heldBody{ReadCloser: response.Body, watches: w, cancelled: r.Context().Done()}
		}
		return response, err
	})
}

type heldBody struct {
	io.ReadCloser
	watches   *Watches
	cancelled <-chan struct{}
}

func (b *heldBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.watches.mu.Lock()
	released := b.watches.released
	b.watches.mu.Unlock()
	if released != nil {
		select {
		case <-released:
		case <-b.cancelled:
		}
	}
	return n, err
}
