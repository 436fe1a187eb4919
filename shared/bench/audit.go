package bench

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"math"
	"os"
	"path"
	"slices"

	"github.com/stretchr/testify/require"
)

// The audit log counts requests, so that any program is measured alike.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    resources: [{group: coordination.k8s.io}]
  - level: Metadata
    users: [measured]
    verbs: [get, list, create, update, patch, delete, deletecollection]
`

// Request is a kind of request to the API server.
type Request struct {
	Verb, Resource string
	Status         int
}

// Requests counts by kind, failed ones too. Watches and Leases are left out.
type Requests map[Request]int

func (r Requests) where(matches func(Request) bool) (total int) {
	for request, count := range r {
		if matches(request) {
			total += count
		}
	}
	return total
}

// Reads counts the gets and lists.
func (r Requests) Reads() int { return r.where(Request.isRead) }

// Events counts the writes of Events.
func (r Requests) Events() int {
	return r.where(func(request Request) bool { return !request.isRead() && request.Resource == "events" })
}

// Writes counts all other writes.
func (r Requests) Writes() int {
	return r.where(func(request Request) bool { return !request.isRead() }) - r.Events()
}

func (r Request) isRead() bool { return slices.Contains([]string{"get", "list"}, r.Verb) }

func (r Requests) since(earlier Requests) Requests {
	added := Requests{}
	for request, count := range r {
		if count > earlier[request] {
			added[request] = count - earlier[request]
		}
	}
	return added
}

type auditLog struct {
	path   string
	offset int64
	total  Requests
}

// requests returns those of the measured identity so far.
func (r *Rig) requests() Requests {
	log, err := os.Open(r.audit.path)
	require.NoError(r.b, err)
	defer log.Close()
	text, err := io.ReadAll(io.NewSectionReader(log, r.audit.offset, math.MaxInt64))
	require.NoError(r.b, err)
	// The last line may be half written.
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var entry struct {
			Verb           string
			ObjectRef      struct{ Resource, Subresource string }
			ResponseStatus struct{ Code int }
		}
		require.NoError(r.b, json.Unmarshal(line, &entry))
		r.audit.offset += int64(len(line))
		r.audit.total[Request{entry.Verb, path.Join(entry.ObjectRef.Resource, entry.ObjectRef.Subresource), entry.ResponseStatus.Code}]++
	}
	return maps.Clone(r.audit.total)
}
