# Each alert is quiet at first, fires for the object at fault alone, and ends when that recovers.
rule_files: [../../charts/openstack-agentpool-operator/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'quintet_openstack_hosts{namespace="hosted", pool="a", state="stalled"}', values: 1+0x16 0+0x5}
      - {series: 'quintet_openstack_hosts{namespace="hosted", pool="b", state="stalled"}', values: 0+0x22}
      - {series: 'quintet_openstack_hosts{namespace="hosted", pool="b", state="ready"}', values: 4+0x22}
    alert_rule_test:
      - {alertname: OpenStackHostsStalled, eval_time: 14m}
      - alertname: OpenStackHostsStalled
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: hosted, pool: a, state: stalled}
            exp_annotations:
              summary: A host of OpenStackAgentPool hosted/a needs help. The pool's status names it and the fix.
      - {alertname: OpenStackHostsStalled, eval_time: 18m}
  - interval: 1m
    input_series:
      - {series: 'quintet_openstack_hosts{namespace="hosted", pool="a", state="ready"}', values: 1+0x91 2+0x5}
      - {series: 'quintet_openstack_hosts{namespace="hosted", pool="a", state="desired"}', values: 2+0x97}
      - {series: 'quintet_openstack_hosts{namespace="hosted", pool="b", state="ready"}', values: 1+0x97}
      - {series: 'quintet_openstack_hosts{namespace="hosted", pool="b", state="desired"}', values: 1+0x97}
    alert_rule_test:
      - {alertname: OpenStackHostsMissing, eval_time: 89m}
      - alertname: OpenStackHostsMissing
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: hosted, pool: a}
            exp_annotations:
              summary: OpenStackAgentPool hosted/a has fewer ready hosts than its NodePool has AgentMachines.
      - {alertname: OpenStackHostsMissing, eval_time: 93m}
  - interval: 1m
    input_series:
      - {series: 'quintet_openstack_hosts{namespace="hosted", pool="a", state="deleting"}', values: 1+0x121 0+0x5}
      - {series: 'quintet_openstack_hosts{namespace="hosted", pool="b", state="deleting"}', values: 0+0x127}
      - {series: 'quintet_openstack_hosts{namespace="hosted", pool="b", state="ready"}', values: 4+0x127}
    alert_rule_test:
      - {alertname: OpenStackCleanupTakesLong, eval_time: 119m}
      - alertname: OpenStackCleanupTakesLong
        eval_time: 120m
        exp_alerts:
          - exp_labels: {severity: info, namespace: hosted, pool: a, state: deleting}
            exp_annotations:
              summary: OpenStackAgentPool hosted/a has been removing hosts for two hours. Their status says what they wait for.
      - {alertname: OpenStackCleanupTakesLong, eval_time: 123m}
