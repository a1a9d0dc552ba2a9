# Values for trying Mottle on a small cluster with nothing else on it.
redis:
  bundled: true
s3:
  bundled: true
gateway:
  replicas: 1
worker:
  replicas: 1
  resources:
    requests: {cpu: 500m, memory: 1Gi}
