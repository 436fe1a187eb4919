groups:
  - name: yunikorn-crds
    rules:
      - alert: YuniKornUnreachable
        expr: quintet_yunikorn_scheduler_reachable == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The operator cannot read YuniKorn's REST API, so the status of live Applications is stale. Their condition Synced says why.
      - alert: YuniKornPodsHeld
        expr: quintet_yunikorn_held_pods > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Pods in {{ $labels.namespace }} wait behind the scheduling gate. Their annotation quintet.dev/held says why.
      - alert: YuniKornGangsWaiting
        expr: quintet_yunikorn_gangs_reserving > 0
        for: 2h
        labels: {severity: info}
        annotations:
          summary: Gangs in {{ $labels.namespace }} have been waiting for room for two hours. Their condition GangReserved says what is short.
      - alert: YuniKornGangLost
        expr: quintet_yunikorn_ungrouped_runs{reason="PlaceholderCreateFailed"} > 0
        labels: {severity: warning}
        annotations:
          summary: An Application in {{ $labels.namespace }} runs without its gang, because YuniKorn could not create placeholders there.
      - alert: YuniKornWebhookCertificateExpires
        expr: quintet_yunikorn_webhook_certificate_expiry_timestamp_seconds - time() < 30 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The webhook has no certificate, or one that was not renewed. Check the operator's rights on its Secret and webhook configuration.
