# yaml-language-server: $schema=schema.json
# Pods, from the kubelet's cAdvisor and kube-state-metrics.
#
#   amiss backtest --config kubernetes-pods.yaml --prometheus http://localhost:9090
#   amiss apply kubernetes-pods.yaml --url http://localhost:8000
#
# Containers of one name in one namespace are peers, so a new pod is judged from its first minute.
x-pod: &pod
  direction: up
  peers: [pod]
  expire_after: 2d # Pods come and go.
  pages_per_week: 1

streams:
  pod-cpu:
    <<: *pod
    query: sum by (namespace, pod, container) (rate(container_cpu_usage_seconds_total{container!="", container!="POD"}[5m]))
    unit: cores
    min_change: 0.25
    outliers: true

  pod-memory:
    <<: *pod
    # The share of its limit. At 1, a container is killed. Those without a limit are left out.
    query: |-
      max by (namespace, pod, container) (container_memory_working_set_bytes{container!="", container!="POD"})
      / max by (namespace, pod, container) (kube_pod_container_resource_limits{resource="memory"})
    unit: ratio
    min_change: 0.15
    ceiling: 0.95
    warn_ahead: 6h
    outliers: true

  pod-throttling:
    <<: *pod
    query: |-
      sum by (namespace, pod, container) (rate(container_cpu_cfs_throttled_periods_total{container!=""}[5m]))
      / sum by (namespace, pod, container) (rate(container_cpu_cfs_periods_total{container!=""}[5m]))
    unit: ratio
    min_change: 0.25
    page: never # It explains slow services, and is seldom worth a page by itself.

  pod-restarts:
    <<: *pod
    query: sum by (namespace, pod, container) (increase(kube_pod_container_status_restarts_total[30m]))
    unit: restarts
    min_change: 2.5 # One or two are no loop.
    ceiling: 4
    warn_ahead: 0

  deployment-availability:
    # The best of the last ten minutes, so that a rollout is no dip. Those that are scaled to nothing are left out.
    query: |-
      max by (namespace, deployment) (max_over_time(kube_deployment_status_replicas_available[10m]))
      / max by (namespace, deployment) (min_over_time(kube_deployment_spec_replicas[10m]) > 0)
    unit: ratio
    direction: down
    min_change: 0.3
    floor: 0.25
    warn_ahead: 0
    pages_per_week: 1
