apiVersion: v1
kind: Secret
metadata:
  name: registry
  namespace: default
stringData:
  token: not-a-real-token
---
apiVersion: example.com/v1
kind: Tenant
metadata:
  name: shop
spec:
  namespaces: [staging, production]
  members:
    - { kind: User, name: ada, role: admin }
    - { kind: Group, name: support, role: view }
  quota:
    pods: '20'
    requests.cpu: '0.5'
  secret: { namespace: default, name: registry }
