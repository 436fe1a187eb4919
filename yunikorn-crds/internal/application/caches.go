package application

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"quintet.dev/shared/operator"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/gang"
)

const (
	// byID indexes Applications, and the Events about refused placeholders, by YuniKorn's id.
	byID = "id"
	// byApplication indexes pods by the name in their label.
	byApplication = "application"
	// byFailedRun indexes pods by gang.FailedRun.
	byFailedRun = "failedRun"
)

// FilterCaches keeps out of memory all pods but members, and all Events but YuniKorn's warnings about gangs.
func FilterCaches(_ operator.Options, settings *manager.Options) error {
	members, err := labels.Parse(v1alpha1.ApplicationLabel)
	settings.Cache.ByObject = map[client.Object]cache.ByObject{
		&corev1.Pod{}:   {Label: members, Transform: trim},
		&corev1.Event{}: {Field: fields.SelectorFromSet(fields.Set{"reason": "GangScheduling", "type": corev1.EventTypeWarning}), Transform: trim},
	}
	return err
}

func trim(in any) (any, error) {
	switch obj := in.(type) {
	case *corev1.Pod:
		return gang.Trim(obj), nil
	case *corev1.Event:
		return &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: obj.Namespace, Name: obj.Name, UID: obj.UID, ResourceVersion: obj.ResourceVersion, CreationTimestamp: obj.CreationTimestamp,
			},
			Action: obj.Action, Message: obj.Message, EventTime: obj.EventTime,
		}, nil
	}
	return in, nil
}

// Index registers the indexes. That also starts the caches on replicas that do not lead, whose webhooks read them.
func Index(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		indexer.IndexField(ctx, &v1alpha1.Application{}, byID, func(obj client.Object) []string {
			return []string{gang.ID(obj.GetNamespace(), obj.GetName())}
		}),
		indexer.IndexField(ctx, &corev1.Pod{}, byApplication, func(obj client.Object) []string {
			return []string{obj.GetLabels()[v1alpha1.ApplicationLabel]}
		}),
		indexer.IndexField(ctx, &corev1.Pod{}, byFailedRun, func(obj client.Object) []string {
			return strings.Fields(gang.FailedRun(obj.(*corev1.Pod)))
		}),
		indexer.IndexField(ctx, &corev1.Event{}, byID, refusedIDs),
	)
}

// refusedIDs returns the id in an Event that reads "Application <id> fall back to normal scheduling".
func refusedIDs(obj client.Object) []string {
	event := obj.(*corev1.Event)
	if words := strings.Fields(event.Message); event.Action == v1alpha1.ReasonPlaceholderCreateFailed && len(words) > 1 {
		return words[1:2]
	}
	return nil
}

func placeholdersRefusedAt(ctx context.Context, c client.Reader, app *v1alpha1.Application) (latest time.Time, err error) {
	var events corev1.EventList
	err = c.List(ctx, &events, client.InNamespace(app.Namespace), client.MatchingFields{byID: gang.ID(app.Namespace, app.Name)})
	for _, event := range events.Items {
		if event.EventTime.After(latest) {
			latest = event.EventTime.Time
		}
	}
	return latest, err
}

// RunJustFailed reports whether a cached pod shows a failure that the Application's status does not yet.
func RunJustFailed(ctx context.Context, c client.Reader, app *v1alpha1.Application) (bool, error) {
	var failed corev1.PodList
	err := c.List(ctx, &failed, client.InNamespace(app.Namespace), client.MatchingFields{byFailedRun: gang.RunToken(app)}, client.UnsafeDisableDeepCopy)
	return len(failed.Items) > 0, err
}
