# Workers that follow the queue, down to none. They join the Controller of cluster.yaml.
apiVersion: slinky.slurm.net/v1beta1
kind: NodeSet
metadata:
  name: burst
spec:
  controllerRef: {name: slurm}
  autoscaling:
    minReplicas: 0
    maxReplicas: 3
    idleTimeout: 5m
  slurmd:
    # The limits tell Slurm which jobs to accept while there is no worker.
    resources:
      limits: {cpu: 1, memory: 512Mi}
      requests: {cpu: 10m, memory: 64Mi}
  partition:
    enabled: true
