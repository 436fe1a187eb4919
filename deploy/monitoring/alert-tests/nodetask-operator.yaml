# Each alert is quiet at first, fires for the object at fault alone, and ends when that recovers.
rule_files: [../../charts/nodetask-operator/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'quintet_nodetask_machines{nodetask="rack1", state="failing"}', values: 1+0x31 0+0x5}
      - {series: 'quintet_nodetask_machines{nodetask="rack2", state="failing"}', values: 0+0x37}
      - {series: 'quintet_nodetask_machines{nodetask="rack2", state="working"}', values: 4+0x37}
    alert_rule_test:
      - {alertname: NodeTaskMachinesFailing, eval_time: 29m}
      - alertname: NodeTaskMachinesFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, nodetask: rack1, state: failing}
            exp_annotations:
              summary: NodeTask rack1 has machines that keep failing or are refused. Its status gives each one's last error.
      - {alertname: NodeTaskMachinesFailing, eval_time: 33m}
  - interval: 1m
    input_series:
      - {series: 'quintet_nodetask_machines{nodetask="rack1", state="working"}', values: 1+0x361 0+0x5}
      - {series: 'quintet_nodetask_machines{nodetask="rack2", state="working"}', values: 0+0x367}
      - {series: 'quintet_nodetask_machines{nodetask="rack2", state="done"}', values: 4+0x367}
    alert_rule_test:
      - {alertname: NodeTaskUnfinished, eval_time: 359m}
      - alertname: NodeTaskUnfinished
        eval_time: 360m
        exp_alerts:
          - exp_labels: {severity: warning, nodetask: rack1, state: working}
            exp_annotations:
              summary: NodeTask rack1 has had machines under way for six hours. Its Ready condition says what it waits for.
      - {alertname: NodeTaskUnfinished, eval_time: 363m}
