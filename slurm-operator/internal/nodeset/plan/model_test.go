package plan

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quintet.dev/slurm-operator/internal/slurm"
)

const adminReason = "bad DIMM"

// worker is a pod as it really is.
type worker struct {
	Pod
	revision int
	broken   bool
}

// model is a cluster with Kubernetes, Slurm, users and administrators acting on it.
type model struct {
	t      *testing.T
	random *rand.Rand
	now    time.Time

	set      Set
	revision int
	broken   bool
	hosts    map[string]Host
	workers  []*worker
	created  int

	records map[string]*slurm.Node
	away    bool
	// cached is the view that the poller took last, however long ago.
	cached  *slurm.View
	lastJob uint32
	// adminDrains and userCordons are what must survive.
	adminDrains map[string]bool
	userCordons map[*worker]bool
}

func newModel(t *testing.T, seed uint64) *model {
	random := rand.New(rand.NewPCG(seed, 0))
	m := &model{
		t: t, random: random, now: time.Unix(1_800_000_000, 0), hosts: map[string]Host{}, records: map[string]*slurm.Node{},
		adminDrains: map[string]bool{}, userCordons: map[*worker]bool{}, cached: &slurm.View{Err: errors.New("not asked")},
		set: Set{
			Namespace: "ns", Name: "cpu", Feature: "cpu", HostnamePrefix: "cpu-", Replicas: 1 + random.IntN(7), DaemonSet: random.IntN(3) == 0,
			Shape: "small", Rolling: true, Protect: true, MinReady: time.Duration(random.IntN(2)) * 5 * time.Second,
			MaxUnavailable: []intstr.IntOrString{intstr.FromInt32(1), intstr.FromInt32(2), intstr.FromString("25%"), intstr.FromString("60%")}[random.IntN(4)],
		},
	}
	for i := range 8 {
		m.hosts[fmt.Sprintf("host%d.example", i)] = Host{Fits: true, Keeps: true}
	}
	return m
}

func pick[T any](m *model, items []T) (item T, ok bool) {
	if len(items) == 0 {
		return item, false
	}
	return items[m.random.IntN(len(items))], true
}

func (m *model) anyRecord() *slurm.Node {
	name, _ := pick(m, slices.Sorted(maps.Keys(m.records)))
	return m.records[name]
}

func (m *model) editAnyHost(change func(*Host)) {
	name, _ := pick(m, slices.Sorted(maps.Keys(m.hosts)))
	host := m.hosts[name]
	change(&host)
	m.hosts[name] = host
}

// running returns the pod whose slurmd answers to a name.
func (m *model) running(name string) *worker {
	for _, w := range m.workers {
		if w.SlurmName == name && w.Phase == corev1.PodRunning {
			return w
		}
	}
	return nil
}

// disturb does one random thing that is not the operator's doing.
func (m *model) disturb() {
	events := []func(){
		func() { m.set.Replicas = m.random.IntN(8) },
		func() { m.revision, m.broken = m.revision+1, m.random.IntN(3) == 0 },
		func() { m.revision, m.set.Shape = m.revision+1, "shape"+strconv.Itoa(m.revision) },
		func() { m.set.DaemonSet = m.set.DaemonSet != (m.random.IntN(4) == 0) },
		func() { m.set.Hold = m.random.IntN(4) == 0 },
		func() { m.away = m.random.IntN(2) == 0 },
		func() {
			m.editAnyHost(func(host *Host) { host.Cordon = []string{"", "", "maintenance"}[m.random.IntN(3)] })
		},
		func() { m.editAnyHost(func(host *Host) { host.Fits = m.random.IntN(3) > 0; host.Keeps = host.Fits }) },
		m.toggleAdminDrain, m.toggleUserCordon, m.failAnyPod,
		m.startJob, m.startJob, m.startJob, m.startJob, m.endJob, m.endJob, m.poll,
	}
	event, _ := pick(m, events)
	event()
}

func (m *model) startJob() {
	record := m.anyRecord()
	if record == nil || record.State.Any(slurm.Drain|slurm.Down) || m.running(record.Name) == nil {
		return
	}
	require.True(m.t, m.running(record.Name).Marks.Protected, "a job can start on %s, which can be evicted", record.Name)
	m.lastJob++
	record.Jobs, record.Deadline = append(record.Jobs, m.lastJob), m.now.Add(time.Duration(m.random.IntN(1000))*time.Minute)
	// One job in four is suspended, which leaves its node idle.
	if m.random.IntN(4) > 0 {
		record.State = record.State&^slurm.Idle | slurm.Mixed
	}
}

func (m *model) endJob() {
	if record := m.anyRecord(); record != nil {
		endJobs(record)
	}
}

