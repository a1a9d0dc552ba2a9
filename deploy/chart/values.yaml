image:
  # Required: where you pushed the image of deploy/Dockerfile, without its tag.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Name a Secret, or set `bundled` to get a single Redis for evaluation.
redis:
  existingSecret: ""
  urlKey: redis-url
  bundled: false
  image: redis:8.8-alpine
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 256Mi}

# Name an endpoint and a Secret, or set `bundled` to get a store on one disk for evaluation.
s3:
  endpoint: ""
  bucket: mottle
  region: ""
  existingSecret: ""
  accessKeyKey: s3-access-key
  secretKeyKey: s3-secret-key
  bundled: false
  image: pgsty/silo:RELEASE.2026-11-12T00-00-00Z
  size: 20Gi
  storageClass: ""
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 2Gi}

# What callers must present. With no Secret named, one is made at install and kept by upgrades.
token:
  existingSecret: ""
  key: token

# The gateway's tls.crt and tls.key. With no Secret named, they are made at install, for the
# Service's names and for localhost, and kept by upgrades.
tls:
  existingSecret: ""

# Mottle's settings without their MOTTLE_, such as {MAX_QUEUED_JOBS: 100}.
settings: {}

service:
  # To call from outside the cluster, also name the callers in networkPolicy.clients.
  type: ClusterIP
  port: 50051
  annotations: {}

# The gateway and the workers both take these too, as Kubernetes defines them: env, volumes,
# volumeMounts, podAnnotations, podLabels, nodeSelector, tolerations, affinity, priorityClassName.
gateway:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}

# What every pool starts from.
worker:
  replicas: 2
  # How long running steps may go on when a pod is stopped.
  graceSeconds: 20
  # A worker uses as many cores as its limit.
  resources:
    requests: {cpu: 2, memory: 4Gi}
    limits: {cpu: 2, memory: 8Gi}
  # Needs KEDA and prometheus.address, and takes the place of `replicas`.
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 10
    # The steps that a worker runs at once: its CPU limit, at most 8.
    stepsPerWorker: 2

# Each queue, with whatever it changes in `worker`. A pool may also have `settings`, and an
# `image` with more plugins, built by deploy/plugin.Dockerfile.
pools:
  default: {}

prometheus:
  # The URL at which KEDA asks for the depth of the queues.
  address: ""
  # For the Prometheus Operator. Pods carry the prometheus.io annotations in any case.
  podMonitor:
    enabled: false
    labels: {}

networkPolicy:
  enabled: true
  # Who may call the gateway. An empty list admits nobody; `kubectl port-forward` always works.
  clients:
    - podSelector: {}
  # Who may read the metrics.
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # Where the gateway and the workers may connect to, besides DNS and what is bundled: by
  # default anywhere but the link-local range, where clouds hand out a node's credentials.
  destinations:
    - namespaceSelector: {}
    - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}
    - ipBlock: {cidr: "2000::/3"}
  # On these ports and that of s3.endpoint. 443 also serves downloads of pretrained models.
  ports: [443, 6379, 6380]

# OpenShift picks the ids itself: set runAsUser, runAsGroup and fsGroup to null there.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
