package bench

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/shared/await"
	"quintet.dev/yunikorn-crds/api/v1alpha1"
	"quintet.dev/yunikorn-crds/internal/admission"
)

func (w *world) webhookURL() string { return "https://" + w.webhookAddress + admission.Path }

// webhookConfiguration is the chart's, with a URL for a Service.
func (w *world) webhookConfiguration() *registrationv1.MutatingWebhookConfiguration {
	return &registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: operator}, Webhooks: []registrationv1.MutatingWebhook{{
		Name: "members.yunikorn.quintet.dev", AdmissionReviewVersions: []string{"v1"},
		SideEffects: new(registrationv1.SideEffectClassNone), ReinvocationPolicy: new(registrationv1.IfNeededReinvocationPolicy),
		ClientConfig: registrationv1.WebhookClientConfig{URL: new(w.webhookURL())},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create},
			Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
		}},
		ObjectSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1alpha1.ApplicationLabel, Operator: metav1.LabelSelectorOpExists}}},
	}}}
}

// caller calls the webhook as the API server does, whose own histogram has no bucket at 10 ms.
type caller struct {
	*world
	http *http.Client
}

// newCaller returns once the webhook answers.
func (w *world) newCaller() caller {
	w.rig.Until("the webhook", func() error { return w.rig.Client.Create(w.b.Context(), w.member(0), client.DryRunAll) })
	configuration, trusted := w.webhookConfiguration(), x509.NewCertPool()
	require.NoError(w.b, await.Reread(w.b.Context(), w.rig.Client, configuration))
	require.True(w.b, trusted.AppendCertsFromPEM(configuration.Webhooks[0].ClientConfig.CABundle))
	return caller{w, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}}}
}

// call times the review of a new member of a gang, from the request to the end of the reply.
func (c caller) call(i int) (time.Duration, error) {
	review := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Request:  &admissionv1.AdmissionRequest{UID: "review", Namespace: c.namespace, Operation: admissionv1.Create, Object: runtime.RawExtension{Object: c.member(i)}},
	}
	body, err := json.Marshal(review)
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(c.b.Context(), http.MethodPost, c.webhookURL(), bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	start := time.Now()
	response, err := c.http.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	took := time.Since(start)
	if err := errors.Join(err, json.Unmarshal(body, &review)); err != nil {
		return 0, err
	}
	if review.Response == nil || !review.Response.Allowed || !bytes.Contains(review.Response.Patch, []byte("task-groups")) {
		return 0, fmt.Errorf("the webhook did not admit a member: %s", body)
	}
	return took, nil
}

// callMeanwhile samples the webhook until stop, which returns the times.
func (c caller) callMeanwhile(gangs int) (stop func() []time.Duration) {
	stopping, result := make(chan struct{}), make(chan []time.Duration, 1)
	c.rig.Go(func() error {
		var times []time.Duration
		defer func() { result <- times }()
		for i := 0; ; i++ {
			took, err := c.call(i % gangs)
			if times = append(times, took); err != nil {
				return err
			}
			select {
			case <-stopping:
				return nil
			case <-time.After(25 * time.Millisecond):
			}
		}
	})
	return func() []time.Duration {
		close(stopping)
		return <-result
	}
}
