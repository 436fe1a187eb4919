package bench

import (
	"cmp"
	"context"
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
	// Stop ends it before the benchmark does.
	Stop func()

	rig *Rig
	pid int
	// pprof is where it serves profiles, if they are wanted.
	pprof        string
	measurements int
}

// Run starts bin/<name> with the given flags, from a benchmark in <module>/internal/bench. If BINARY names
// another program, that is started with BINARY_ARGS instead, and finds our flags in QUINTET_BENCH_ARGS.
func (r *Rig) Run(name string, args ...string) *Process {
	r.b.Helper()
	if os.Getenv("BINARY") != "" {
		return r.start(name, strings.Fields(os.Getenv("BINARY_ARGS")), "QUINTET_BENCH_ARGS="+strings.Join(args, " "))
	}
	if r.asInstalled {
		args = append(args, "--leader-elect", "--metrics-bind-address="+r.FreeAddress(), "--health-probe-bind-address="+r.FreeAddress())
	} else {
		args = append(args, "--metrics-bind-address=0", "--health-probe-bind-address=0")
	}
	if profileDir == "" {
		return r.start(name, args)
	}
	address := r.FreeAddress()
	p := r.start(name, append(args, "--pprof-bind-address="+address))
	p.pprof = address
	return p
}

// RunContainer starts the same program as Run, in place of a container that it has asked for.
func (r *Rig) RunContainer(name string, container corev1.Container) *Process {
	r.b.Helper()
	return r.start(name, container.Args)
}

func (r *Rig) start(name string, args []string, env ...string) *Process {
	r.b.Helper()
	log, err := os.CreateTemp(r.b.TempDir(), "log")
	require.NoError(r.b, err)
	ctx, cancel := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, cmp.Or(os.Getenv("BINARY"), filepath.Join("..", "..", "..", "bin", name)), args...)
	cmd.Env = append(append(os.Environ(), env...), "KUBECONFIG="+r.kubeconfig, "POD_NAMESPACE="+testenv.OperatorNamespace)
	cmd.Stdout, cmd.Stderr = log, log
	// A killed leader would keep its Lease, and the next process would only stand by.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 10*time.Second
	p := &Process{rig: r, Stop: func() {
		cancel()
		_ = cmd.Wait() // It was told to end.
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

// Cost is what some work took.
type Cost struct {
	// ServerCPU is that of etcd and kube-apiserver.
	Took, ServerCPU time.Duration
	Requests        Requests
	// CPU is a Process's, and PeakMiB its most resident memory since it started.
	CPU     time.Duration
	PeakMiB float64
}

// Measure runs work that involves no Process, as that of the limit does.
func (r *Rig) Measure(work func()) Cost {
	requests, server, start := r.requests(), serverCPU(), time.Now()
	work()
	return Cost{Took: time.Since(start), ServerCPU: serverCPU() - server, Requests: r.requests().since(requests)}
}

// Measure runs work, which returns when the process has converged.
func (p *Process) Measure(work func()) Cost {
	finish := p.profile()
	cost := p.measure(work)
	finish(cost)
	return cost
}

func (p *Process) measure(work func()) Cost {
	var cpu time.Duration
	cost := p.rig.Measure(func() {
		before := p.cpu()
		work()
		cpu = p.cpu() - before
	})
	cost.CPU, cost.PeakMiB = cpu, p.PeakMiB()
	return cost
}

// Report gives a cost under the usual units.
func (r *Rig) Report(cost Cost, objects int) {
	r.b.ReportMetric(0, "ns/op")
	r.b.ReportMetric(cost.Took.Seconds(), "s")
	r.b.ReportMetric(cost.CPU.Seconds(), "cpu-s")
	r.b.ReportMetric(cost.ServerCPU.Seconds(), "server-cpu-s")
	r.b.ReportMetric(float64(cost.Requests.Writes())/float64(objects), "writes/object")
	r.b.ReportMetric(float64(cost.Requests.Events())/float64(objects), "events/object")
	r.b.ReportMetric(cost.PeakMiB, "peak-MiB")
}

// ReportLimit compares the rate of some work with the limit, which is the rate of fewest: that
// makes only the writes that the work needs, for a sample of so many objects.
func (r *Rig) ReportLimit(cost Cost, objects, sample int, fewest func()) {
	stop := r.profileLimit()
	limit, scale := r.Measure(fewest), float64(objects)/float64(sample)
	stop()
	r.b.ReportMetric(scale*limit.Took.Seconds(), "limit-s")
	r.b.ReportMetric(scale*limit.ServerCPU.Seconds(), "limit-server-cpu-s")
	r.b.ReportMetric(100*scale*limit.Took.Seconds()/cost.Took.Seconds(), "%-of-limit")
}

// ReportRest does nothing for a period, and reports the process's cost per minute. calls, if set, counts requests to an outside system.
func (p *Process) ReportRest(period time.Duration, calls func() int) {
	p.AwaitCalm()
	b, called, perMinute := p.rig.b, 0, time.Minute.Seconds()/period.Seconds()
	cost := p.Measure(func() {
		if calls == nil {
			time.Sleep(period)
			return
		}
		before := calls()
		time.Sleep(period)
		called = calls() - before
	})
	b.ReportMetric(perMinute*cost.CPU.Seconds(), "rest-cpu-s/min")
	b.ReportMetric(perMinute*float64(cost.Requests.Writes()+cost.Requests.Events()), "rest-writes/min")
	if calls != nil {
		b.ReportMetric(perMinute*float64(called), "rest-calls/min")
	}
}

// AwaitCalm waits, for a while at most, for a second in which the process asks the API server nothing and hardly runs.
func (p *Process) AwaitCalm() {
	for range 60 {
		if cost := p.measure(func() { time.Sleep(time.Second) }); len(cost.Requests) == 0 && cost.CPU <= 20*time.Millisecond {
			return
		}
	}
}

// ReportIdle reports the memory of an operator that has nothing to do, and what 10,000 unrelated pods and as many Secrets add to it.
func (r *Rig) ReportIdle(start func() *Process) {
	const unrelated = 10_000
	r.asInstalled = true
	peak := func() float64 {
		p := start()
		defer p.Stop()
		p.AwaitCalm()
		return p.Measure(p.AwaitCalm).PeakMiB
	}
	empty, namespace := peak(), r.Namespace(r.b)
	r.InParallel(2*unrelated, func(ctx context.Context, i int) error {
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
