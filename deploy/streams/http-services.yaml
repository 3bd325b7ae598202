# yaml-language-server: $schema=schema.json
# HTTP services: their traffic, errors and latency.
#
#   amiss backtest --config http-services.yaml --prometheus http://localhost:9090
#   amiss apply http-services.yaml --url http://localhost:8000
#
# The names are those usual with Prometheus's client libraries. Change them to yours:
#
#                  requests                                     their status                latency
#   here           http_requests_total                          code                        http_request_duration_seconds_bucket
#   OpenTelemetry  http_server_request_duration_seconds_count   http_response_status_code   http_server_request_duration_seconds_bucket
#   Spring Boot    http_server_requests_seconds_count           status                      http_server_requests_seconds_bucket
streams:
  http-traffic:
    query: sum by (job) (rate(http_requests_total[5m]))
    unit: requests/s
    direction: down # More is no fault, and shows in the other streams if it does harm.
    min_change: 30%
    pages_per_week: 2

  http-errors:
    # A service that has never failed has no series of errors, and counts as 0. One that is nearly idle is left out.
    query: |-
      (sum by (job) (rate(http_requests_total{code=~"5.."}[5m])) or 0 * sum by (job) (rate(http_requests_total[5m])))
      / (sum by (job) (rate(http_requests_total[5m])) > 0.2)
    unit: ratio
    direction: up
    min_change: 0.01
    ceiling: 0.05
    warn_ahead: 0
    pages_per_week: 2

  http-latency:
    query: histogram_quantile(0.95, sum by (job, le) (rate(http_request_duration_seconds_bucket[5m])))
    unit: seconds
    direction: up
    min_change: 50%
    pages_per_week: 2
    # A rule gives some keys their own settings:
    # rules:
    #   - match: '*job="checkout"*'
    #     ceiling: 2
    #     annotations: {runbook_url: 'https://wiki.example.com/runbooks/{job}'}

  http-latency-by-instance:
    # This finds the one replica that is slower than the rest.
    query: histogram_quantile(0.5, sum by (job, instance, le) (rate(http_request_duration_seconds_bucket[5m])))
    unit: seconds
    direction: up
    min_change: 50%
    peers: [instance]
    outliers: true
    expire_after: 2d
    pages_per_week: 1
