package nodeset

import (
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/util/flowcontrol"

	"quintet.dev/slurm-operator/api/v1beta1"
)

const (
	// cachePatience is how long a pass waits for the cache to show our writes before it asks the API server.
	cachePatience = 3 * time.Second
	// refusalMemory is how long something that Slurm refused is not asked for again.
	refusalMemory = 10 * time.Minute
)

// memory is what a NodeSet's passes hand on to each other. Losing it costs only time.
type memory struct {
	uid types.UID

	// mu guards the next three during a batch of writes.
	mu sync.Mutex
	// unseen holds the pods that we wrote and the cache has not shown yet.
	unseen  map[types.UID]write
	wroteAt time.Time
	// uncertain says that a creation failed, and may have happened all the same.
	uncertain bool

	// vetted digests the template that the API server was last asked about.
	vetted string
	vetErr error

	// sizing is the autoscaler's last decision, which the cached status may not show yet.
	sizing     *v1beta1.NodeSetAutoscalingStatus
	shortSince time.Time

	absentSince map[types.UID]time.Time
	// failures spaces out the pods of a slot whose pods keep ending, and repeats the same orders to Slurm.
	failures, repeats *flowcontrol.Backoff
	toldSlurmAt       time.Time

	undeletable       map[string]time.Time
	refusedTopologies map[string]refusal
}

type write struct {
	resourceVersion string
	deleted         bool
}

type refusal struct {
	at  time.Time
	err error
}

func newMemory(uid types.UID) *memory {
	return &memory{
		uid: uid, unseen: map[types.UID]write{}, undeletable: map[string]time.Time{}, refusedTopologies: map[string]refusal{},
		failures: flowcontrol.NewBackOff(time.Second, 15*time.Minute), repeats: flowcontrol.NewBackOff(250*time.Millisecond, 15*time.Second),
	}
}

func (m *memory) wrote(pod *corev1.Pod, deleted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unseen[pod.UID], m.wroteAt = write{pod.ResourceVersion, deleted}, time.Now()
}

func (m *memory) mayHaveCreated() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.uncertain = true
}

// caughtUp forgets the writes that the cached pods show, and reports whether that was all of them.
func (m *memory) caughtUp(cached []corev1.Pod) bool {
	if len(m.unseen) == 0 {
		return true
	}
	pods := byUID(cached)
	maps.DeleteFunc(m.unseen, func(uid types.UID, written write) bool {
		pod := pods[uid]
		if pod == nil || written.deleted {
			return written.deleted && (pod == nil || pod.DeletionTimestamp != nil)
		}
		order, err := resourceversion.CompareResourceVersion(pod.ResourceVersion, written.resourceVersion)
		return err != nil || order >= 0
	})
	return len(m.unseen) == 0
}

// confirm brings unseen in line with the API server: the cache must come to show each of its pods, and none that is gone.
func (m *memory) confirm(cached, live []corev1.Pod) {
	inCache, exists := byUID(cached), byUID(live)
	for uid := range m.unseen {
		if exists[uid] == nil {
			m.unseen[uid] = write{deleted: true}
		}
	}
	for uid, pod := range exists {
		if m.uncertain && inCache[uid] == nil {
			m.unseen[uid] = write{resourceVersion: pod.ResourceVersion}
		}
	}
	m.uncertain = false
}

func byUID(pods []corev1.Pod) map[types.UID]*corev1.Pod {
	index := make(map[types.UID]*corev1.Pod, len(pods))
	for i := range pods {
		index[pods[i].UID] = &pods[i]
	}
	return index
}

func (m *memory) expire(now time.Time) {
	m.failures.GC()
	m.repeats.GC()
	maps.DeleteFunc(m.undeletable, func(_ string, at time.Time) bool { return now.Sub(at) > refusalMemory })
	maps.DeleteFunc(m.refusedTopologies, func(_ string, refused refusal) bool { return now.Sub(refused.at) > refusalMemory })
}
