package yunikorn

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quintet.dev/shared/await"
	"quintet.dev/shared/fault"
	"quintet.dev/yunikorn-crds/internal/yunikorn/yunikorntest"
)

func serve(t *testing.T, partition string, handler http.Handler) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := NewClient(strings.Replace(server.URL, "://", "://user:marker@", 1), partition)
	require.NoError(t, err)
	return client
}

func TestABadReplyIsAnErrorAndNotAnEmptyList(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"not a JSON list": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{}`) },
		"EOF":             func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `[{"applicationID":"a"`) },
		"HTTP 302":        func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"larger than 32 MiB": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `[{"applicationID":"`, strings.Repeat("a", maxEntryBytes))
		},
		"more than 200000 entries": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "[", strings.Repeat("{},", maxEntries), "{}]")
		},
	} {
		_, err := serve(t, "default", handler).Runs(t.Context())
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "marker")
	}
	require.Error(t, decodeList(strings.NewReader(`[{}`), map[string][]Run{}))
	_, err := serve(t, "a/../default", yunikorntest.New()).Runs(t.Context())
	require.ErrorContains(t, err, "HTTP 404: Partition not found")
}

func TestChaosAnEndlessListIsRefusedInBoundedMemory(t *testing.T) {
	floods := map[string]io.Reader{"larger than 32 MiB": fault.Flood(`[{"queueName":"`, "q")}
	if fault.Thorough() {
		floods["512 MiB"] = fault.Flood("[", `{"applicationID":"a","applicationState":"New","queueName":"`+strings.Repeat("q", 1<<20)+`"},`)
	}
	for want, flood := range floods {
		client := serve(t, "default", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, flood) }))
		fault.RequireMemoryBelow(t, 200, func() {
			body, err := client.open(t.Context())
			require.NoError(t, err)
			defer body.Close()
			assert.ErrorContains(t, decodeList(body, map[string][]Run{}), want)
		})
	}
}

func TestAnExpiredRunKeepsItsEnd(t *testing.T) {
	runs := map[string][]Run{}
	require.NoError(t, decodeList(strings.NewReader(`[{"applicationID":"a","applicationState":"Expired","stateLog":[
		{"time":1000,"applicationState":"Accepted"},{"time":2000,"applicationState":"Failed"},{"time":9000,"applicationState":"Expired"}]}]`), runs))
	assert.Equal(t, []Run{{State: "Failed", Began: instant(1000), Ended: instant(2000)}}, runs["a"])
}

func TestWithoutAnEventStreamTheListsArePolled(t *testing.T) {
	scheduler := yunikorntest.New()
	follower := &Follower{
		Pace: Pace{Gap: time.Millisecond, Blind: 20 * time.Millisecond, Idle: time.Hour}, Changed: func(context.Context, []string, bool) {},
		Client: serve(t, "default", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/stream") {
				w.WriteHeader(http.StatusInternalServerError)
				return
			}
			scheduler.ServeHTTP(w, r)
		})),
	}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { assert.NoError(t, follower.Start(t.Context())) })
	await.Until(t, "a first reading", func() error { return await.Equal(false, follower.View().At.IsZero()) })
	scheduler.Put(yunikorntest.Application{ID: "a", State: "Running"})
	await.Until(t, "a later reading", func() error { return await.Equal(1, len(follower.View().Runs)) })
}

func TestAnEndlessEventEndsTheStream(t *testing.T) {
	client := serve(t, "default", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("x", 2*maxEventBytes)) }))
	err := client.Stream(t.Context(), func() { t.Error("that was no event") })
	require.Error(t, err)
	require.NotErrorIs(t, err, io.EOF)
}

func FuzzList(f *testing.F) {
	f.Add([]byte(`[{"applicationID":"a","applicationState":"Completed","finishedTime":-5,"stateLog":[{"time":7000}],"allocations":[{}]}]`))
	f.Add([]byte(`[null,{"applicationState":"Expired"}]`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		runs := map[string][]Run{}
		if decodeList(bytes.NewReader(reply), runs) != nil {
			return
		}
		for _, history := range runs {
			for _, run := range history {
				require.True(t, run.Ended.IsZero() || !run.Ended.Before(run.Began))
				require.LessOrEqual(t, max(len(run.Rejection), len(run.Hindrance), len(run.Queue)), maxTextBytes)
			}
		}
	})
}
