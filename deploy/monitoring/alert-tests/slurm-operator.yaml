# Each alert is quiet at first, fires for the object at fault alone, and ends when that recovers.
rule_files: [../../charts/slurm-operator/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'quintet_slurm_state_known{namespace="hpc", nodeset="cpu"}', values: 0+0x16 1+0x5}
      - {series: 'quintet_slurm_state_known{namespace="hpc", nodeset="gpu"}', values: 1+0x22}
    alert_rule_test:
      - {alertname: SlurmStateUnknown, eval_time: 14m}
      - alertname: SlurmStateUnknown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: hpc, nodeset: cpu}
            exp_annotations:
              summary: The operator cannot read Slurm for NodeSet hpc/cpu, so it removes no worker. The NodeSet's status says why.
      - {alertname: SlurmStateUnknown, eval_time: 18m}
  - interval: 1m
    input_series:
      - {series: 'quintet_slurm_workers{namespace="hpc", nodeset="cpu", state="ready"}', values: 1+0x31 2+0x5}
      - {series: 'quintet_slurm_workers{namespace="hpc", nodeset="cpu", state="desired"}', values: 2+0x37}
      - {series: 'quintet_slurm_workers{namespace="hpc", nodeset="gpu", state="ready"}', values: 1+0x37}
      - {series: 'quintet_slurm_workers{namespace="hpc", nodeset="gpu", state="desired"}', values: 1+0x37}
    alert_rule_test:
      - {alertname: SlurmWorkersMissing, eval_time: 29m}
      - alertname: SlurmWorkersMissing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: hpc, nodeset: cpu}
            exp_annotations:
              summary: NodeSet hpc/cpu has fewer ready workers than it should. Its status names the pod at fault.
      - {alertname: SlurmWorkersMissing, eval_time: 33m}
  - interval: 1m
    input_series:
      - {series: 'quintet_slurm_workers{namespace="hpc", nodeset="cpu", state="draining"}', values: 1+0x1441 0+0x5}
      - {series: 'quintet_slurm_workers{namespace="hpc", nodeset="gpu", state="draining"}', values: 0+0x1447}
      - {series: 'quintet_slurm_workers{namespace="hpc", nodeset="gpu", state="allocated"}', values: 4+0x1447}
    alert_rule_test:
      - {alertname: SlurmDrainTakesLong, eval_time: 1439m}
      - alertname: SlurmDrainTakesLong
        eval_time: 1440m
        exp_alerts:
          - exp_labels: {severity: info, namespace: hpc, nodeset: cpu, state: draining}
            exp_annotations:
              summary: NodeSet hpc/cpu has been waiting for jobs for a day. Its status names them.
      - {alertname: SlurmDrainTakesLong, eval_time: 1443m}
  - interval: 1m
    input_series:
      - {series: 'quintet_slurm_token_expiry_timestamp_seconds{namespace="hpc", token="portal"}', values: -1+0x6 3600+0x5}
      - {series: 'quintet_slurm_token_expiry_timestamp_seconds{namespace="hpc", token="fresh"}', values: 3600+0x12}
    alert_rule_test:
      - {alertname: SlurmTokenExpired, eval_time: 4m}
      - alertname: SlurmTokenExpired
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: hpc, token: portal}
            exp_annotations:
              summary: The JWT of Token hpc/portal has expired. Its status says why it was not replaced.
      - {alertname: SlurmTokenExpired, eval_time: 8m}
