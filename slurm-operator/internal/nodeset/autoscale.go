package nodeset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/autoscale"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/nodeset/plan"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/slurmconf"
	"quintet.dev/slurm-operator/internal/workload"
)

// unlimited stands for the size of a worker that has no limits and has never run. Jobs then
// bring up as few workers as could do, and the first of those tells the real size.
const unlimited = 1 << 40

// stuckAfter is how long past its grace period a terminating pod is still expected to end.
const stuckAfter = time.Minute

// rival is an autoscaled NodeSet that may grow for the same jobs.
type rival struct {
	set  *v1beta1.NodeSet
	pods []*corev1.Pod
}

func (p *pass) readRivals(ctx context.Context) error {
	if p.set.Spec.Autoscaling == nil || p.set.DeletionTimestamp != nil {
		p.memory.sizing, p.set.Status.Autoscaling = nil, nil
		return nil
	}
	p.set.Status.Autoscaling = cmp.Or(p.memory.sizing, p.set.Status.Autoscaling, &v1beta1.NodeSetAutoscalingStatus{}).DeepCopy()
	p.set.Status.Autoscaling.Frozen = p.template == nil
	p.rivals = []rival{{set: p.set}}
	if p.controller == nil {
		return nil
	}
	siblings, err := member.NodeSets(ctx, p.Store.Client, p.controller)
	own := 0
	for i := range siblings {
		sibling := &siblings[i]
		if sibling.UID == p.set.UID {
			own = len(p.rivals) - 1
		} else if sibling.Spec.Autoscaling != nil && sibling.DeletionTimestamp == nil && err == nil {
			var pods corev1.PodList
			err = p.Store.Client.List(ctx, &pods, client.InNamespace(sibling.Namespace), client.MatchingFields{daemonIndex: workload.Slurmd.Name},
				client.MatchingLabels(workload.Slurmd.Selector(sibling.Name)), client.UnsafeDisableDeepCopy)
			p.rivals = append(p.rivals, rival{sibling, slices.Collect(maps.Values(byUID(pods.Items)))})
		}
	}
	// Every pass must see them in the same order, oldest first.
	p.rivals = slices.Insert(p.rivals[1:], own, p.rivals[0])
	return err
}

// autoscale replaces the snapshot's number of replicas, and tells the plan which pods are idle.
func (p *pass) autoscale() {
	if len(p.rivals) == 0 {
		return
	}
	view := p.snapshot.Slurm
	pools, own := make([]autoscale.Pool, len(p.rivals)), 0
	for i, rival := range p.rivals {
		if rival.set == p.set {
			own, rival.pods = i, p.pods
		}
		pools[i] = rival.pool(view)
	}
	if pools[own].Size <= len(pools[own].Workers) {
		p.memory.shortSince = time.Time{}
	} else if p.memory.shortSince.IsZero() {
		p.memory.shortSince = p.snapshot.Now
	}
	pools[own].ShortSince = p.memory.shortSince
	p.sizing = autoscale.Size(p.snapshot.Now, pools, view)[own]
	p.snapshot.Set.Replicas = p.sizing.Size
	idle := make(map[string]bool, len(p.sizing.Idle))
	for _, name := range p.sizing.Idle {
		idle[name] = true
	}
	for _, pod := range p.snapshot.Pods {
		pod.Spare = idle[pod.SlurmName] || pod.Marks.Cause == plan.ScaleIn
	}
	if !p.memory.shortSince.IsZero() {
		p.recheckIn(stuckAfter)
	}
	if !p.sizing.Recheck.IsZero() {
		p.recheckIn(max(soon, time.Until(p.sizing.Recheck)))
	}
}

