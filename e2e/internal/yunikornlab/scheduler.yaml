apiVersion: v1
kind: ServiceAccount
metadata: {name: yunikorn}
---
apiVersion: v1
kind: Service
metadata: {name: yunikorn-service}
spec:
  selector: {app: yunikorn}
  ports: [{port: 9080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: yunikorn-scheduler}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: yunikorn}
  template:
    metadata:
      labels: {app: yunikorn}
    spec:
      serviceAccountName: yunikorn
      terminationGracePeriodSeconds: 1
      containers:
        - name: scheduler
          image: IMAGE
          imagePullPolicy: Never
          env: [{name: NAMESPACE, value: yunikorn}]
          readinessProbe:
            httpGet: {path: /ws/v1/partition/default/applications/active, port: 9080}
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 30
