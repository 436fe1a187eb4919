package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// profileDir is where `make bench PROFILE=` wants profiles, or empty.
var profileDir = os.Getenv("QUINTET_PROFILE_DIR")

// profiled is a program that serves /debug/pprof.
type profiled struct {
	client *http.Client
	url    string
}

// profile takes CPU profiles of the process and the API server until finish, which adds one of the heap and a tally of the requests.
func (p *Process) profile() (finish func(Cost)) {
	if p.pprof == "" {
		return func(Cost) {}
	}
	b := p.rig.b
	p.measurements++
	dir, program := p.rig.profileFolder(fmt.Sprint(p.measurements)), profiled{http.DefaultClient, "http://" + p.pprof}
	stopOwn, stopServer := program.sample(b.Context(), filepath.Join(dir, "cpu")), p.rig.profileServer(dir)
	return func(cost Cost) {
		stopOwn()
		stopServer()
		var lines []string
		for request, count := range cost.Requests {
			lines = append(lines, fmt.Sprintf("%7d %s %s %d\n", count, request.Verb, request.Resource, request.Status))
		}
		slices.Sort(lines)
		require.NoError(b, os.WriteFile(filepath.Join(dir, "requests.txt"), []byte(strings.Join(lines, "")), 0o644))
		require.NoError(b, program.save(b.Context(), "heap?gc=1", filepath.Join(dir, "heap.pprof")))
	}
}

// profileLimit profiles the API server while it takes the limit's writes.
func (r *Rig) profileLimit() (stop func()) {
	if profileDir == "" {
		return func() {}
	}
	return r.profileServer(r.profileFolder("limit"))
}

func (r *Rig) profileFolder(measurement string) string {
	dir := filepath.Join(profileDir, r.operator, r.b.Name(), measurement)
	require.NoError(r.b, errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)))
	return dir
}

func (r *Rig) profileServer(dir string) (stop func()) {
	admin, err := rest.HTTPClientFor(r.Config)
	require.NoError(r.b, err)
	return profiled{admin, strings.TrimSuffix(r.Config.Host, "/")}.sample(r.b.Context(), filepath.Join(dir, "apiserver"))
}

// sample takes CPU profiles until stop. The length of a profile is fixed at its start, so there is a series of short ones, which `go tool pprof` merges.
func (p profiled) sample(ctx context.Context, prefix string) (stop func()) {
	working, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for i := 0; working.Err() == nil; i++ {
			if p.save(ctx, "profile?seconds=3", fmt.Sprintf("%s-%d.pprof", prefix, i)) != nil {
				time.Sleep(50 * time.Millisecond) // It does not listen yet.
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

func (p profiled) save(ctx context.Context, profile, file string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url+"/debug/pprof/"+profile, nil)
	if err != nil {
		return err
	}
	response, err := p.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(err, fmt.Errorf("fetching %s: %s", profile, response.Status))
	}
	return os.WriteFile(file, data, 0o644)
}
