# Three workers that start together or not at all.
apiVersion: yunikorn.apache.org/v1alpha1
kind: Application
metadata:
  name: training
spec:
  queue: root.batch
  schedulingPolicy:
    type: TryOnce
    parameters:
      timeout: "300"
  taskGroups:
    - name: worker
      minMember: 3
      minResource: {cpu: 10m, memory: 32Mi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: training
spec:
  completions: 3
  parallelism: 3
  template:
    metadata:
      labels:
        quintet.dev/application: training
    spec:
      restartPolicy: Never
      containers:
        - name: work
          image: busybox:1.37
          command: [sleep, "5"]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
