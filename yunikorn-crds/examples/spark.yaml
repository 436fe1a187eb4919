# The driver starts only when there is also room for executors, which do not exist yet.
# Give spark-submit:
#   --conf spark.kubernetes.driver.label.quintet.dev/application=etl
#   --conf spark.kubernetes.driver.label.quintet.dev/task-group=driver
#   --conf spark.kubernetes.executor.label.quintet.dev/application=etl
#   --conf spark.kubernetes.executor.label.quintet.dev/task-group=executor
apiVersion: yunikorn.apache.org/v1alpha1
kind: Application
metadata:
  name: etl
spec:
  queue: root.batch
  schedulingPolicy:
    parameters:
      gangSchedulingStyle: Soft
      placeholderTimeoutInSeconds: "120"
  taskGroups:
    # A pod requests Spark's memory setting plus its overhead: 1408Mi for the default of 1g.
    - name: driver
      minMember: 1
      minResource: {cpu: 1, memory: 1408Mi}
    - name: executor
      minMember: 4
      minResource: {cpu: 1, memory: 1408Mi}