func endJobs(record *slurm.Node) {
	record.Jobs, record.Deadline = nil, time.Time{}
	if record.State.Any(slurm.Mixed) {
		record.State = record.State&^slurm.Mixed | slurm.Idle
	}
}

func (m *model) toggleAdminDrain() {
	record := m.anyRecord()
	switch {
	case record == nil:
	case !m.adminDrains[record.Name]:
		record.State, record.Reason, record.ReasonAt = record.State|slurm.Drain, adminReason, m.now
		m.adminDrains[record.Name] = true
	// Resuming a node that the operator has found drained is a race that nobody can win.
	case m.running(record.Name) == nil || m.running(record.Name).Marks.Protected:
		m.resume(record)
	}
}

func (m *model) resume(record *slurm.Node) {
	record.State, record.Reason = record.State&^slurm.Drain, ""
	delete(m.adminDrains, record.Name)
}

func (m *model) toggleUserCordon() {
	if w, ok := pick(m, m.workers); ok && w.Marks.Cause == "" {
		w.Marks.UserCordon = !w.Marks.UserCordon
		m.userCordons[w] = w.Marks.UserCordon
	}
}

func (m *model) failAnyPod() {
	if w, ok := pick(m, m.workers); ok && w.Phase == corev1.PodRunning && m.random.IntN(3) == 0 {
		w.Phase, w.Ready = corev1.PodFailed, false
		if record := m.records[w.SlurmName]; record != nil {
			endJobs(record)
		}
	}
}

// advance lets time pass, in which the scheduler and the kubelets take each pod one step further, or do not.
func (m *model) advance(always bool) {
	m.now = m.now.Add(time.Duration(1+m.random.IntN(5)) * time.Second)
	m.workers = slices.DeleteFunc(m.workers, func(w *worker) bool {
		if !always && m.random.IntN(2) == 0 {
			return false
		}
		switch {
		case w.Terminating:
			// Half of the preStop hooks work.
			if record := m.records[w.SlurmName]; record != nil && m.running(w.SlurmName) == w && !record.ForeignReason() && m.random.IntN(2) == 0 {
				delete(m.records, w.SlurmName)
			}
			return true
		case !w.Scheduled:
			m.schedule(w)
		case w.Phase == corev1.PodPending && !w.broken:
			m.start(w)
		}
		return false
	})
	for _, record := range m.records {
		if m.running(record.Name) == nil && (always || m.random.IntN(20) == 0) {
			record.State = record.State&^slurm.Idle | slurm.Down | slurm.NotResponding
		}
	}
}

func (m *model) schedule(w *worker) {
	for _, host := range slices.Sorted(maps.Keys(m.hosts)) {
		taken := slices.ContainsFunc(m.workers, func(other *worker) bool { return other.MayRunSlurmd() && other.Host == host })
		if !taken && (w.Host == host || (!w.DaemonSet && m.hosts[host].Cordon == "")) {
			w.Host, w.Scheduled = host, true
			return
		}
	}
}

func (m *model) start(w *worker) {
	require.Nil(m.t, m.running(w.SlurmName), "two pods answer to %s", w.SlurmName)
	w.Phase, w.Ready, w.ReadySince = corev1.PodRunning, true, m.now
	if record := m.records[w.SlurmName]; record != nil {
		record.State = record.State&^(slurm.Down|slurm.NotResponding) | slurm.Idle
		return
	}
	m.records[w.SlurmName] = &slurm.Node{Name: w.SlurmName, State: slurm.Idle, Features: []string{"cpu"}}
}

func (m *model) poll() {
	m.cached = &slurm.View{At: m.now, Err: errors.New("away")}
	if !m.away {
		m.cached = &slurm.View{At: m.now, Nodes: map[string]*slurm.Node{}}
		for name, record := range m.records {
			m.cached.Nodes[name] = new(*record)
		}
	}
}

func (m *model) decide(fresh bool) (Plan, map[*Pod]*worker) {
	snapshot := Snapshot{
		Now: m.now, Graces: Graces{Drained: 15 * time.Second, Unregistered: time.Minute},
		Set: m.set, Hosts: m.hosts, Slurm: m.cached, Fresh: fresh,
	}
	real := map[*Pod]*worker{}
	for _, w := range m.workers {
		w.Current = w.revision == m.revision
		if !m.cached.Known() || m.cached.Nodes[w.SlurmName] != nil || w.Phase != corev1.PodRunning {
			w.AbsentSince = time.Time{}
		} else if w.AbsentSince.IsZero() {
			w.AbsentSince = m.now
		}
		pod := new(w.Pod)
		snapshot.Pods, real[pod] = append(snapshot.Pods, pod), w
	}
	return Decide(snapshot), real
}

