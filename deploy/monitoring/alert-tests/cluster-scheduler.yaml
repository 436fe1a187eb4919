# Each alert is quiet at first, fires for the object at fault alone, and ends when that recovers.
rule_files: [../../charts/cluster-scheduler/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'quintet_scheduler_requests{purpose="mcp", state="waiting"}', values: 1+0x31 0+0x5}
      - {series: 'quintet_scheduler_requests{purpose="workload", state="waiting"}', values: 0+0x37}
      - {series: 'quintet_scheduler_requests{purpose="workload", state="granted"}', values: 4+0x37}
    alert_rule_test:
      - {alertname: ClusterRequestsWaiting, eval_time: 29m}
      - alertname: ClusterRequestsWaiting
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, purpose: mcp, state: waiting}
            exp_annotations:
              summary: Requests for purpose "mcp" have had no Cluster for half an hour. Their status says why.
      - {alertname: ClusterRequestsWaiting, eval_time: 33m}
  - interval: 1m
    input_series:
      - {series: 'quintet_scheduler_clusters{purpose="mcp", state="spare_ready"}', values: 0+0x61 1+0x5}
      - {series: 'quintet_scheduler_spares_wanted{purpose="mcp"}', values: 2+0x67}
      - {series: 'quintet_scheduler_clusters{purpose="workload", state="spare_ready"}', values: 0+0x67}
      - {series: 'quintet_scheduler_spares_wanted{purpose="workload"}', values: 0+0x67}
    alert_rule_test:
      - {alertname: ClusterSparesMissing, eval_time: 59m}
      - alertname: ClusterSparesMissing
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: info, purpose: mcp, state: spare_ready}
            exp_annotations:
              summary: Purpose mcp has had no ready spare for an hour. It is at maxClusters, or its provider is failing.
      - {alertname: ClusterSparesMissing, eval_time: 63m}
  - interval: 1m
    input_series:
      - {series: 'quintet_scheduler_config_rejected{pod="leader"}', values: 1+0x6 0+0x5}
      - {series: 'quintet_scheduler_config_rejected{pod="standby"}', values: 0+0x12}
    alert_rule_test:
      - {alertname: ClusterSchedulerConfigRejected, eval_time: 4m}
      - alertname: ClusterSchedulerConfigRejected
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, pod: leader}
            exp_annotations:
              summary: The scheduler runs on its last good configuration, and would not start on the present one. Its log lists the mistakes.
      - {alertname: ClusterSchedulerConfigRejected, eval_time: 8m}
  - interval: 1m
    input_series:
      - {series: 'quintet_scheduler_scope_mismatch{pod="leader"}', values: 1+0x6 0+0x5}
      - {series: 'quintet_scheduler_scope_mismatch{pod="standby"}', values: 0+0x12}
    alert_rule_test:
      - {alertname: ClusterSchedulerScopeUnset, eval_time: 4m}
      - alertname: ClusterSchedulerScopeUnset
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, pod: leader}
            exp_annotations:
              summary: Existing grants cross namespaces, but scheduler.scope is unset and so Namespaced. Set it.
      - {alertname: ClusterSchedulerScopeUnset, eval_time: 8m}
