package gang

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"quintet.dev/yunikorn-crds/api/v1alpha1"
)

// Running pods carry these ids, so they may never change.
func TestIDsAreStable(t *testing.T) {
	assert.Equal(t, "default-example", ID("default", "example"))
	assert.Equal(t, "a-b-c", ID("a", "b-c"))
	assert.Equal(t, "a-b-c--4e84717d75bd", ID("a-b", "c"))
}

func TestIDsAreValidAndUnique(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(joints ...string) string {
		text := "a"
		for range random.IntN(4) {
			text += joints[random.IntN(len(joints))] + []string{"a", "autogen", "uniqueautogen", strings.Repeat("b", 17+random.IntN(3))}[random.IntN(4)]
		}
		return text
	}
	names := [][2]string{{"a-b", "c"}, {"a", strings.TrimPrefix(ID("a-b", "c"), "a-")}, {"a", strings.Repeat("n", 253)}}
	for range 3000 {
		names = append(names, [2]string{word("", "-"), word("", "-", ".")})
	}
	owners := map[string][2]string{}
	for _, name := range names {
		id := ID(name[0], name[1])
		require.Empty(t, validation.IsValidLabelValue(id), id)
		require.True(t, namesPlaceholders(id, "worker") && !IsGeneratedID(id), id)
		if owner, taken := owners[id]; taken {
			require.Equal(t, owner, name)
		}
		owners[id] = name
	}
}

func compile(t *testing.T, text string) Compiled {
	var spec v1alpha1.ApplicationSpec
	require.NoError(t, yaml.Unmarshal([]byte(text), &spec))
	return Compile(spec)
}

const oneGroup = "taskGroups: [{name: w, minMember: 1, minResource: {cpu: 1}}]\n"

func TestFaultsNameTheirField(t *testing.T) {
	group := func(fields string) string { return "taskGroups: [{" + fields + "}]" }
	sized := func(resources string) string {
		return group("name: w, minMember: 1000, minResource: {" + resources + "}")
	}
	placed := func(fields string) string { return group("name: w, minMember: 1, minResource: {cpu: 1}, " + fields) }
	for _, c := range [][2]string{
		{"queue: root." + strings.Repeat("q", 60), "spec.queue"},
		{"queue: root.q-", "spec.queue"},
		{"schedulingPolicy: {type: Hard}", "none of TryOnce"},
		{"schedulingPolicy: {parameters: {gangSchedulingStyle: hard}}", "case matters"},
		{"schedulingPolicy: {parameters: {timeout: 60s}}", "parameters[timeout]"},
		{"schedulingPolicy: {parameters: {placeholderTimeoutInSeconds: '-1'}}", "parameters[placeholderTimeoutInSeconds]"},
		{group("minMember: 1"), "[0].name: a name is required"},
		{group("name: Worker"), "lower-case"},
		{"taskGroups: [{name: w}, {name: w}]", `[1].name: "w" is used twice`},
		{group("name: w"), "minMember: 0 is below 1"},
		{group("name: w, minMember: 3000000000"), "out of range"},
		{group("name: w, minMember: 1"), "minResource: say what"},
		{sized("cpu: -1"), "negative"},
		{sized("memory: 1Ei"), "overflows"},
		{sized("cpu: 10T"), "overflows"},
		{sized("memory: '1e1.5'"), "no usable quantity"},
		{sized("vcore: 1"), "a pod cannot request this"},
		{sized("example.com/gpu: 500m"), "whole number"},
		{placed("nodeSelector: {zone: a b}"), "nodeSelector[zone]"},
		{placed("tolerations: [{key: k, operator: ERR}]"), "neither Equal nor Exists"},
		{placed("tolerations: [{key: k, effect: ERR}]"), "none of NoSchedule"},
		{placed("tolerations: [{value: v}]"), "empty key"},
		{placed("tolerations: [{key: a b}]"), "no valid taint key"},
		{placed("tolerations: [{key: k, value: a b}]"), "no valid taint value"},
		{placed("tolerations: [{key: k, operator: Exists, value: v}]"), "takes no value"},
		{placed("tolerations: [{key: k, tolerationSeconds: 1}]"), "needs the effect NoExecute"},
		{placed("tolerations: [" + strings.Repeat("{key: "+strings.Repeat("k", 60)+"},", 2000) + "]"), "fit a pod's annotation"},
		{"taskGroups: [" + strings.Repeat("{},", 257) + "]", "the limit is 256"},
	} {
		compiled := compile(t, c[0])
		assert.Nil(t, compiled.Definition, c[1])
		assert.Contains(t, strings.Join(compiled.Faults, "\n"), c[1])
	}
}

