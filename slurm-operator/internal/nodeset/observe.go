package nodeset

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/member"
	"quintet.dev/slurm-operator/internal/nodeset/plan"
	"quintet.dev/slurm-operator/internal/slurm"
	"quintet.dev/slurm-operator/internal/store"
	"quintet.dev/slurm-operator/internal/workload"
)

// readPods sets the pass's pods, unless it is better to wait for the cache to show our last writes.
func (p *pass) readPods(ctx context.Context) (ok bool, err error) {
	var cached corev1.PodList
	if err := p.Store.Client.List(ctx, &cached, client.InNamespace(p.set.Namespace), client.MatchingFields{daemonIndex: workload.Slurmd.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return false, err
	}
	switch caughtUp := p.memory.caughtUp(cached.Items); {
	case caughtUp && !p.memory.uncertain:
		p.sortOut(cached.Items)
		return true, nil
	case !caughtUp && time.Since(p.memory.wroteAt) < cachePatience:
		return false, nil
	}
	live, err := p.livePods(ctx)
	if err != nil {
		return false, err
	}
	p.memory.confirm(cached.Items, live)
	p.sortOut(live)
	return true, nil
}

// livePods reads the namespace's workers in pages, so that whole pods never pile up in memory.
func (p *pass) livePods(ctx context.Context) (pods []corev1.Pod, err error) {
	for next := ""; ; {
		var page corev1.PodList
		if err := p.Store.Live.List(ctx, &page, client.InNamespace(p.set.Namespace),
			client.MatchingLabels{workload.LabelName: workload.Slurmd.Name}, client.Limit(500), client.Continue(next)); err != nil {
			return nil, err
		}
		for i := range page.Items {
			_, _ = TrimPod(&page.Items[i]) // It cannot fail on a pod.
		}
		if pods, next = append(pods, page.Items...), page.Continue; next == "" {
			return pods, nil
		}
	}
}

// sortOut divides the namespace's workers into the set's, those that it may adopt, and its cluster's others.
func (p *pass) sortOut(workers []corev1.Pod) {
	p.pods, p.orphans, p.others = nil, nil, nil
	like := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: workload.Slurmd.Selector(p.set.Name)}}
	for i := range workers {
		pod := &workers[i]
		switch owner := metav1.GetControllerOfNoCopy(pod); {
		case owner != nil && owner.UID == p.set.UID:
			p.pods = append(p.pods, pod)
		case store.Belongs(pod, p.set, like) && p.set.DeletionTimestamp == nil:
			p.pods, p.orphans = append(p.pods, pod), append(p.orphans, pod)
		case pod.Labels[v1beta1.LabelCluster] == p.set.Spec.ControllerRef.Name:
			p.others = append(p.others, pod)
		}
	}
	slices.SortFunc(p.pods, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
}

// decide makes the pass's snapshot and plan from what it has read.
func (p *pass) decide(view *slurm.View, fresh bool) {
	now := time.Now()
	p.memory.expire(now)
	p.snapshot = plan.Snapshot{
		Now: now, Graces: p.Graces, Set: p.describeSet(), Hosts: p.hosts, Slurm: view, Fresh: fresh,
		Taken: map[string]string{}, Undeletable: map[string]bool{},
	}
	absentSince := map[types.UID]time.Time{}
	p.objects = make(map[*plan.Pod]*corev1.Pod, len(p.pods))
	for _, object := range p.pods {
		pod := p.describePod(object, view)
		if view.Known() && pod.Phase != corev1.PodPending && pod.MayRunSlurmd() && view.Nodes[pod.SlurmName] == nil {
			pod.AbsentSince = cmp.Or(p.memory.absentSince[pod.UID], now)
			absentSince[pod.UID] = pod.AbsentSince
		}
		p.snapshot.Pods, p.objects[pod] = append(p.snapshot.Pods, pod), object
	}
	p.memory.absentSince = absentSince
	for _, other := range p.others {
		if other.Spec.NodeName != "" && other.Status.Phase != corev1.PodFailed && other.Status.Phase != corev1.PodSucceeded {
			p.snapshot.Taken[slurmName(other, view)] = other.Name
		}
	}
	for name := range p.memory.undeletable {
		p.snapshot.Undeletable[name] = true
	}
	p.autoscale()
	p.plan = plan.Decide(p.snapshot)
}

