groups:
  - name: nodetask-operator
    rules:
      - alert: NodeTaskMachinesFailing
        expr: quintet_nodetask_machines{state="failing"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: NodeTask {{ $labels.nodetask }} has machines that keep failing or are refused. Its status gives each one's last error.
      - alert: NodeTaskUnfinished
        expr: quintet_nodetask_machines{state="working"} > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: NodeTask {{ $labels.nodetask }} has had machines under way for six hours. Its Ready condition says what it waits for.
