// Package yunikorntest stands in for YuniKorn's REST API. It schedules nothing: a test says what the lists hold.
package yunikorntest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
)

// Application is an entry of the lists, with the fields that the operator reads.
type Application struct {
	ID              string            `json:"applicationID"`
	State           string            `json:"applicationState"`
	Queue           string            `json:"queueName"`
	SubmissionTime  int64             `json:"submissionTime,omitempty"`
	FinishedTime    int64             `json:"finishedTime,omitempty"`
	RejectedMessage string            `json:"rejectedMessage,omitempty"`
	PendingResource map[string]int64  `json:"pendingResource,omitempty"`
	StateLog        []StateChange     `json:"stateLog,omitempty"`
	PlaceholderData []PlaceholderData `json:"placeholderData,omitempty"`
	Allocations     []Allocation      `json:"allocations,omitempty"`
	Requests        []Request         `json:"requests,omitempty"`
}

// StateChange is a line of an application's history.
type StateChange struct {
	Time  int64  `json:"time"`
	State string `json:"applicationState"`
}

// PlaceholderData counts one group's placeholders.
type PlaceholderData struct {
	Group    string `json:"taskGroupName"`
	Count    int    `json:"count"`
	Replaced int    `json:"replaced,omitempty"`
}

// Allocation is a pod that has a node.
type Allocation struct {
	Group       string `json:"taskGroupName,omitempty"`
	Placeholder bool   `json:"placeholder,omitempty"`
}

// Request is a pod that has none.
type Request struct {
	Log []Note `json:"allocationLog,omitempty"`
}

// Note says why a Request was not placed.
type Note struct {
	Message string `json:"message"`
}

func (a Application) list() string {
	switch a.State {
	case "Completed", "Failed":
		return "completed"
	case "Rejected":
		return "rejected"
	}
	return "active"
}

// Server is the stand-in. Beside YuniKorn's paths it takes PUT /stand-in/application, which calls Put.
type Server struct {
	*http.ServeMux

	mu        sync.Mutex
	entries   []Application
	instance  int
	down      bool
	listCalls int
	streams   map[chan string]bool
}

// New returns a scheduler that knows no application.
func New() *Server {
	s := &Server{ServeMux: http.NewServeMux(), streams: map[chan string]bool{}}
	s.HandleFunc("GET /ws/v1/partition/{partition}/applications/{list}", s.serveList)
	s.HandleFunc("GET /ws/v1/events/stream", s.serveStream)
	s.HandleFunc("PUT /stand-in/application", func(w http.ResponseWriter, r *http.Request) {
		var application Application
		if err := json.NewDecoder(r.Body).Decode(&application); err != nil {
			refuse(w, http.StatusBadRequest, err.Error())
			return
		}
		s.Put(application)
	})
	return s
}

// Put replaces the live run of an application, or adds one, and sends an event.
func (s *Server) Put(application Application) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries = append(slices.DeleteFunc(s.entries, func(old Application) bool {
		return old.ID == application.ID && (old.list() == "active" || (old.list() == "rejected" && application.list() == "rejected"))
	}), application)
	for stream := range s.streams {
		select {
		case stream <- application.ID:
		default:
		}
	}
}

// Stop forgets everything, ends the streams and refuses calls until Start.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries, s.down = nil, true
	for stream := range s.streams {
		close(stream)
	}
	clear(s.streams)
}

// Start answers again, as a new instance.
func (s *Server) Start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = false
	s.instance++
}

// Traffic returns the number of list calls so far, and of open streams.
func (s *Server) Traffic() (listCalls, streams int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listCalls, len(s.streams)
}

func (s *Server) serveList(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listCalls++
	switch {
	case s.down:
		refuse(w, http.StatusServiceUnavailable, "stopped")
	case r.PathValue("partition") != "default":
		refuse(w, http.StatusNotFound, "Partition not found")
	default:
		_ = json.NewEncoder(w).Encode(slices.DeleteFunc(append([]Application{}, s.entries...), func(a Application) bool { return a.list() != r.PathValue("list") }))
	}
}

func (s *Server) serveStream(w http.ResponseWriter, r *http.Request) {
	events := make(chan string, 1024)
	s.mu.Lock()
	down, instance := s.down, s.instance
	if !down {
		s.streams[events] = true
	}
	s.mu.Unlock()
	if down {
		refuse(w, http.StatusServiceUnavailable, "stopped")
		return
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.streams, events)
	}()
	fmt.Fprintf(w, "{\"InstanceUUID\":\"stand-in-%d\"}\n", instance)
	for http.NewResponseController(w).Flush() == nil {
		select {
		case <-r.Context().Done():
			return
		case id, open := <-events:
			if !open {
				return
			}
			fmt.Fprintf(w, "{\"type\":2,\"objectID\":%q}\n", id)
		}
	}
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"status_code":%d,"message":%[2]q,"description":%[2]q}`, status, message)
}