func (r rival) pool(view *slurm.View) autoscale.Pool {
	spec, status := r.set.Spec.Autoscaling, ptr.Deref(r.set.Status.Autoscaling, v1beta1.NodeSetAutoscalingStatus{})
	worker, err := member.WorkerOf(r.set)
	pool := autoscale.Pool{
		Min: int(spec.MinReplicas), Max: int(spec.MaxReplicas), IdleTimeout: ptr.Deref(spec.IdleTimeout, metav1.Duration{Duration: 5 * time.Minute}).Duration,
		Frozen: err != nil || conditions.IsPaused(r.set) || status.Frozen,
		Offer:  autoscale.Offer{Features: worker.Features},
	}
	for _, pod := range r.pods {
		marks, name := readMarks(pod), slurmName(pod, view)
		if pod.DeletionTimestamp != nil && marks.Cause != plan.ScaleIn && time.Since(pod.DeletionTimestamp.Time) > stuckAfter {
			pool.Stuck++
		}
		if pod.DeletionTimestamp != nil || marks.Cause == plan.ScaleIn || isDaemonPod(pod) {
			pool.Leaving = append(pool.Leaving, name)
			continue
		}
		since, _ := readySince(pod)
		pool.Workers = append(pool.Workers, autoscale.Worker{
			Name: name, Since: cmp.Or(since, pod.CreationTimestamp.Time), Cordoned: marks.UserCordon || marks.Cause == plan.NodeCordon,
			Started: pod.Status.Phase == corev1.PodRunning,
		})
		if record := view.Nodes[name]; record != nil {
			pool.Offer.Partitions = record.Partitions
		}
	}
	// Pods beyond the last decision were made by a pass that could not record it, or before autoscaling was turned on.
	pool.Size = max(int(status.Replicas), len(pool.Workers))
	learnSize(&status, r.set.Status.NodeSetHash, r.pods, view)
	pool.Offer.Resources = autoscale.Resources{
		CPUs: cmp.Or(status.WorkerCPUs, worker.CPUs, unlimited), MemoryMiB: cmp.Or(status.WorkerMemoryMiB, worker.MemoryMiB, unlimited), GRES: slurm.ParseGRES(worker.GRES),
	}
	pool.Offer.Partitions = slices.Clone(pool.Offer.Partitions)
	for partition, nodes := range view.Partitions {
		if slices.Contains(nodes, slurmconf.FutureNode(member.SlurmName(r.set))) {
			pool.Offer.Partitions = append(pool.Offer.Partitions, partition)
		}
	}
	return pool
}

// learnSize keeps the smallest worker of a revision, since the next may land on a machine like its.
func learnSize(status *v1beta1.NodeSetAutoscalingStatus, revision string, pods []*corev1.Pod, view *slurm.View) {
	if status.WorkerRevision != revision {
		status.WorkerCPUs, status.WorkerMemoryMiB, status.WorkerRevision = 0, 0, ""
	}
	var cpus, memory []int64
	for _, pod := range pods {
		_, ready := readySince(pod)
		if record := view.Nodes[slurmName(pod, view)]; ready && record != nil && record.CPUs > 0 && pod.Labels[appsv1.ControllerRevisionHashLabelKey] == revision {
			cpus, memory = append(cpus, record.CPUs), append(memory, record.MemoryMiB)
		}
	}
	if len(cpus) > 0 {
		status.WorkerCPUs, status.WorkerMemoryMiB, status.WorkerRevision = slices.Min(cpus), slices.Min(memory), revision
	}
}

// reportSizing records the decision, and announces a change.
func (p *pass) reportSizing() {
	if len(p.rivals) == 0 {
		return
	}
	status, size := p.set.Status.Autoscaling, int32(p.sizing.Size)
	learnSize(status, p.set.Status.NodeSetHash, p.pods, p.snapshot.Slurm)
	// A scale-in that rests on an old view has not happened yet.
	if size != status.Replicas && (len(p.sizing.Idle) == 0 || p.snapshot.Fresh) {
		cause := "to match the workers that exist, within minReplicas and maxReplicas"
		if len(p.sizing.For) > 0 {
			cause = "for " + jobList(p.sizing.For)
		} else if len(p.sizing.Idle) > 0 {
			cause = "since these were idle for the timeout: " + conditions.Names(p.sizing.Idle, 5)
		}
		status.Replicas, status.Message = size, fmt.Sprintf("Scaled from %d to %d %s", status.Replicas, size, cause)
		p.Runtime.Event(p.set, corev1.EventTypeNormal, "Autoscaled", status.Message)
	}
	p.memory.sizing = status.DeepCopy()
}

func (p *pass) sizingNotes() (notes []string) {
	if len(p.sizing.Failing) > 0 {
		notes = append(notes, "it stops growing, because Slurm took these out of service as they started: "+conditions.Names(p.sizing.Failing, 3))
	} else if len(p.sizing.Capped) > 0 {
		notes = append(notes, "maxReplicas holds up "+jobList(p.sizing.Capped))
	}
	if len(p.sizing.Unfit) > 0 {
		notes = append(notes, "no number of these workers could run "+jobList(p.sizing.Unfit))
	}
	return notes
}

func jobList(ids []uint32) string {
	var names []string
	for _, id := range ids {
		names = append(names, strconv.FormatUint(uint64(id), 10))
	}
	if len(names) == 1 {
		return "job " + names[0]
	}
	return "jobs " + conditions.Names(names, 5)
}