func (p *pass) describeSet() plan.Set {
	spec := p.set.Spec
	set := plan.Set{
		Namespace: p.set.Namespace, Name: p.set.Name, Feature: member.SlurmName(p.set),
		DaemonSet: isDaemonSet(p.set), Replicas: int(ptr.Deref(spec.Replicas, 1)),
		HostnamePrefix: member.HostnamePrefix(p.set), Padding: int(spec.OrdinalPadding), HostNetwork: spec.Template.PodSpecWrapper.HostNetwork,
		Topology:       spec.Template.Metadata.Annotations[v1beta1.AnnotationTopology],
		Rolling:        spec.UpdateStrategy.Type != v1beta1.OnDeleteNodeSetStrategyType,
		MaxUnavailable: ptr.Deref(spec.UpdateStrategy.RollingUpdate.MaxUnavailable, intstr.FromString("25%")),
		MinReady:       time.Duration(spec.MinReadySeconds) * time.Second,
		Protect:        isProtected(p.set),
		DrainDeadline:  time.Duration(ptr.Deref(spec.DrainDeadlineSeconds, 0)) * time.Second,
		Hold:           p.template == nil, Deleting: p.set.DeletionTimestamp != nil, Force: isForced(p.set),
	}
	if p.template != nil {
		set.Shape = p.template.Annotations[shapeHash]
	}
	return set
}

func isProtected(set *v1beta1.NodeSet) bool {
	return ptr.Deref(set.Spec.WorkloadDisruptionProtection, true)
}

func isForced(obj client.Object) bool {
	return obj.GetAnnotations()[v1beta1.AnnotationForceDelete] == "true"
}

func (p *pass) describePod(object *corev1.Pod, view *slurm.View) *plan.Pod {
	inputs := object.Annotations[inputsHash]
	pod := &plan.Pod{
		Name: object.Name, UID: object.UID, Ordinal: -1,
		DaemonSet: isDaemonPod(object),
		Host:      hostOf(object), Scheduled: object.Spec.NodeName != "", SlurmName: slurmName(object, view),
		Current: object.Labels[appsv1.ControllerRevisionHashLabelKey] == p.set.Status.NodeSetHash &&
			(p.template == nil || inputs == "" || inputs == p.template.Annotations[inputsHash]),
		Shape: object.Annotations[shapeHash], Inherited: inputs == "" && p.template != nil,
		Phase: cmp.Or(object.Status.Phase, corev1.PodPending), Created: object.CreationTimestamp.Time,
		Terminating: object.DeletionTimestamp != nil, Force: isForced(object), Marks: readMarks(object),
	}
	if ordinal, err := strconv.Atoi(strings.TrimPrefix(object.Name, p.set.Name+"-")); err == nil && !pod.DaemonSet {
		pod.Ordinal = ordinal
	}
	if text := object.Annotations[v1beta1.AnnotationPodDeletionCost]; text != "" {
		if cost, err := strconv.ParseInt(text, 10, 32); err == nil {
			pod.Cost = int32(cost)
		}
	}
	if pod.Terminating {
		pod.TerminatingSince = object.DeletionTimestamp.Add(-time.Duration(ptr.Deref(object.DeletionGracePeriodSeconds, 0)) * time.Second)
	}
	if !pod.Ended() {
		pod.ReadySince, pod.Ready = readySince(object)
	}
	if id := p.slotID(object); pod.Ended() && pod.Current && p.memory.failures.IsInBackOffSinceUpdate(id, time.Now()) {
		pod.KeepUntil = time.Now().Add(max(time.Second, p.memory.failures.Get(id)/8))
	}
	return pod
}

func readySince(pod *corev1.Pod) (since time.Time, ready bool) {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			return condition.LastTransitionTime.Time, true
		}
	}
	return since, false
}

func isDaemonPod(pod *corev1.Pod) bool {
	return pod.Labels[v1beta1.LabelScalingMode] == string(v1beta1.ScalingModeDaemonSet)
}

// slotID is plan.Slot's ID for a pod that exists.
func (p *pass) slotID(pod *corev1.Pod) string {
	if isDaemonPod(pod) {
		return pod.Spec.Hostname
	}
	return strings.TrimPrefix(pod.Name, p.set.Name+"-")
}

func slurmName(pod *corev1.Pod, view *slurm.View) string {
	if !pod.Spec.HostNetwork {
		return cmp.Or(pod.Spec.Hostname, pod.Name)
	}
	// Other operators leave the name to slurmd, which takes the machine's. Its record's comment tells which that is.
	if pod.Annotations[shapeHash] != "" || view.Nodes[hostOf(pod)] != nil {
		return hostOf(pod)
	}
	short, _, _ := strings.Cut(hostOf(pod), ".")
	return cmp.Or(view.ByPod[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}], short)
}
