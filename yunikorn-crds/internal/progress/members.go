package progress

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/gang"
	"quintet.dev/yunikorn-crds/internal/yunikorn"
)

// members are the pods that have not ended, oldest first.
type members struct {
	// held are behind our gate, admitted are in the run, and strays got past the gate without joining it.
	held, admitted, strays []*corev1.Pod
}

func sortMembers(pods []corev1.Pod, id string) members {
	var m members
	for i := range pods {
		switch pod := &pods[i]; {
		case gang.HasEnded(pod) || gang.IsPlaceholder(pod):
		case gang.IsGated(pod):
			if pod.DeletionTimestamp == nil {
				m.held = append(m.held, pod)
			}
		case pod.Spec.SchedulerName == gang.SchedulerName && gang.CarriedID(pod) == id:
			m.admitted = append(m.admitted, pod)
		default:
			m.strays = append(m.strays, pod)
		}
	}
	for _, list := range [][]*corev1.Pod{m.held, m.admitted, m.strays} {
		slices.SortFunc(list, func(a, b *corev1.Pod) int {
			return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
		})
	}
	return m
}

// inspectMembers counts the pods that stay held, and returns what is wrong with any pod.
func (p *pass) inspectMembers() (problems []gang.Problem) {
	p.status.HeldPods = 0
	closed := gang.WhyClosed(p.App.Name, p.App) != ""
	if closed {
		p.status.HeldPods = int32(len(p.held))
	}
	settings := gang.SettingsOf(p.App)
	for _, pod := range p.held {
		if closed {
			break
		}
		if obstacle := settings.Obstacle(pod); obstacle != nil {
			p.status.HeldPods++
			problems = append(problems, *obstacle)
		}
	}
	for _, pod := range slices.Concat(p.strays, p.admitted) {
		if flaw := settings.Flaw(pod); flaw != nil {
			problems = append(problems, *flaw)
		}
	}
	return problems
}

func (p *pass) groupStatus(name string) v1alpha1.TaskGroupStatus {
	if index := slices.IndexFunc(p.status.TaskGroups, func(g v1alpha1.TaskGroupStatus) bool { return g.Name == name }); index >= 0 {
		return p.status.TaskGroups[index]
	}
	return v1alpha1.TaskGroupStatus{Name: name}
}

func (p *pass) placed() bool {
	state := p.status.AppStatus
	return p.status.Run.Fallback == "" && !p.withdrawn && (state == v1alpha1.StateRunning || state == v1alpha1.StateCompleting || state == v1alpha1.StateCompleted)
}

// countPlaceholders takes the scheduler's figures. They stay in status while it is away.
func (p *pass) countPlaceholders(run yunikorn.Run, wasPlaced bool) {
	groups := map[string]v1alpha1.TaskGroupStatus{}
	for _, group := range p.status.TaskGroups {
		groups[group.Name] = v1alpha1.TaskGroupStatus{Name: group.Name, Unused: group.Unused}
	}
	for name, counts := range run.Groups {
		group := v1alpha1.TaskGroupStatus{Name: name, Reserved: counts.Reserved, Running: counts.Members, Unused: groups[name].Unused}
		// A restarted scheduler has lost its counts, or asks for placeholders anew although the members run. So this figure only falls.
		unused := max(counts.Placeholders-max(counts.Replaced, counts.Members), 0)
		if counts.Placeholders > 0 && p.placed() && (!wasPlaced || unused < group.Unused) {
			group.Unused = unused
		}
		groups[name] = group
	}
	p.status.TaskGroups = slices.Collect(maps.Values(groups))
}

// countGroups lists the definition's groups. Pods that carry only the id are not watched, so for those the scheduler's count stands.
func (p *pass) countGroups() {
	running := map[string]int32{}
	for _, pod := range p.admitted {
		if pod.Status.Phase == corev1.PodRunning {
			running[pod.Annotations[gang.GroupAnnotation]]++
		}
	}
	var groups []v1alpha1.TaskGroupStatus
	for _, defined := range cmp.Or(p.status.Definition, &v1alpha1.Definition{}).TaskGroups {
		group := p.groupStatus(defined.Name)
		group.Wanted = defined.MinMember
		if len(p.Pods) > 0 || p.ended() {
			group.Running = running[defined.Name]
		}
		if p.ended() {
			group.Reserved = 0
		}
		if !p.placed() {
			group.Unused = 0
		}
		groups = append(groups, group)
	}
	p.status.TaskGroups = groups
}

func (p *pass) totals() (total v1alpha1.TaskGroupStatus) {
	for _, group := range p.status.TaskGroups {
		total.Wanted += group.Wanted
		total.Reserved += group.Reserved
		total.Running += group.Running
		total.Unused += group.Unused
	}
	return total
}
