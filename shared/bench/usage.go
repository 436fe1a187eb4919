package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// stat is a process's line in /proc.
type stat struct {
	command string
	parent  int
	cpu     time.Duration
}

func readStat(file string) (stat, error) {
	const tick = 10 * time.Millisecond
	text, err := os.ReadFile(file)
	if err != nil {
		return stat{}, err
	}
	// The command's name may hold spaces and brackets.
	line := string(text)
	end := strings.LastIndex(line, ")")
	fields := strings.Fields(line[end+1:])
	s := stat{command: line[strings.Index(line, "(")+1 : end]}
	var user, system int64
	_, err = fmt.Sscan(fields[1]+" "+fields[11]+" "+fields[12], &s.parent, &user, &system)
	s.cpu = time.Duration(user+system) * tick
	return s, err
}

// serverCPU is what this benchmark's etcd and kube-apiserver have used so far.
func serverCPU() (total time.Duration) {
	files, _ := filepath.Glob("/proc/[0-9]*/stat") // The pattern is valid.
	for _, file := range files {
		if s, err := readStat(file); err == nil && s.parent == os.Getpid() && (s.command == "etcd" || s.command == "kube-apiserver") {
			total += s.cpu
		}
	}
	return total
}

func (p *Process) cpu() time.Duration {
	s, err := readStat(fmt.Sprintf("/proc/%d/stat", p.pid))
	require.NoError(p.rig.b, err)
	return s.cpu
}

// PeakMiB is the most resident memory so far, the program's own mapped pages included.
func (p *Process) PeakMiB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
	require.NoError(p.rig.b, err)
	_, rest, running := strings.Cut(string(status), "VmHWM:")
	require.True(p.rig.b, running, "the process has ended")
	kib, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	require.NoError(p.rig.b, err)
	return kib / 1024
}