// pass is the reconciler: it decides on the cached view, and again on a fresh one if the plan
// asks. With mishaps, jobs arrive between its read and its writes, and it may crash after any write.
func (m *model) pass(mishaps bool) (wrote bool) {
	plan, real := m.decide(false)
	if plan.NeedsFresh {
		m.poll()
		plan, real = m.decide(true)
	}
	m.checkBudget(plan, real)
	steps := m.steps(plan, real)
	if mishaps && m.random.IntN(4) == 0 {
		steps = steps[:m.random.IntN(len(steps)+1)]
	}
	for _, step := range steps {
		if mishaps {
			m.startJob()
		}
		step()
	}
	for name := range m.adminDrains {
		require.NotNil(m.t, m.records[name], "the record of %s, which an administrator drained, is gone", name)
		require.True(m.t, m.records[name].Draining() && m.records[name].Reason == adminReason, "the administrator's drain of %s is gone", name)
	}
	for w, cordoned := range m.userCordons {
		require.Equal(m.t, cordoned, w.Marks.UserCordon, "the user's cordon of %s", w.Name)
	}
	return len(steps) > 0
}

func (m *model) steps(plan Plan, real map[*Pod]*worker) (steps []func()) {
	for _, slot := range plan.Create {
		steps = append(steps, func() { m.create(slot) })
	}
	for _, marking := range plan.Mark {
		steps = append(steps, func() { real[marking.Pod].Marks = marking.Marks })
	}
	for _, deletion := range plan.Delete {
		steps = append(steps, func() { m.delete(real[deletion.Pod]) })
	}
	onRecords := func(names []string, change func(*slurm.Node)) {
		for _, name := range names {
			steps = append(steps, func() {
				if !m.away && m.records[name] != nil {
					change(m.records[name])
				}
			})
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(plan.Orders.Drain)) {
		onRecords(plan.Orders.Drain[reason], func(record *slurm.Node) {
			if record.State |= slurm.Drain; reason != "" {
				record.Reason = reason
			}
		})
	}
	onRecords(slices.Concat(plan.Orders.Undrain, plan.Orders.Resume), func(record *slurm.Node) { record.State, record.Reason = record.State&^slurm.Drain, "" })
	onRecords(plan.Orders.Delete, func(record *slurm.Node) {
		require.Nil(m.t, m.running(record.Name), "the record of a running pod is deleted")
		delete(m.records, record.Name)
	})
	onRecords(slices.Sorted(maps.Keys(plan.Place)), func(record *slurm.Node) { record.Placement = plan.Place[record.Name] })
	return steps
}

func (m *model) create(slot Slot) {
	m.created++
	w := &worker{revision: m.revision, broken: m.broken, Pod: Pod{
		Name: "cpu-" + slot.ID, Ordinal: -1, DaemonSet: slot.Host != "", Host: slot.Host, SlurmName: slot.SlurmName,
		Shape: m.set.Shape, Phase: corev1.PodPending, Created: m.now, Marks: Marks{Protected: true},
	}}
	if w.DaemonSet {
		w.Name = "cpu-x" + strconv.Itoa(m.created)
	} else {
		w.Ordinal, _ = strconv.Atoi(slot.ID)
	}
	require.False(m.t, slices.ContainsFunc(m.workers, func(other *worker) bool { return other.Name == w.Name }), "%s is created twice", w.Name)
	m.workers = append(m.workers, w)
}

func (m *model) delete(w *worker) {
	if w.Phase == corev1.PodRunning {
		record := m.records[w.SlurmName]
		require.True(m.t, record.Draining() && len(record.Jobs) == 0, "pod %s is deleted while Slurm has %+v", w.Name, record)
	}
	w.Terminating = true
	if w.Phase == corev1.PodPending {
		w.Phase = corev1.PodFailed
	}
}

// checkBudget counts the workers that would be left if a plan takes a working one for an update.
func (m *model) checkBudget(plan Plan, real map[*Pod]*worker) {
	left, takesOne := 0, false
	for pod, w := range real {
		record := m.records[w.SlurmName]
		if !w.Ready || w.Terminating || w.DaemonSet != m.set.DaemonSet || record == nil {
			continue
		}
		chosen := slices.ContainsFunc(plan.Mark, func(marking Marking) bool { return marking.Pod == pod && marking.Marks.Cause == Update }) ||
			slices.ContainsFunc(plan.Delete, func(deletion Deletion) bool { return deletion.Pod == pod && deletion.Cause == Update })
		takesOne = takesOne || (chosen && w.Marks.Cause != Update && (record.Placement.Shape == "" || record.Placement.Shape == w.Shape))
		if plan.Causes[w.Name] != Update {
			left++
		}
	}
	if takesOne {
		require.GreaterOrEqual(m.t, left, plan.Desired-m.set.Budget(plan.Desired), "an update goes beyond maxUnavailable")
	}
}
