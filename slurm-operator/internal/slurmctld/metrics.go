package slurmctld

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"quintet.dev/shared/conditions"
	"quintet.dev/slurm-operator/api/v1beta1"
	"quintet.dev/slurm-operator/internal/workload"
)

// ConditionMetrics is present while spec.metrics.enabled is true. It has no bearing on Ready.
const ConditionMetrics = "MetricsAvailable"

// Its reasons.
const (
	ReasonMetricsServed  = "Served"
	ReasonSlurmTooOld    = "SlurmTooOld"
	ReasonVersionUnknown = "VersionUnknown"
	ReasonPrivateData    = "PrivateData"
	ReasonExternal       = "External"
	ReasonMonitorFailed  = "ServiceMonitorFailed"
)

var privateData = regexp.MustCompile(`(?im)^\s*PrivateData\s*=\s*\w`)

// hasMetrics guards MetricsType, on which an older slurmctld would refuse to start.
func hasMetrics(release string) bool {
	parsed, err := version.ParseGeneric(release)
	return err == nil && parsed.AtLeast(version.MajorMinor(25, 11))
}

func (p *pass) reportMetrics(ctx context.Context) {
	controller, status := p.controller, &p.controller.Status
	metrics := controller.Spec.Metrics
	var err error
	if metrics.Enabled && metrics.ServiceMonitor.Enabled && !controller.Spec.External {
		err = p.Store.Ensure(ctx, controller, serviceMonitor(controller))
	} else if meta.FindStatusCondition(status.Conditions, ConditionMetrics) != nil {
		if err = p.Store.Remove(ctx, controller, workload.Slurmctld.ObjectName(controller.Name), &monitoringv1.ServiceMonitor{}); meta.IsNoMatchError(err) {
			err = nil
		}
	}
	set := func(available bool, reason, message string) {
		conditions.Set(&status.Conditions, controller.Generation, ConditionMetrics, available, reason, message)
	}
	switch {
	case meta.IsNoMatchError(err):
		set(false, ReasonMonitorFailed, "The ServiceMonitor CRD is not installed: install Prometheus Operator, or turn spec.metrics.serviceMonitor off")
	case err != nil:
		set(false, ReasonMonitorFailed, err.Error())
	case !metrics.Enabled:
		meta.RemoveStatusCondition(&status.Conditions, ConditionMetrics)
	case controller.Spec.External:
		set(false, ReasonExternal, "An external slurmctld's metrics are set in its own slurm.conf")
	case status.Version == "":
		set(false, ReasonVersionUnknown, "Metrics are turned on once slurmctld has told its version")
	case !hasMetrics(status.Version):
		set(false, ReasonSlurmTooOld, "Slurm "+status.Version+" has no metrics: use 25.11 or later")
	case strings.HasPrefix(status.Version, "25.11") && privateData.MatchString(controller.Spec.ExtraConf):
		set(false, ReasonPrivateData, "Slurm 25.11 serves no metrics while spec.extraConf sets PrivateData")
	default:
		set(true, ReasonMetricsServed, "slurmctld serves metrics on its own port")
	}
}

func serviceMonitor(controller *v1beta1.Controller) *monitoringv1.ServiceMonitor {
	spec := controller.Spec.Metrics.ServiceMonitor
	endpoints := spec.MetricEndpoints
	if len(endpoints) == 0 {
		endpoints = []v1beta1.MetricEndpoint{{Path: "/metrics/jobs"}, {Path: "/metrics/nodes"}, {Path: "/metrics/partitions"}, {Path: "/metrics/scheduler"}}
	}
	monitor := &monitoringv1.ServiceMonitor{
		ObjectMeta: workload.Slurmctld.Meta(controller, workload.Slurmctld.ObjectName(controller.Name), spec.Metadata),
		Spec:       monitoringv1.ServiceMonitorSpec{Selector: metav1.LabelSelector{MatchLabels: workload.Slurmctld.Selector(controller.Name)}},
	}
	for _, endpoint := range endpoints {
		monitor.Spec.Endpoints = append(monitor.Spec.Endpoints, monitoringv1.Endpoint{
			Port: workload.Slurmctld.Name, Path: endpoint.Path,
			Interval: cmp.Or(endpoint.Interval, spec.Interval), ScrapeTimeout: cmp.Or(endpoint.ScrapeTimeout, spec.ScrapeTimeout),
		})
	}
	return monitor
}
