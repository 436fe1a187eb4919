# One worker on every GPU Node, for the Controller in cluster.yaml. The Nodes need NVIDIA's device
# plugin, which the GPU Operator installs. Then: srun --partition=gpu --gres=gpu:1 nvidia-smi
apiVersion: slinky.slurm.net/v1beta1
kind: NodeSet
metadata:
  name: gpu
spec:
  controllerRef: {name: slurm}
  scalingMode: DaemonSet
  partition:
    enabled: true
    config: MaxTime=2-00:00:00
  slurmd:
    resources:
      # All the GPUs of one Node. Slurm gets this number as Gres=gpu:4.
      limits: {nvidia.com/gpu: 4}
  template:
    spec:
      nodeSelector: {nvidia.com/gpu.present: "true"}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
