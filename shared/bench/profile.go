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
)

// profileDir is where `make bench PROFILE=` wants profiles, or empty.
var profileDir = os.Getenv("QUINTET_PROFILE_DIR")

// profile takes CPU profiles until finish, which adds one of the heap and a tally of the requests. The length
// of a profile is fixed at its start, so there is a series of short ones, which `go tool pprof` merges.
func (p *Process) profile() (finish func(Cost)) {
	if p.pprof == "" {
		return func(Cost) {}
	}
	b := p.rig.b
	p.measurements++
	dir := filepath.Join(profileDir, p.name, b.Name(), fmt.Sprint(p.measurements))
	require.NoError(b, errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)))
	working, stop := context.WithCancel(b.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for i := 0; working.Err() == nil; i++ {
			if p.save("profile?seconds=3", filepath.Join(dir, fmt.Sprintf("cpu-%d.pprof", i))) != nil {
				time.Sleep(50 * time.Millisecond) // It does not listen yet.
			}
		}
	}()
	return func(cost Cost) {
		stop()
		<-stopped
		var lines []string
		for request, count := range cost.Requests {
			lines = append(lines, fmt.Sprintf("%7d %s %s %d\n", count, request.Verb, request.Resource, request.Status))
		}
		slices.Sort(lines)
		require.NoError(b, os.WriteFile(filepath.Join(dir, "requests.txt"), []byte(strings.Join(lines, "")), 0o644))
		require.NoError(b, p.save("heap?gc=1", filepath.Join(dir, "heap.pprof")))
	}
}

func (p *Process) save(profile, file string) error {
	request, err := http.NewRequestWithContext(p.rig.b.Context(), http.MethodGet, "http://"+p.pprof+"/debug/pprof/"+profile, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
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
