package bench

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/shared/testenv"
)

// Process is the program under test.
type Process struct {
	rig *Rig
	pid int
	// Stop ends it before the benchmark does.
	Stop func()
}

// Run starts bin/<name> with the given flags, from a benchmark in <module>/internal/bench. If BINARY names
// another program, that is started with BINARY_ARGS instead, and finds our flags in QUINTET_BENCH_ARGS.
func (r *Rig) Run(name string, args ...string) *Process {
	r.b.Helper()
	env := append(os.Environ(), "KUBECONFIG="+r.kubeconfig, "POD_NAMESPACE="+testenv.OperatorNamespace, "QUINTET_BENCH_ARGS="+strings.Join(args, " "))
	if args = append(args, "--metrics-bind-address=0", "--health-probe-bind-address=0"); os.Getenv("BINARY") != "" {
		args = strings.Fields(os.Getenv("BINARY_ARGS"))
	}
	log, err := os.CreateTemp(r.b.TempDir(), "log")
	require.NoError(r.b, err)
	ctx, cancel := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, cmp.Or(os.Getenv("BINARY"), filepath.Join("..", "..", "..", "bin", name)), args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, log, log
	p := &Process{rig: r, Stop: func() {
		cancel()
		_ = cmd.Wait() // It was killed.
	}}
	r.b.Cleanup(func() {
		p.Stop()
		if text, _ := os.ReadFile(log.Name()); r.b.Failed() {
			r.b.Logf("end of the log:\n%s", text[max(0, len(text)-4000):])
		}
		_ = log.Close()
	})
	require.NoError(r.b, cmd.Start(), "run `make build` first")
	p.pid = cmd.Process.Pid
	return p
}

// Cost is what a Process used during some work.
type Cost struct {
	Took, CPU time.Duration
	Writes    int
	// PeakMiB is the most resident memory since the process started.
	PeakMiB float64
}

// Measure runs work, which returns when the process has converged.
func (p *Process) Measure(work func()) Cost {
	cpu, writes, start := p.cpu(), p.rig.Writes(), time.Now()
	work()
	return Cost{Took: time.Since(start), CPU: p.cpu() - cpu, Writes: p.rig.Writes() - writes, PeakMiB: p.PeakMiB()}
}

// Report gives a cost under the usual units. limit is how long the API server took for the fewest writes that the work needs.
func (p *Process) Report(cost Cost, objects int, limit time.Duration) {
	b := p.rig.b
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(cost.Took.Seconds(), "s")
	b.ReportMetric(cost.CPU.Seconds(), "cpu-s")
	b.ReportMetric(float64(cost.Writes)/float64(objects), "writes/object")
	b.ReportMetric(cost.PeakMiB, "peak-MiB")
	if limit > 0 {
		b.ReportMetric(100*limit.Seconds()/cost.Took.Seconds(), "%-of-limit")
	}
}

// restPeriod is how long ReportRest watches.
const restPeriod = 20 * time.Second

// ReportRest does nothing for a while, and reports the process's cost per minute. calls, if set, counts requests to an outside system.
func (p *Process) ReportRest(calls func() int) {
	p.awaitCalm()
	b, before, perMinute := p.rig.b, 0, float64(time.Minute/restPeriod)
	if calls != nil {
		before = calls()
	}
	cost := p.Measure(func() { time.Sleep(restPeriod) })
	b.ReportMetric(perMinute*cost.CPU.Seconds(), "rest-cpu-s/min")
	b.ReportMetric(perMinute*float64(cost.Writes), "rest-writes/min")
	if calls != nil {
		b.ReportMetric(perMinute*float64(calls()-before), "rest-calls/min")
	}
}

// awaitCalm waits, for a while at most, for a second in which the process writes nothing and hardly runs.
func (p *Process) awaitCalm() {
	for range 60 {
		if cost := p.Measure(func() { time.Sleep(time.Second) }); cost.Writes == 0 && cost.CPU <= 20*time.Millisecond {
			return
		}
	}
}

// ReportIdle reports the memory of an operator that has nothing to do, and what unrelated pods and Secrets add to it.
func (r *Rig) ReportIdle(start func() *Process) {
	const unrelated = 10_000
	peak := func() float64 {
		p := start()
		defer p.Stop()
		p.awaitCalm()
		p.awaitCalm()
		return p.PeakMiB()
	}
	empty, namespace := peak(), r.Namespace(r.b)
	r.InParallel(unrelated, func(ctx context.Context, i int) error {
		meta := metav1.ObjectMeta{Namespace: namespace, Name: "unrelated-" + strconv.Itoa(i), Labels: map[string]string{"app": "unrelated"}}
		if i%2 == 0 {
			return r.Client.Create(ctx, &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"value": make([]byte, 2048)}})
		}
		return r.Client.Create(ctx, &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "unrelated"}}}})
	})
	r.b.ReportMetric(0, "ns/op")
	r.b.ReportMetric(empty, "idle-MiB")
	r.b.ReportMetric(peak()-empty, "unrelated-MiB")
}

func (p *Process) read(file string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.pid, file))
	require.NoError(p.rig.b, err)
	return string(text)
}

func (p *Process) cpu() (total time.Duration) {
	const tick = 10 * time.Millisecond
	stat := p.read("stat")
	// User and system time are the 12th and 13th fields after the command's name, which may hold spaces.
	for _, field := range strings.Fields(stat[strings.LastIndex(stat, ")")+1:])[11:13] {
		ticks, err := strconv.Atoi(field)
		require.NoError(p.rig.b, err)
		total += time.Duration(ticks) * tick
	}
	return total
}

// PeakMiB is the most resident memory so far, the program's own mapped pages included.
func (p *Process) PeakMiB() float64 {
	_, rest, running := strings.Cut(p.read("status"), "VmHWM:")
	require.True(p.rig.b, running, "the process has ended")
	kib, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	require.NoError(p.rig.b, err)
	return kib / 1024
}
