package plan

import (
	"encoding/json"
	"maps"
	"slices"

	"quintet.dev/nodetask-operator/api/v1beta1"
)

// Mark is how far a task has irrevocably got with a machine. These words are stored.
type Mark string

// The marks.
const (
	// Held: the task may change the machine, and no other may.
	Held Mark = "held"
	// Reset: it is held, and has had its one reset.
	Reset Mark = "reset"
	// Done: its Node was seen, and the task will not touch it again.
	Done Mark = "done"
)

// Holds reports whether the mark locks other tasks out.
func (m Mark) Holds() bool { return m == Held || m == Reset }

// Progress has the marks by address.
type Progress map[string]Mark

// ReadProgress reads a task's marks. The status vouches for machines that are done, in case the annotation was lost.
func ReadProgress(task *v1beta1.NodeTask) (Progress, error) {
	var stored map[Mark][]string
	if text, ok := task.Annotations[v1beta1.AnnotationProgress]; ok {
		if err := json.Unmarshal([]byte(text), &stored); err != nil {
			return nil, invalid("The annotation %s is damaged, so restore or remove it: %v", v1beta1.AnnotationProgress, err)
		}
	}
	progress := Progress{}
	for _, mark := range []Mark{Held, Reset, Done} {
		for _, address := range stored[mark] {
			progress[address] = mark
		}
	}
	for _, machine := range task.Status.Machines {
		if machine.Step == v1beta1.StepDone {
			progress[machine.Address] = Done
		}
	}
	// SuperEdge's status lists only the machines that are outstanding.
	if len(task.Status.Machines) == 0 && len(task.Status.NodeStatus) > 0 {
		for name, address := range task.Spec.NodeNamesOverride {
			if _, outstanding := task.Status.NodeStatus[name]; !outstanding {
				progress[string(address)] = Done
			}
		}
	}
	return progress, nil
}

// String is the value of AnnotationProgress.
func (p Progress) String() string {
	stored := map[Mark][]string{}
	for _, address := range slices.Sorted(maps.Keys(p)) {
		stored[p[address]] = append(stored[p[address]], address)
	}
	text, _ := json.Marshal(stored) // Lists of strings always encode.
	return string(text)
}

// IsCompleted reports whether a task has been ready, under this operator or the one before.
func IsCompleted(task *v1beta1.NodeTask) bool {
	return task.Annotations[v1beta1.AnnotationCompleted] == "true" || task.Status.NodeTaskStatus == v1beta1.PhaseReady
}

// Locks maps each address and Node name that other tasks hold to the holder.
func Locks(tasks []v1beta1.NodeTask, except string) map[string]string {
	locks := map[string]string{}
	for i := range tasks {
		task := &tasks[i]
		if task.Name == except || IsCompleted(task) {
			continue
		}
		progress, err := ReadProgress(task)
		for name, address := range StoredNames(task) {
			if err != nil || progress[string(address)].Holds() {
				locks[name], locks[string(address)] = task.Name, task.Name
			}
		}
	}
	return locks
}
