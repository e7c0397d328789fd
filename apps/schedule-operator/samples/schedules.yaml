apiVersion: example.com/v1
kind: Schedule
metadata:
  name: greet
spec:
  schedule: '* * * * *'
  concurrencyPolicy: Replace
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: greet
              image: busybox:1.37
              command: [echo, Hello]
---
apiVersion: example.com/v2
kind: Schedule
metadata:
  name: report
spec:
  schedule: { minute: '30', hour: '6', dayOfWeek: MON-FRI }
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: report
              image: busybox:1.37
              command: [date]
