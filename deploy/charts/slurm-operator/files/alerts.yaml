groups:
  - name: slurm-operator
    rules:
      - alert: SlurmStateUnknown
        expr: quintet_slurm_state_known == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The operator cannot read Slurm for NodeSet {{ $labels.namespace }}/{{ $labels.nodeset }}, so it removes no worker. The NodeSet's status says why.
      - alert: SlurmWorkersMissing
        expr: quintet_slurm_workers{state="ready"} < ignoring(state) quintet_slurm_workers{state="desired"}
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: NodeSet {{ $labels.namespace }}/{{ $labels.nodeset }} has fewer ready workers than it should. Its status names the pod at fault.
      - alert: SlurmDrainTakesLong
        expr: quintet_slurm_workers{state="draining"} > 0
        for: 24h
        labels: {severity: info}
        annotations:
          summary: NodeSet {{ $labels.namespace }}/{{ $labels.nodeset }} has been waiting for jobs for a day. Its status names them.
      - alert: SlurmTokenExpired
        expr: quintet_slurm_token_expiry_timestamp_seconds < time()
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The JWT of Token {{ $labels.namespace }}/{{ $labels.token }} has expired. Its status says why it was not replaced.
