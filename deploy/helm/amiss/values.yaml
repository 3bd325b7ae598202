# No image is published. Build the Dockerfile, push it to your registry, and name it here.
image:
  repository: amiss
  tag: ""  # The chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2
workers: 1  # In each pod. A worker uses at most one core.
# The streams' memory budget follows the limit. With 1Gi it is 519 MiB, or about 16,000 series, in each pod.
resources:
  requests: {cpu: 500m, memory: 1Gi}
  limits: {memory: 1Gi}

# Any of Amiss's variables, such as AMISS_PROMETHEUS_URL, AMISS_ALERTMANAGER_URL and AMISS_PUBLIC_URL.
env: {}
# Those that are secret, such as AMISS_API_KEYS, AMISS_SCORING_KEYS, AMISS_WEBHOOK_URL and REDIS_URL.
# The two keys, and the password of the chart's Redis, are made at random if you give none, and survive upgrades.
secrets: {}
# A Secret of your own, in place of `secrets`. Use one with Argo CD or `helm template`, which would make new keys each time.
# It needs AMISS_API_KEYS; REDIS_URL, or a REDIS_PASSWORD of letters and digits for the chart's Redis; and, for the
# ServiceMonitor, METRICS_KEY, which is one of its AMISS_SCORING_KEYS.
existingSecret: ""

# As in the file that `amiss apply` takes, so that file can be given to Helm with -f. A Job applies them after each
# install and upgrade, and fails the release if Amiss refuses.
streams: {}
apply:
  prune: false  # Delete the streams that are not listed.
  force: false  # Allow a change that forgets what was learned.

redis:
  # With false, Amiss uses the Redis or Redis Cluster that the secret REDIS_URL names.
  enabled: true
  image: redis:8-alpine
  # Half of the limit, which leaves room for the fork that rewrites its file. When it is reached, streams stop.
  maxmemory: 2gb
  resources:
    requests: {cpu: 250m, memory: 2Gi}
    limits: {memory: 4Gi}
  storage: 8Gi  # At least three times maxmemory.
  storageClassName: ""
  nodeSelector: {}
  tolerations: []

service:
  type: ClusterIP
  port: 8000

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# For the Prometheus Operator, whose definitions must be installed. The job is "amiss", as amiss-rules.yml expects.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
