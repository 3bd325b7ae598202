# Create the stream `hosts` with: {"key_field": "host", "time_field": "date", "fields": ["user_p", "system_p"]}
# `format` may also be json_lines, but not json_stream or msgpack.
#
# Fluent Bit has no setting that keeps order: even with one worker, newer chunks pass one that waits to be tried again.
# Here a chunk's retries end before the next flush. So a short fault loses nothing, and a long one drops its records,
# most of which would have come late. To keep them all, send through Vector.
service:
  flush: 10
  scheduler.base: 1
  scheduler.cap: 2
pipeline:
  inputs:
    - {name: cpu, tag: cpu, interval_sec: 10}
  filters:
    - {name: record_modifier, match: cpu, record: "host ${HOSTNAME}"}
  outputs:
    - name: http
      match: cpu
      host: localhost
      port: 8000
      uri: /v1/streams/hosts/records
      format: json
      compress: gzip
      workers: 1
      retry_limit: 3
      log_response_payload: false
      # header: Authorization Bearer KEY