func TestPolicy(t *testing.T) {
	for _, c := range []struct{ policy, want, ignored string }{
		{"{}", "Soft", ""},
		{"{type: TryOnce, parameters: {timeout: '60'}}", "Hard placeholderTimeoutInSeconds=60", ""},
		{"{type: TryReserve, parameters: {retrySecond: '0'}}", "Soft", "[retrySecond] has no effect"},
		{"{type: MaxRetry}", "Soft", "no effect on retries"},
		{"{type: TryPreempt}", "Soft", "no effect on preemption"},
		{"{type: TryOnce, parameters: {gangSchedulingStyle: Soft}}", "Soft", "type has no effect"},
		{"{parameters: {timeout: '1', placeholderTimeoutInSeconds: '2'}}", "Soft placeholderTimeoutInSeconds=2", "[timeout] has no effect"},
		{"{parameters: {timeout: '0'}}", "Soft", "900 seconds"},
	} {
		compiled := compile(t, oneGroup+"schedulingPolicy: "+c.policy)
		assert.Equal(t, "gangSchedulingStyle="+c.want, compiled.Definition.Policy)
		assert.Equal(t, c.ignored == "", len(compiled.Ignored) == 0, c.policy)
		assert.Contains(t, strings.Join(compiled.Ignored, "\n"), c.ignored)
	}
	assert.Equal(t, []string{"spec.schedulingPolicy has no effect without taskGroups"}, compile(t, "schedulingPolicy: {type: TryOnce}").Ignored)
}

func settingsFor(definition *v1alpha1.Definition) Settings {
	return SettingsOf(&v1alpha1.Application{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "app"}, Status: v1alpha1.ApplicationStatus{Definition: definition}})
}

func TestAMemberIsJudgedByAllThatItRequests(t *testing.T) {
	settings := settingsFor(compile(t, oneGroup).Definition)
	for _, c := range [][2]string{
		{"containers: [{resources: {requests: {cpu: 1}}}]\ninitContainers: [{resources: {requests: {cpu: 1}}}]", ""},
		{"containers: [{resources: {requests: {cpu: 1}}}, {resources: {requests: {cpu: 100m}}}]", "cpu 1100m where minResource has 1"},
		{"initContainers: [{resources: {requests: {cpu: 2}}}]", "cpu 2 where"},
		{"containers: [{resources: {requests: {cpu: 1}}}]\noverhead: {cpu: 250m}", "cpu 1250m where"},
		{"resources: {requests: {cpu: 3}}", "cpu 3 where"},
		{"containers: [{resources: {requests: {memory: 1Gi}}}]", "memory 1Gi where minResource has 0"},
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{SchedulerName: SchedulerName}}
		require.NoError(t, yaml.Unmarshal([]byte(c[0]), &pod.Spec))
		settings.Admit(pod)
		if flaw := settings.Flaw(Trim(Trim(pod))); c[1] == "" {
			assert.Nil(t, flaw)
		} else if assert.NotNil(t, flaw, c[0]) {
			assert.Contains(t, flaw.Message, c[1])
		}
	}
}

func TestAPodMustChooseAmongSeveralGroups(t *testing.T) {
	definition := compile(t, oneGroup).Definition
	definition.TaskGroups = append(definition.TaskGroups, v1alpha1.TaskGroup{Name: "x", MinMember: 1, MinResource: corev1.ResourceList{"cpu": resource.MustParse("1")}})
	pod := &corev1.Pod{Spec: corev1.PodSpec{SchedulerName: SchedulerName}}
	assert.Contains(t, settingsFor(definition).Obstacle(pod).Message, "names no task group; set its label quintet.dev/task-group to one of: w, x")
	pod.Annotations = map[string]string{GroupAnnotation: "x"}
	assert.Nil(t, settingsFor(definition).Obstacle(pod))
}

// A valid spec reads back from status, and from a member, as the same definition. Admitting twice changes nothing.
func FuzzSpec(f *testing.F) {
	for _, amount := range []string{`1`, `8589934592`, `"1.953125Ki"`, `"0.0000000001"`, `"1e3"`, `"+.5Gi"`, `"1e999999999"`, `"1e-99"`, `"100Ei"`} {
		f.Add(`{"queue":"q","taskGroups":[{"name":"w","minMember":2,"minResource":{"memory":` + amount + `},"tolerations":[{"key":"k"}]}]}`)
	}
	f.Add(`{}`)
	f.Fuzz(func(t *testing.T, text string) {
		var spec v1alpha1.ApplicationSpec
		if json.Unmarshal([]byte(text), &spec) != nil {
			return
		}
		compiled := Compile(spec)
		require.Equal(t, compiled.Definition == nil, len(compiled.Faults) > 0)
		if compiled.Definition == nil {
			return
		}
		encoded, err := json.Marshal(compiled.Definition)
		require.NoError(t, err)
		stored := &v1alpha1.Definition{}
		require.NoError(t, json.Unmarshal(encoded, stored))
		require.Equal(t, Hash(compiled.Definition), Hash(stored))

		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{QueueKey: "own"}}}
		for _, group := range spec.TaskGroups {
			pod.Labels[v1alpha1.TaskGroupLabel] = group.Name
		}
		settingsFor(stored).Admit(pod)
		require.Equal(t, Hash(stored), Hash(DefinitionOf(pod)))
		again := pod.DeepCopy()
		settingsFor(stored).Admit(again)
		require.Equal(t, pod, again)
	})
}
