# Create the stream `load` with: {"key_field": ["name", "tags.host"], "time_field": "timestamp", "fields": ["gauge.value"]}
# A metric event holds one number, so its name belongs in the key. A log event keeps its own shape.
# Send counters to a second stream, with "fields": ["counter.value"] and "counters": ["counter.value"].
sources:
  load:
    type: host_metrics
    collectors: [load]
sinks:
  amiss:
    type: http
    inputs: [load]
    uri: http://localhost:8000/v1/streams/load/records
    encoding: {codec: json}
    compression: gzip
    request: {concurrency: 1}
    # auth: {strategy: bearer, token: KEY}
