apiVersion: example.com/v1
kind: Greeting
metadata:
  name: hello
  namespace: default
spec:
  message: Hello, world
