# yaml-language-server: $schema=schema.json
# Machines, from Prometheus's node exporter.
#
#   amiss backtest --config node-exporter.yaml --prometheus http://localhost:9090
#   amiss apply node-exporter.yaml --url http://localhost:8000
#
# A new machine starts from the baseline of the others in its job. Where a job holds unlike machines, add a label that
# tells them apart to the queries.
streams:
  node-cpu:
    # As a share of all modes. One minus the idle rate would seem fully busy in a machine's first minutes.
    query: |-
      sum by (job, instance) (rate(node_cpu_seconds_total{mode!="idle"}[5m]))
      / sum by (job, instance) (rate(node_cpu_seconds_total[5m]))
    unit: ratio
    direction: up
    min_change: 0.2 # A fifth of the machine.
    peers: [instance]
    pages_per_week: 1

  node-memory:
    query: 1 - sum by (job, instance) (node_memory_MemAvailable_bytes) / sum by (job, instance) (node_memory_MemTotal_bytes)
    unit: ratio
    direction: up
    min_change: 0.15
    ceiling: 0.95
    warn_ahead: 6h
    peers: [instance]
    pages_per_week: 1

  node-disk-space:
    # Read-only images are always full, and are left out.
    query: |-
      max by (job, instance, mountpoint) (
        1 - node_filesystem_avail_bytes{fstype!~"tmpfs|ramfs|overlay|squashfs|fuse.*"} / node_filesystem_size_bytes
        and node_filesystem_readonly == 0
      )
    step: 5m
    unit: ratio
    direction: up
    min_change: 0.1
    ceiling: 0.95
    warn_ahead: 3d
    pages_per_week: 1

  node-disk-busy:
    query: max by (job, instance) (rate(node_disk_io_time_seconds_total[5m]))
    unit: ratio
    direction: up
    min_change: 0.3
    peers: [instance]
    page: never # It explains other incidents, and is seldom worth a page by itself.

  node-network:
    query: |-
      sum by (job, instance) (
        rate(node_network_receive_bytes_total{device!~"lo|veth.*|cali.*|docker.*|br-.*"}[5m])
        + rate(node_network_transmit_bytes_total[5m])
      )
    unit: bytes/s
    min_change: 50%
    peers: [instance]
    page: never

  node-up:
    # The share of the last five minutes in which a machine could be scraped, in the jobs that have node exporters.
    query: avg by (job, instance) (avg_over_time(up[5m])) and on (job) last_over_time(node_boot_time_seconds[1h])
    unit: ratio
    direction: down
    min_change: 0.5
    floor: 0.1
    warn_ahead: 0
