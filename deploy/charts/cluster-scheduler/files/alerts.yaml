groups:
  - name: cluster-scheduler
    rules:
      - alert: ClusterRequestsWaiting
        expr: quintet_scheduler_requests{state="waiting"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Requests for purpose "{{ $labels.purpose }}" have had no Cluster for half an hour. Their status says why.
      - alert: ClusterSparesMissing
        expr: quintet_scheduler_clusters{state="spare_ready"} == 0 and ignoring(state) quintet_scheduler_spares_wanted > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Purpose {{ $labels.purpose }} has had no ready spare for an hour. It is at maxClusters, or its provider is failing.
      - alert: ClusterSchedulerConfigRejected
        expr: quintet_scheduler_config_rejected == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The scheduler runs on its last good configuration, and would not start on the present one. Its log lists the mistakes.
      - alert: ClusterSchedulerScopeUnset
        expr: quintet_scheduler_scope_mismatch == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Existing grants cross namespaces, but scheduler.scope is unset and so Namespaced. Set it.
