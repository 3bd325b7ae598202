# For the compose profile `monitoring`: Prometheus watches Amiss, and Amiss watches some of Prometheus's series.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - amiss-rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

# Once Amiss has keys, give its two jobs and the remote write a scoring key, as `authorization: {credentials: KEY}`.
scrape_configs:
  - job_name: amiss
    static_configs:
      - targets: ["amiss:8000", "notifier:8000"]
  # A stream's bands, for grafana-dashboard.json and band-rules.yml. Add a target for each stream.
  - job_name: amiss-bands
    honor_labels: true
    static_configs:
      - targets: ["amiss:8000"]
        labels: {amiss_stream: prometheus}
    relabel_configs:
      - {source_labels: [amiss_stream], target_label: __metrics_path__, replacement: /v1/streams/$1/metrics}
  - job_name: prometheus
    static_configs:
      - targets: ["localhost:9090"]
  - job_name: alertmanager
    static_configs:
      - targets: ["alertmanager:9093"]

remote_write:
  - url: http://amiss:8000/v1/streams/prometheus/prometheus
    queue_config:
      retry_on_http_429: true
    write_relabel_configs:
      - source_labels: [__name__]
        regex: up|scrape_duration_seconds|process_cpu_seconds_total|process_resident_memory_bytes|go_goroutines
        action: keep
