package app

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/shared/testenv"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/progress"
	"quintet.dev/yunikorn-crds/internal/yunikorn"
	"quintet.dev/yunikorn-crds/internal/yunikorn/yunikorntest"
)

// recording is what YuniKorn 1.8.0 answered at one moment.
type recording struct {
	Calls []struct {
		Path   string          `json:"path"`
		Status int             `json:"status"`
		Body   json.RawMessage `json:"body"`
	} `json:"calls"`
}

func recorded(t *testing.T, name string) []byte {
	text, err := os.ReadFile(filepath.Join(testenv.CompatDir(t, "yunikorn", "recorded-1.8.0"), name))
	require.NoError(t, err)
	return text
}

func readRecording(t *testing.T, name string) (r recording) {
	require.NoError(t, json.Unmarshal(recorded(t, name+".json"), &r))
	return r
}

func (r recording) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	for _, call := range r.Calls {
		if call.Path == request.URL.Path {
			w.WriteHeader(call.Status)
			_, _ = w.Write(call.Body)
			return
		}
	}
	http.NotFound(w, request)
}

func clientOf(t *testing.T, handler http.Handler) *yunikorn.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := yunikorn.NewClient(server.URL, "default")
	require.NoError(t, err)
	return c
}

func runsOf(t *testing.T, handler http.Handler) map[string][]yunikorn.Run {
	runs, err := clientOf(t, handler).Runs(t.Context())
	require.NoError(t, err)
	return runs
}

var moments = []string{"0-empty", "1-reserving", "2-hard-timeout", "3-soft-timeout", "4-finished"}

func TestTheStandInAnswersAsTheRecordedScheduler(t *testing.T) {
	standIn := yunikorntest.New()
	get := func(path string) *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		standIn.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		return reply
	}
	for _, moment := range moments {
		standIn.Stop()
		standIn.Start()
		actual, lists := readRecording(t, moment), map[string][]yunikorntest.Application{}
		for _, call := range actual.Calls {
			var entries []yunikorntest.Application
			if strings.Contains(call.Path, "/applications/") {
				require.NoError(t, json.Unmarshal(call.Body, &entries))
				lists[call.Path] = entries
			}
			for _, entry := range entries {
				standIn.Put(entry)
			}
			if strings.Contains(call.Path, "/other/") {
				reply := get("/ws/v1/partition/other/applications/active")
				assert.Equal(t, call.Status, reply.Code)
				assert.JSONEq(t, string(call.Body), reply.Body.String())
			}
		}
		require.Len(t, lists, 3)
		for path, want := range lists {
			var got []yunikorntest.Application
			require.NoError(t, json.Unmarshal(get(path).Body.Bytes(), &got))
			assert.Equal(t, want, got, "%s %s", moment, path)
		}
		assert.Equal(t, runsOf(t, actual), runsOf(t, standIn), moment)
	}
}

func TestTheRecordedStreamWakesTheOperator(t *testing.T) {
	events, wakes := recorded(t, "events.jsonl"), 0
	c := clientOf(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(events) }))
	require.ErrorIs(t, c.Stream(t.Context(), func() { wakes++ }), io.EOF)
	assert.Equal(t, 1+strings.Count(string(events), `{"type":2,`), wakes)
}

func TestTheRecordedRunsEndAsTheyDid(t *testing.T) {
	var views []yunikorn.View
	for _, moment := range moments {
		views = append(views, yunikorn.View{At: metav1.Now().Time, Runs: runsOf(t, readRecording(t, moment))})
	}
	for _, c := range []struct {
		name    string
		members int32
		states  string
		says    string
	}{
		{"fits", 2, "New Running Running Completing Completed", "2 of 2 members running"},
		{"partial", 3, "New Running Running Completing Completed", "Run 1 completed; 2 of 3 reservations unused"},
		{"hard", 6, "New Accepted Failed Failed Failed", "3 of 6 reserved in queue root.batch; pending: cpu=1200m, memory=48Mi"},
		{"soft", 6, "New New New Running Completed", "Run 1 completed. The Soft gang did not fit in time"},
		{"noqueue", 1, "New Rejected Rejected Rejected Rejected", "application rejected: no placement rule matched"},
		{"toobig", 4, "New Rejected Rejected Rejected Rejected", "larger than max queue allocation"},
		{"gated", 1, "New New New New New", "Waiting for pods"},
	} {
		app := &v1alpha1.Application{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: c.name}}
		app.Spec.TaskGroups = []v1alpha1.TaskGroup{{Name: "w", MinMember: c.members, MinResource: size("50m", "16Mi")}}
		var states, messages []string
		for _, view := range views {
			next, verdict := progress.Decide(progress.Snapshot{App: app, Scheduler: view})
			app, states, messages = next, append(states, string(next.Status.AppStatus)), append(messages, verdict.Message)
		}
		assert.Equal(t, c.states, strings.Join(states, " "), c.name)
		assert.Contains(t, strings.Join(messages, "\n"), c.says)
		restarted, _ := progress.Decide(progress.Snapshot{App: app, Scheduler: views[0]})
		assert.Equal(t, app.Status, restarted.Status, "%s after a restart", c.name)
	}
}
