package fault

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quintet.dev/shared/testenv"
)

func TestEachModeDisturbsTheChosenWrite(t *testing.T) {
	for mode, want := range map[Mode]struct {
		applied int
		replies []bool
	}{
		Clean:     {3, []bool{true, true, true}},
		LostReply: {3, []bool{true, false, true}},
		Crash:     {2, []bool{true, false, false}},
		Conflict:  {2, []bool{true, false, true}},
	} {
		t.Run(string(mode), func(t *testing.T) {
			injector, applied := NewInjector(mode, 2), make(chan struct{}, 3)
			server := httptest.NewServer(injector.Handler(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { applied <- struct{}{} })))
			defer server.Close()
			var replies []bool
			for range 3 {
				request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, nil)
				require.NoError(t, err)
				response, err := server.Client().Do(request)
				if replies = append(replies, err == nil); err == nil {
					require.NoError(t, response.Body.Close())
				}
			}
			assert.Equal(t, want.replies, replies)
			assert.Len(t, applied, want.applied)
		})
	}
}

func TestALateWriteLandsAfterTheSuccessorsFirst(t *testing.T) {
	injector, applied := NewInjector(LeaderChange, 1), make(chan string, 3)
	write := func(name string) error { return injector.Write(name, func() { applied <- name }) }
	late := make(chan error)
	go func() { late <- write("late") }()
	<-injector.struck
	require.ErrorIs(t, write("from the dead"), ErrInjected)
	injector.down = false
	require.NoError(t, write("successor"))
	require.ErrorIs(t, <-late, ErrInjected)
	assert.Equal(t, []string{"successor", "late"}, []string{<-applied, <-applied})
}

func TestAConflictIsMadeOnTheObjectItself(t *testing.T) {
	for _, object := range []string{"/api/v1/nodes/a", "/api/v1/namespaces/n/pods/a", "/apis/g/v1/tasks/a", "/apis/g/v1/namespaces/n/sets/a"} {
		assert.Equal(t, object, objectPath.FindString(object))
		assert.Equal(t, object, objectPath.FindString(object+"/status"))
	}
}

func TestHeldEventsArriveAfterRelease(t *testing.T) {
	watches := &Watches{Resources: []string{"pods"}}
	transport := watches.Transport(testenv.RoundTripFunc(func(*http.Request) (*http.Response, error) {
		return &http.Response{Body: io.NopCloser(strings.NewReader("event"))}, nil
	}))
	read := func(url string) string {
		response, err := transport.RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
		assert.NoError(t, err)
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return string(text)
	}
	watches.Hold()
	held := make(chan string, 1)
	go func() { held <- read("/api/v1/pods?watch=true") }()
	assert.Equal(t, "event", read("/api/v1/pods"))
	assert.Equal(t, "event", read("/api/v1/nodes?watch=true"))
	assert.Empty(t, held)
	watches.Release()
	assert.Equal(t, "event", <-held)
}
