apiVersion: example.com/v1
kind: Website
metadata:
  name: blog
  namespace: default
spec:
  host: blog.example.com
  content: <h1>Notes from the cluster</h1>
---
apiVersion: example.com/v1
kind: Website
metadata:
  name: docs
  namespace: default
spec:
  host: docs.example.com
  replicas: 2
  content: <h1>Read the manual</h1>
---
apiVersion: example.com/v1
kind: Website
metadata:
  name: shop
  namespace: default
spec:
  host: shop.example.com
  image: nginx:1.29-alpine
  replicas: 3
  content: <h1>Open all hours</h1>
