# Each alert is quiet at first, fires for the object at fault alone, and ends when that recovers.
rule_files: [../../charts/yunikorn-crds/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'quintet_yunikorn_scheduler_reachable{pod="leader"}', values: 0+0x11 1+0x5}
    alert_rule_test:
      - {alertname: YuniKornUnreachable, eval_time: 9m}
      - alertname: YuniKornUnreachable
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, pod: leader}
            exp_annotations:
              summary: The operator cannot read YuniKorn's REST API, so the status of live Applications is stale. Their condition Synced says why.
      - {alertname: YuniKornUnreachable, eval_time: 13m}
  - interval: 1m
    input_series:
      - {series: 'quintet_yunikorn_held_pods{namespace="ml"}', values: 1+0x31 0+0x5}
      - {series: 'quintet_yunikorn_held_pods{namespace="etl"}', values: 0+0x37}
    alert_rule_test:
      - {alertname: YuniKornPodsHeld, eval_time: 29m}
      - alertname: YuniKornPodsHeld
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ml}
            exp_annotations:
              summary: Pods in ml wait behind the scheduling gate. Their annotation quintet.dev/held says why.
      - {alertname: YuniKornPodsHeld, eval_time: 33m}
  - interval: 1m
    input_series:
      - {series: 'quintet_yunikorn_gangs_reserving{namespace="ml"}', values: 1+0x121 0+0x5}
      - {series: 'quintet_yunikorn_gangs_reserving{namespace="etl"}', values: 0+0x127}
    alert_rule_test:
      - {alertname: YuniKornGangsWaiting, eval_time: 119m}
      - alertname: YuniKornGangsWaiting
        eval_time: 120m
        exp_alerts:
          - exp_labels: {severity: info, namespace: ml}
            exp_annotations:
              summary: Gangs in ml have been waiting for room for two hours. Their condition GangReserved says what is short.
      - {alertname: YuniKornGangsWaiting, eval_time: 123m}
  - interval: 1m
    input_series:
      - {series: 'quintet_yunikorn_ungrouped_runs{namespace="ml", reason="PlaceholderCreateFailed"}', values: 0 1 1 0+0x5}
      - {series: 'quintet_yunikorn_ungrouped_runs{namespace="etl", reason="PlaceholderCreateFailed"}', values: 0+0x7}
      - {series: 'quintet_yunikorn_ungrouped_runs{namespace="etl", reason="SoftFallback"}', values: 4+0x7}
    alert_rule_test:
      - {alertname: YuniKornGangLost, eval_time: 0m}
      - alertname: YuniKornGangLost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ml, reason: PlaceholderCreateFailed}
            exp_annotations:
              summary: An Application in ml runs without its gang, because YuniKorn could not create placeholders there.
      - {alertname: YuniKornGangLost, eval_time: 4m}
  - interval: 1m
    input_series:
      - {series: 'quintet_yunikorn_webhook_certificate_expiry_timestamp_seconds{pod="stale"}', values: 2505600+0x61 2678400+0x5}
      - {series: 'quintet_yunikorn_webhook_certificate_expiry_timestamp_seconds{pod="renewed"}', values: 2678400+0x67}
    alert_rule_test:
      - {alertname: YuniKornWebhookCertificateExpires, eval_time: 59m}
      - alertname: YuniKornWebhookCertificateExpires
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, pod: stale}
            exp_annotations:
              summary: The webhook has no certificate, or one that was not renewed. Check the operator's rights on its Secret and webhook configuration.
      - {alertname: YuniKornWebhookCertificateExpires, eval_time: 63m}
