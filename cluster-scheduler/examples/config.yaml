# cluster-scheduler validate --config config.yaml
scheduler:
  scope: Namespaced
  purposeMappings:
    # Three requests to a Cluster, in the requests' own namespace.
    workload:
      tenancyCount: 3
      strategy: Packed
      template:
        spec:
          profile: example
          tenancy: Shared
          kubernetes:
            version: "1.34"
    # A Cluster for each request: one built ahead, and two at most.
    ci:
      spares: 1
      maxClusters: 2
      healthAware: true
      template:
        metadata:
          namespace: clusters
        spec:
          profile: example
          tenancy: Exclusive
