package monitoring

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"time"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quintet.dev/e2e/internal/lab"
	"quintet.dev/shared/manifest"
)

// serviceMonitor returns the one that an operator's chart would install.
func serviceMonitor(ctx context.Context, l *lab.Lab, operator string) (monitor monitoringv1.ServiceMonitor, err error) {
	text, err := l.Helm(ctx, "template", operator, l.Path("deploy", "charts", operator), "--namespace", operator,
		"--set", "metrics.serviceMonitor.enabled=true,crds.install=false")
	if err != nil {
		return monitor, err
	}
	objects, err := manifest.Parse([]byte(text))
	for _, object := range objects {
		if object.GetKind() == monitoringv1.ServiceMonitorsKind {
			err = runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &monitor, true)
			return monitor, err
		}
	}
	return monitor, errors.Join(err, errors.New("the chart has no ServiceMonitor"))
}

// scrape reads the pods that a ServiceMonitor selects, and labels their samples as the Prometheus operator would.
func scrape(ctx context.Context, l *lab.Lab, monitor monitoringv1.ServiceMonitor, token string) (all model.Vector, err error) {
	endpoint := monitor.Spec.Endpoints[0]
	var services corev1.ServiceList
	if err := l.Client.List(ctx, &services, client.InNamespace(monitor.Namespace), client.MatchingLabels(monitor.Spec.Selector.MatchLabels)); err != nil {
		return nil, err
	}
	for _, service := range services.Items {
		port := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == endpoint.Port })
		if port < 0 {
			continue
		}
		var pods corev1.PodList
		if err := l.Client.List(ctx, &pods, client.InNamespace(service.Namespace), client.MatchingLabels(service.Spec.Selector)); err != nil {
			return nil, err
		}
		for _, pod := range pods.Items {
			samples, err := scrapePod(ctx, l, &pod, service.Spec.Ports[port].TargetPort.String(), token)
			if err != nil {
				return nil, fmt.Errorf("scraping pod %s: %w", pod.Name, err)
			}
			addTargetLabels(samples, map[model.LabelName]string{
				"job": service.Name, "service": service.Name, "namespace": pod.Namespace, "pod": pod.Name,
				"container": pod.Spec.Containers[0].Name, "endpoint": endpoint.Port, "instance": pod.Status.PodIP,
			})
			all = append(all, samples...)
		}
	}
	if len(all) == 0 {
		return nil, errors.New("its ServiceMonitor selects no pod")
	}
	return all, nil
}

// addTargetLabels lets a sample's own label win, as honorLabels does.
func addTargetLabels(samples model.Vector, target map[model.LabelName]string) {
	for _, sample := range samples {
		for name, value := range target {
			if _, own := sample.Metric[name]; !own {
				sample.Metric[name] = model.LabelValue(value)
			}
		}
	}
}

// scrapePod forwards a port, because the API server's proxy would drop the token.
func scrapePod(ctx context.Context, l *lab.Lab, pod *corev1.Pod, port, token string) (model.Vector, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	forward := exec.CommandContext(ctx, l.Tool("kubectl"), "--kubeconfig", l.Kubeconfig(),
		"port-forward", "--address", "127.0.0.1", "--namespace", pod.Namespace, pod.Name, ":"+port)
	output, err := forward.StdoutPipe()
	if err != nil {
		return nil, err
	}
	forward.Stderr = forward.Stdout
	if err := forward.Start(); err != nil {
		return nil, err
	}
	defer func() {
		cancel()
		_ = forward.Wait()
	}()
	line, _ := bufio.NewReader(output).ReadString('\n')
	var address string
	if _, err := fmt.Sscanf(line, "Forwarding from %s", &address); err != nil {
		return nil, fmt.Errorf("kubectl port-forward: %s", strings.TrimSpace(line))
	}

	// The certificate is self-signed, so the ServiceMonitor does not verify it either.
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	defer web.CloseIdleConnections()
	if _, err := get(ctx, web, address, "", http.StatusUnauthorized); err != nil {
		return nil, fmt.Errorf("without a token: %w", err)
	}
	text, err := get(ctx, web, address, token, http.StatusOK)
	if err != nil {
		return nil, err
	}
	return parseSamples(text)
}

func get(ctx context.Context, web *http.Client, address, token string, want int) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address+"/metrics", nil)
	if err != nil {
		return "", err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := web.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != want {
		return "", fmt.Errorf("the answer is %s, not %d: %.200s", response.Status, want, body)
	}
	return string(body), err
}

func parseSamples(text string) (all model.Vector, err error) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	for _, family := range families {
		samples, extractErr := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		all, err = append(all, samples...), errors.Join(err, extractErr)
	}
	return all, err
}
