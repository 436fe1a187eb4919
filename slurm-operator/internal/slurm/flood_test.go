package slurm

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"quintet.dev/shared/fault"
)

func TestChaosAnEndlessReplyIsRefusedInBoundedMemory(t *testing.T) {
	hosts := strings.Repeat("n", 240) + "[1-65536]"
	floods := []struct {
		head, item, says string
		mebibytes        int
	}{
		{`{"jobs":[`, " ", "larger than", 50},
		{`{`, `"unknown":1,`, "larger than", 50},
		{`{"jobs":[`, `{"job_state":["RUNNING"],"nodes":"` + hosts + `"},`, "more than 128 MiB", 200},
		{`{"jobs":[`, `{},`, "more than 1000000 jobs", 400},
	}
	if !fault.Thorough() {
		floods = floods[:3]
	}
	for _, flood := range floods {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, fault.Flood(flood.head, flood.item)) }))
		client := NewClient(server.URL, []byte("key"))
		client.setVersion(apiVersions[0])
		fault.RequireMemoryBelow(t, flood.mebibytes, func() {
			_, err := client.readJobs(t.Context())
			assert.ErrorContains(t, err, flood.says)
		})
		server.Close()
	}
}
