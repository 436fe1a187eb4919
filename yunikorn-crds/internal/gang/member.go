package gang

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quintet.dev/shared/conditions"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
)

// Problem is what is wrong with one pod. Its message names the pod.
type Problem struct{ Reason, Message string }

func problem(pod *corev1.Pod, reason, format string, args ...any) *Problem {
	// At admission a controller's pod has no name yet.
	return &Problem{reason, "pod " + cmp.Or(pod.Name, pod.GenerateName+"*") + " " + fmt.Sprintf(format, args...)}
}

// Settings are what the members of one run are given.
type Settings struct {
	definition            *v1alpha1.Definition
	id, run, hash, groups string
}

// SettingsOf returns the settings in an Application's status. Without a definition they serve only to find a Flaw.
func SettingsOf(app *v1alpha1.Application) Settings {
	definition := cmp.Or(app.Status.Definition, &v1alpha1.Definition{})
	return Settings{definition, ID(app.Namespace, app.Name), RunToken(app), Hash(definition), groupsJSON(definition)}
}

// RunToken names the run that a pod would join now.
func RunToken(app *v1alpha1.Application) string {
	number := app.Status.Run.Number
	if app.Status.Run.EndedAt != nil {
		number++
	}
	return fmt.Sprintf("%s/%d", app.UID, number)
}

// HasFailed reports whether a run in this state takes no more pods.
func HasFailed(state v1alpha1.State) bool {
	return state == v1alpha1.StateFailing || state == v1alpha1.StateFailed || state == v1alpha1.StateRejected
}

// WhyClosed says why no pod can join the named Application, or is empty. The Application is nil if there is none.
func WhyClosed(name string, app *v1alpha1.Application) string {
	switch {
	case name == "":
		return fmt.Sprintf("the label %s is empty; set it to an Application's name", v1alpha1.ApplicationLabel)
	case app == nil || app.DeletionTimestamp != nil:
		return fmt.Sprintf("there is no Application %s in this namespace; create it, or delete the pod", name)
	case conditions.IsPaused(app):
		return fmt.Sprintf("Application %s is paused by the annotation %s", name, conditions.PausedAnnotation)
	case HasFailed(app.Status.AppStatus):
		return WhyFailed(app)
	case slices.ContainsFunc(app.Status.Conditions, func(c metav1.Condition) bool { return c.Reason == v1alpha1.ReasonRunEnding }):
		return fmt.Sprintf("YuniKorn has not yet ended the earlier run of Application %s", name)
	case app.Status.Definition == nil:
		return fmt.Sprintf("Application %s has no valid spec; its status names the field", name)
	}
	return ""
}

// WhyFailed is what the pods of a failed Application are told.
func WhyFailed(app *v1alpha1.Application) string {
	return fmt.Sprintf("run %d of Application %s failed; to start another, edit its spec or change its annotation %s",
		app.Status.Run.Number, app.Name, v1alpha1.RetryAnnotation)
}

// group finds a pod's group. It returns an empty one if the definition has none.
func (s Settings) group(pod *corev1.Pod) (v1alpha1.TaskGroup, *Problem) {
	groups := s.definition.TaskGroups
	if len(groups) == 0 {
		if name := pod.Labels[v1alpha1.TaskGroupLabel]; name != "" {
			return v1alpha1.TaskGroup{}, problem(pod, v1alpha1.ReasonUnknownTaskGroup, "names task group %q, but the Application has none", name)
		}
		return v1alpha1.TaskGroup{}, nil
	}
	name := cmp.Or(pod.Labels[v1alpha1.TaskGroupLabel], pod.Annotations[GroupAnnotation])
	var names []string
	for _, group := range groups {
		if group.Name == name || (name == "" && len(groups) == 1) {
			return group, nil
		}
		names = append(names, group.Name)
	}
	named := fmt.Sprintf("task group %.64q, which does not exist", name)
	if name == "" {
		named = "no task group"
	}
	return v1alpha1.TaskGroup{}, problem(pod, v1alpha1.ReasonUnknownTaskGroup,
		"names %s; set its label %s to one of: %s", named, v1alpha1.TaskGroupLabel, conditions.Names(names, 16))
}

// Obstacle says why a pod cannot be given the settings, or is nil.
func (s Settings) Obstacle(pod *corev1.Pod) *Problem {
	if pod.Spec.SchedulerName != SchedulerName {
		return s.Flaw(pod)
	}
	group, unknown := s.group(pod)
	if unknown != nil {
		return unknown
	}
	for _, key := range slices.Sorted(maps.Keys(group.NodeSelector)) {
		if own, set := pod.Spec.NodeSelector[key]; set && own != group.NodeSelector[key] {
			return problem(pod, v1alpha1.ReasonNodeSelectorConflict,
				"selects nodes with %s=%s, but task group %s has %s=%s; change one of them", key, own, group.Name, key, group.NodeSelector[key])
		}
	}
	return nil
}

