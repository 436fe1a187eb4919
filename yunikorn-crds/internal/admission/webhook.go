// Package admission is the webhook that makes a labelled pod a member. It reads only caches.
package admission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"quintet.dev/shared/conditions"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/application"
	"quintet.dev/yunikorn-crds/internal/gang"
)

// Path is where the chart's configuration sends pods.
const Path = "/mutate-pod"

var admissions = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "quintet_yunikorn_admissions_total", Help: "Calls of the webhook by what became of the pod: admitted, held or refused.",
}, []string{"outcome"})

// Webhook handles the creation of pods.
type Webhook struct {
	Cache client.Reader
}

// Handle may be called twice for one pod, and then judges it afresh.
func (w *Webhook) Handle(ctx context.Context, request admission.Request) admission.Response {
	pod := &corev1.Pod{}
	if err := json.Unmarshal(request.Object.Raw, pod); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if _, member := pod.Labels[v1alpha1.ApplicationLabel]; !member || request.Operation != admissionv1.Create || gang.IsPlaceholder(pod) {
		return admission.Allowed("")
	}
	if pod.Spec.NodeName != "" {
		admissions.WithLabelValues("refused").Inc()
		return admission.Denied(fmt.Sprintf("a pod with spec.nodeName bypasses the scheduler and cannot join a gang; remove that or the label %s", v1alpha1.ApplicationLabel))
	}
	// The patch is the difference between two of our own encodings, so fields that we do not know are left alone.
	before, encodeErr := json.Marshal(pod)
	warnings, err := w.mutate(ctx, request.Namespace, pod)
	after, reencodeErr := json.Marshal(pod)
	if err := errors.Join(encodeErr, err, reencodeErr); err != nil {
		admissions.WithLabelValues("refused").Inc()
		return admission.Errored(http.StatusInternalServerError, err)
	}
	outcome := "admitted"
	if gang.IsGated(pod) {
		outcome = "held"
	}
	admissions.WithLabelValues(outcome).Inc()
	return admission.PatchResponseFromRaw(before, after).WithWarnings(warnings...)
}

func (w *Webhook) mutate(ctx context.Context, namespace string, pod *corev1.Pod) (warnings []string, err error) {
	name := pod.Labels[v1alpha1.ApplicationLabel]
	if own := pod.Spec.SchedulerName; own != "" && own != corev1.DefaultSchedulerName && own != gang.SchedulerName {
		warnings = append(warnings, fmt.Sprintf("scheduler %s is replaced by %s", own, gang.SchedulerName))
	}
	pod.Spec.SchedulerName = gang.SchedulerName
	hold := func(why string) ([]string, error) {
		gang.Hold(pod)
		return append(warnings, "the pod is held: "+why), nil
	}

	app := &v1alpha1.Application{}
	if err := w.Cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, app); apierrors.IsNotFound(err) {
		return hold(gang.WhyClosed(name, nil))
	} else if err != nil {
		return nil, err
	}
	// The reconciler explains every other hold, but does not touch the pods of a paused Application.
	if conditions.IsPaused(app) {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.HeldAnnotation, gang.WhyClosed(name, app))
	}
	// Only the reconciler can tell whether an edit applies to this pod, and it is about to.
	// An edit made during a pause is observed, but not yet applied.
	ready := meta.FindStatusCondition(app.Status.Conditions, conditions.Ready)
	resuming := ready != nil && ready.Reason == conditions.ReasonPaused && !conditions.IsPaused(app)
	if resuming || app.Status.ObservedGeneration != app.Generation {
		gang.Hold(pod)
		return warnings, nil
	}
	if why := gang.WhyClosed(name, app); why != "" {
		return hold(why)
	}
	// A controller replaces a failed pod faster than status is written.
	if failed, err := application.RunJustFailed(ctx, w.Cache, app); err != nil {
		return nil, err
	} else if failed {
		return hold(gang.WhyFailed(app))
	}
	settings := gang.SettingsOf(app)
	if obstacle := settings.Obstacle(pod); obstacle != nil {
		return hold(obstacle.Message)
	}
	if own := pod.Labels[gang.IDKey]; own != "" && own != app.Status.AppID && !gang.IsGeneratedID(own) {
		warnings = append(warnings, fmt.Sprintf("application id %s is replaced by %s", own, app.Status.AppID))
	}
	settings.Admit(pod)
	if flaw := settings.Flaw(pod); flaw != nil {
		warnings = append(warnings, flaw.Message)
	}
	return warnings, nil
}
