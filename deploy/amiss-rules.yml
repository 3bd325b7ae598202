# Prometheus rules for watching Amiss itself. They expect it to be scraped as the job "amiss".
groups:
  - name: amiss
    rules:
      - alert: AmissDown
        expr: up{job="amiss"} == 0
        for: 2m
        annotations:
          summary: "{{ $labels.instance }} is not answering."

      - alert: AmissCannotUseRedis
        expr: amiss_redis_up == 0
        for: 1m
        annotations:
          summary: "{{ $labels.instance }} cannot write to Redis. GET /health names the cause."

      - alert: AmissRedisNearlyFull
        expr: amiss_redis_memory_bytes / (amiss_redis_max_memory_bytes > 0) > 0.85
        for: 10m
        annotations:
          summary: Redis is at {{ $value | humanizePercentage }} of its memory. When it is full, streams stop.

      - alert: AmissFailingRequests
        expr: >-
          sum by (instance) (rate(amiss_errors_total{status=~"5.."}[5m]))
          / sum by (instance) (rate(amiss_requests_total[5m])) > 0.01
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of its requests."

      - alert: AmissSlowScoring
        expr: >-
          histogram_quantile(0.99, sum by (instance, le)
          (rate(amiss_request_duration_seconds_bucket{operation=~"score_records|feed_stream|remote_write|otlp_metrics"}[5m])))
          > 1
        for: 10m
        annotations:
          summary: One batch in a hundred takes over a second on {{ $labels.instance }}.

      # A stream whose sender has merely stopped is not blind. Its silent_after tells of that.
      - alert: AmissStreamBlind
        expr: >-
          time() - max by (stream) (amiss_stream_last_success_seconds) > 180
          unless max by (stream) (amiss_stream_blind) == 0
        for: 2m
        annotations:
          summary: Stream {{ $labels.stream }} cannot see, so it will not alert. Its warnings say why.

      # Remote write is left out: a healthy Prometheus always sends some NaN samples.
      - alert: AmissSkippingRecords
        expr: >-
          sum(rate(amiss_records_skipped_total{source="stream"}[10m]))
          > 0.05 * (sum(rate(amiss_records_total{source="stream"}[10m])) or vector(0))
        for: 15m
        annotations:
          summary: Streams are skipping records. Each stream's last_error says why.

      - alert: AmissCannotReachAlertmanager
        expr: rate(amiss_alertmanager_failures_total[5m]) > 0
        for: 10m
        annotations:
          summary: Alerts are not reaching {{ $labels.alertmanager }}.

      - alert: AmissCannotReachWebhook
        expr: rate(amiss_webhook_failures_total[5m]) > 0
        for: 5m
        annotations:
          summary: Pages are not reaching the webhook. GET /health names the cause.

      - alert: AmissStreamWithoutRoom
        expr: amiss_streams_without_room > 0
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} has no memory for a stream, or for its new keys. GET /health names the stream."

      # Traffic may drift and do no harm, as it does by night. This waits until the flags have doubled too.
      - alert: AmissModelDrifting
        expr: >-
          sum by (model) (increase(amiss_model_flags_total[30m]))
          > 10 + 2 * sum by (model) (increase(amiss_model_records_total[30m])) * max by (model) (amiss_model_false_alarm_rate)
          and on (model) max by (model) (avg_over_time(amiss_model_drifting[30m])) > 0.5
        for: 15m
        annotations:
          summary: >-
            Model {{ $labels.model }} flags over twice what it should, on traffic that is unlike its training.
            GET /v1/models/{{ $labels.model }}/drift names the field.
