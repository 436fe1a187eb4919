package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"quintet.dev/shared/await"
	"quintet.dev/shared/testenv"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/admission"
	"quintet.dev/yunikorn-crds/internal/gang"
	"quintet.dev/yunikorn-crds/internal/yunikorn"
	"quintet.dev/yunikorn-crds/internal/yunikorn/yunikorntest"
)

var env *testenv.Env

func TestMain(m *testing.M) {
	testenv.Main(m, &env, testenv.Config{Definition: DefaultConfig().Definition(), Chart: "../../../deploy/charts/yunikorn-crds"})
}

// world is a namespace with a scheduler, a webhook configuration and an operator of its own.
type world struct {
	*testing.T
	namespace string
	scheduler *yunikorntest.Server
	config    *Config
	operator  *testenv.Operator
	// transport, if set before start, wraps the operator's connection.
	transport func(http.RoundTripper) http.RoundTripper
}

// prepare returns a world whose operator does not run yet.
func prepare(t *testing.T) *world {
	w := &world{T: t, namespace: env.Namespace(t), scheduler: yunikorntest.New(), config: DefaultConfig()}
	server := httptest.NewServer(w.scheduler)
	t.Cleanup(server.Close)
	w.config.URL, w.config.WebhookConfiguration, w.config.WebhookSecret = server.URL, w.namespace, w.namespace
	// With so long an idle period, a test passes only if the event stream wakes the operator.
	w.config.Pace = yunikorn.Pace{Gap: 20 * time.Millisecond, Blind: 200 * time.Millisecond, Idle: time.Hour}
	w.config.WebhookAddress = freeAddress(t)
	w.installWebhook()
	return w
}

func begin(t *testing.T) *world {
	t.Parallel()
	w := prepare(t)
	w.start()
	return w
}

// freeAddress uses envtest's register of ports, which keeps parallel tests and packages apart.
func freeAddress(t *testing.T) string {
	options := envtest.WebhookInstallOptions{LocalServingHost: "127.0.0.1"}
	require.NoError(t, options.PrepWithoutInstalling())
	require.NoError(t, options.Cleanup())
	return net.JoinHostPort(options.LocalServingHost, fmt.Sprint(options.LocalServingPort))
}

// installWebhook does what the chart's templates/webhook.yaml does, with a URL for a Service.
func (w *world) installWebhook() {
	name := metav1.ObjectMeta{Name: w.namespace}
	configuration := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: name, Webhooks: []admissionv1.MutatingWebhook{{
		Name: "members.yunikorn.quintet.dev", AdmissionReviewVersions: []string{"v1"}, TimeoutSeconds: new(int32(30)),
		SideEffects: new(admissionv1.SideEffectClassNone), ReinvocationPolicy: new(admissionv1.IfNeededReinvocationPolicy),
		ClientConfig: admissionv1.WebhookClientConfig{URL: new("https://" + w.config.WebhookAddress + admission.Path)},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
		}},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: w.namespace}},
		ObjectSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: v1alpha1.ApplicationLabel, Operator: metav1.LabelSelectorOpExists},
		}},
	}}}
	names := []string{w.namespace}
	role := &rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: names, Verbs: []string{"get", "update"}},
		{APIGroups: []string{admissionv1.GroupName}, Resources: []string{"mutatingwebhookconfigurations"}, ResourceNames: names, Verbs: []string{"get", "patch"}},
	}}
	w.create(configuration, role, &rbacv1.ClusterRoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "operator"}},
	})
	asOperator, err := client.New(env.OperatorConfig, client.Options{Mapper: env.Client.RESTMapper()})
	require.NoError(w, err)
	await.Object(w, asOperator, configuration, nil)
}

func (w *world) run() testenv.Run {
	return testenv.Run{Definition: w.config.Definition(), Namespaces: []string{w.namespace}, Transport: w.transport}
}

func (w *world) start() {
	w.operator = env.Start(w, w.run())
	w.awaitWebhook()
}

func (w *world) awaitWebhook() {
	await.Until(w, "the webhook", func() error {
		probe := w.pod("probe", "probe")
		return errors.Join(env.Client.Create(w.Context(), probe, client.DryRunAll), await.Equal(gang.SchedulerName, probe.Spec.SchedulerName))
	})
}

func (w *world) create(objects ...client.Object) {
	w.Helper()
	for _, obj := range objects {
		require.NoError(w, env.Client.Create(w.Context(), obj))
	}
}

func (w *world) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.namespace, Name: name}
}

func size(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

// application describes a Hard gang of three workers.
func (w *world) application(name string) *v1alpha1.Application {
	return &v1alpha1.Application{ObjectMeta: w.meta(name), Spec: v1alpha1.ApplicationSpec{
		Queue: "root.batch", SchedulingPolicy: v1alpha1.SchedulingPolicy{Type: v1alpha1.TryOnce},
		TaskGroups: []v1alpha1.TaskGroup{{Name: "worker", MinMember: 3, MinResource: size("500m", "1Gi")}},
	}}
}

// declare creates an Application and waits until the webhook admits pods to it at once.
func (w *world) declare(app *v1alpha1.Application) *v1alpha1.Application {
	w.Helper()
	w.create(app)
	w.awaitAdmission(app, false)
	require.NoError(w, await.Reread(w.Context(), env.Client, app))
	return app
}

func (w *world) awaitAdmission(app *v1alpha1.Application, held bool) {
	w.Helper()
	await.Until(w, "the webhook to see "+app.Name, func() error {
		probe := w.pod("probe", app.Name)
		if groups := app.Spec.TaskGroups; len(groups) > 0 {
			probe.Labels[v1alpha1.TaskGroupLabel] = groups[0].Name
		}
		return errors.Join(env.Client.Create(w.Context(), probe, client.DryRunAll), await.Equal(held, gang.IsGated(probe)))
	})
}

func (w *world) pod(name, application string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: w.meta(name), Spec: corev1.PodSpec{Containers: []corev1.Container{
		{Name: "main", Image: "work", Resources: corev1.ResourceRequirements{Requests: size("500m", "1Gi")}},
	}}}
	pod.Labels = map[string]string{v1alpha1.ApplicationLabel: application}
	return pod
}

