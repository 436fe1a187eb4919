groups:
  - name: openstack-agentpool-operator
    rules:
      - alert: OpenStackHostsStalled
        expr: quintet_openstack_hosts{state="stalled"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A host of OpenStackAgentPool {{ $labels.namespace }}/{{ $labels.pool }} needs help. The pool's status names it and the fix.
      - alert: OpenStackHostsMissing
        expr: quintet_openstack_hosts{state="ready"} < ignoring(state) quintet_openstack_hosts{state="desired"}
        for: 90m
        labels: {severity: warning}
        annotations:
          summary: OpenStackAgentPool {{ $labels.namespace }}/{{ $labels.pool }} has fewer ready hosts than its NodePool has AgentMachines.
      - alert: OpenStackCleanupTakesLong
        expr: quintet_openstack_hosts{state="deleting"} > 0
        for: 2h
        labels: {severity: info}
        annotations:
          summary: OpenStackAgentPool {{ $labels.namespace }}/{{ $labels.pool }} has been removing hosts for two hours. Their status says what they wait for.
