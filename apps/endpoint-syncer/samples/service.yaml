apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    example.com/expose-ports: http
spec:
  selector: { app: web }
  ports:
    - { name: http, port: 80, targetPort: 8080 }
    - { name: admin, port: 9000, targetPort: 9090 }