// Flaw says what is wrong with a pod that is past the gate, or is nil.
func (s Settings) Flaw(pod *corev1.Pod) *Problem {
	hash := pod.Annotations[v1alpha1.DefinitionAnnotation]
	switch {
	case pod.Spec.SchedulerName != SchedulerName:
		return problem(pod, v1alpha1.ReasonMissedAdmission, "missed the webhook and belongs to scheduler %s; recreate it", pod.Spec.SchedulerName)
	case CarriedID(pod) != s.id:
		return problem(pod, v1alpha1.ReasonMissedAdmission, "reached the scheduler without this Application's id; recreate it")
	case hash == "" && s.groups != "" && pod.Annotations[GroupsAnnotation] == "":
		return problem(pod, v1alpha1.ReasonMissedAdmission, "reached the scheduler without the gang's settings; recreate it")
	case hash != "" && hash != s.hash:
		return problem(pod, v1alpha1.ReasonOtherDefinition, "was given another version of the spec than the run; recreate it")
	}
	index := slices.IndexFunc(s.definition.TaskGroups, func(g v1alpha1.TaskGroup) bool { return g.Name == pod.Annotations[GroupAnnotation] })
	if index < 0 {
		return nil
	}
	group, requested := s.definition.TaskGroups[index], requests(pod)
	var gaps []string
	for _, name := range slices.Sorted(maps.Keys(requested)) {
		if wants, has := requested[name], group.MinResource[name]; wants.Cmp(has) > 0 {
			gaps = append(gaps, fmt.Sprintf("%s %s where minResource has %s", name, wants.String(), has.String()))
		}
	}
	if len(gaps) == 0 {
		return nil
	}
	return problem(pod, v1alpha1.ReasonMemberTooLarge, "requests %s, so it cannot take a reservation of task group %s", strings.Join(gaps, " and "), group.Name)
}

// Hold puts a new pod behind the gate.
func Hold(pod *corev1.Pod) {
	if !IsGated(pod) {
		pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: v1alpha1.SchedulingGate})
	}
}

// Admit gives the settings to a pod that has no Obstacle, and lifts our gate.
// It makes only changes that Kubernetes allows on a gated pod.
func (s Settings) Admit(pod *corev1.Pod) {
	group, _ := s.group(pod)
	meta := &pod.ObjectMeta
	for key, value := range map[string]string{IDKey: s.id, QueueKey: s.definition.Queue} {
		if value == "" {
			continue
		}
		metav1.SetMetaDataLabel(meta, key, value)
		if _, set := pod.Annotations[key]; set {
			pod.Annotations[key] = value
		}
	}
	// The label outranks any other id, and a controller may select by one, so only a generated one is replaced.
	if IsGeneratedID(pod.Labels[oldIDLabel]) {
		pod.Labels[oldIDLabel] = s.id
	}
	metav1.SetMetaDataAnnotation(meta, v1alpha1.DefinitionAnnotation, s.hash)
	metav1.SetMetaDataAnnotation(meta, v1alpha1.RunAnnotation, s.run)
	delete(pod.Annotations, v1alpha1.HeldAnnotation)
	if group.Name != "" {
		pod.Annotations[GroupAnnotation], pod.Annotations[GroupsAnnotation], pod.Annotations[PolicyAnnotation] = group.Name, s.groups, s.definition.Policy
	}
	if pod.Spec.NodeSelector == nil && len(group.NodeSelector) > 0 {
		pod.Spec.NodeSelector = map[string]string{}
	}
	maps.Copy(pod.Spec.NodeSelector, group.NodeSelector)
	for _, toleration := range group.Tolerations {
		if !slices.ContainsFunc(pod.Spec.Tolerations, func(own corev1.Toleration) bool { return equality.Semantic.DeepEqual(own, toleration) }) {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
		}
	}
	pod.Spec.SchedulingGates = slices.DeleteFunc(pod.Spec.SchedulingGates, isOurGate)
}

// IsGeneratedID reports whether YuniKorn's own webhook made up an id: one for the namespace, or one for each pod.
func IsGeneratedID(id string) bool {
	return (strings.HasPrefix(id, "yunikorn-") && strings.HasSuffix(id, "-autogen")) || strings.HasSuffix(id, "-uniqueautogen")
}
