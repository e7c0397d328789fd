apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
spec:
  replicas: 2
  selector:
    matchLabels: { app: checkout }
  template:
    metadata:
      labels: { app: checkout }
    spec:
      containers:
        - name: web
          image: nginx:1.27
          readinessProbe:
            httpGet: { path: /, port: 80 }
---
apiVersion: v1
kind: Service
metadata:
  name: checkout
spec:
  selector: { app: checkout }
  ports:
    - { name: http, port: 80 }
---
apiVersion: example.com/v1
kind: Canary
metadata:
  name: checkout
spec:
  deployment: checkout
  service: checkout
  image: nginx:1.28
  graceSeconds: 30