// join creates a member. It tries again, since an operator under test may be restarting.
func (w *world) join(name string, app *v1alpha1.Application) *corev1.Pod {
	w.Helper()
	pod := w.pod(name, app.Name)
	await.Until(w, "pod "+name, func() error { return env.Client.Create(w.Context(), pod) })
	return pod
}

type warnings struct {
	sync.Mutex
	texts []string
}

func (c *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	c.Lock()
	defer c.Unlock()
	c.texts = append(c.texts, text)
}

// createWarned returns what kubectl would print on creating a pod.
func (w *world) createWarned(pod *corev1.Pod) string {
	w.Helper()
	config, heard := rest.CopyConfig(env.Config), &warnings{}
	config.WarningHandlerWithContext = heard
	c, err := client.New(config, client.Options{Mapper: env.Client.RESTMapper()})
	require.NoError(w, err)
	require.NoError(w, c.Create(w.Context(), pod))
	return strings.Join(heard.texts, "\n")
}

func (w *world) setStatus(pod *corev1.Pod, status corev1.PodStatus) {
	w.Helper()
	await.Object(w, env.Client, pod, func() error {
		pod.Status.Phase, pod.Status.Reason, pod.Status.Message = status.Phase, status.Reason, status.Message
		return env.Client.Status().Update(w.Context(), pod)
	})
}

func (w *world) setPhase(phase corev1.PodPhase, pods ...*corev1.Pod) {
	w.Helper()
	for _, pod := range pods {
		w.setStatus(pod, corev1.PodStatus{Phase: phase})
	}
}

func (w *world) timeOut(pod *corev1.Pod) {
	w.setStatus(pod, corev1.PodStatus{Phase: corev1.PodFailed, Reason: v1alpha1.ReasonReservationTimeout})
}

func (w *world) awaitReleased(pod *corev1.Pod) {
	w.Helper()
	await.Object(w, env.Client, pod, func() error { return await.Equal(false, gang.IsGated(pod)) })
}

func contains(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("%q lacks %q", text, part)
	}
	return nil
}

func (w *world) awaitHeld(pod *corev1.Pod, why string) {
	w.Helper()
	await.Object(w, env.Client, pod, func() error { return contains(pod.Annotations[v1alpha1.HeldAnnotation], why) })
	require.True(w, gang.IsGated(pod))
}

func (w *world) awaitStatus(app *v1alpha1.Application, state v1alpha1.State, says string) {
	w.Helper()
	await.Object(w, env.Client, app, func() error {
		return errors.Join(await.Equal(app.Generation, app.Status.ObservedGeneration), await.Equal(state, app.Status.AppStatus), contains(app.Status.Message, says))
	})
}

func (w *world) awaitCondition(app *v1alpha1.Application, conditionType, reason string) (message string) {
	w.Helper()
	await.Object(w, env.Client, app, func() error {
		condition := meta.FindStatusCondition(app.Status.Conditions, conditionType)
		if condition == nil || condition.ObservedGeneration != app.Generation {
			return fmt.Errorf("no current condition %s", conditionType)
		}
		message = condition.Message
		return await.Equal(reason, condition.Reason)
	})
	return message
}

// run is the scheduler's record of one run, which a test moves from state to state.
type run struct {
	yunikorntest.Application
	scheduler *yunikorntest.Server
}

func (w *world) submit(app *v1alpha1.Application) *run {
	return &run{yunikorntest.Application{ID: gang.ID(app.Namespace, app.Name), Queue: app.Spec.Queue, SubmissionTime: time.Now().UnixNano()}, w.scheduler}
}

// placed says how many of the three placeholders have a node, and how many have given way to members.
func (r *run) placed(reserved, replaced int) *run {
	r.PlaceholderData = []yunikorntest.PlaceholderData{{Group: "worker", Count: 3, Replaced: replaced}}
	r.Allocations = slices.Concat(
		slices.Repeat([]yunikorntest.Allocation{{Group: "worker", Placeholder: true}}, reserved),
		slices.Repeat([]yunikorntest.Allocation{{Group: "worker"}}, replaced))
	return r
}

func (r *run) enter(states ...v1alpha1.State) *run {
	for _, state := range states {
		r.State = string(state)
		r.StateLog = append(slices.Clip(r.StateLog), yunikorntest.StateChange{Time: time.Now().UnixNano(), State: r.State})
	}
	entry := r.Application
	entry.PendingResource = maps.Clone(entry.PendingResource)
	r.scheduler.Put(entry)
	return r
}
