x-amiss: &amiss
  build: .
  depends_on:
    redis:
      condition: service_healthy
  read_only: true
  tmpfs:
    - /tmp
  stop_grace_period: 135s
  restart: unless-stopped

x-environment: &environment
  REDIS_URL: redis://redis:6379
  # The port is published on loopback only, so keys are optional; once AMISS_API_KEYS is set, they are required.
  # `local` still refuses a foreign Host or Origin, and a proxy. `off` would let any web page call in.
  AMISS_AUTH: local
  AMISS_API_KEYS: ${AMISS_API_KEYS:-}
  AMISS_SCORING_KEYS: ${AMISS_SCORING_KEYS:-}
  AMISS_ALERTMANAGER_URL: ${AMISS_ALERTMANAGER_URL:-}
  AMISS_WEBHOOK_URL: ${AMISS_WEBHOOK_URL:-}
  AMISS_PUBLIC_URL: ${AMISS_PUBLIC_URL:-}
  AMISS_PROMETHEUS_URL: ${AMISS_PROMETHEUS_URL:-}
  AMISS_PROMETHEUS_TOKEN: ${AMISS_PROMETHEUS_TOKEN:-}
  AMISS_PROMETHEUS_TENANT: ${AMISS_PROMETHEUS_TENANT:-}

services:
  amiss:
    <<: *amiss
    environment: *environment
    ports:
      - 127.0.0.1:8000:8000

  redis:
    image: redis:8-alpine
    command: >-
      sh /mend-and-start-redis.sh docker-entrypoint.sh redis-server
      --appendonly yes --appendfsync always --maxmemory-policy noeviction --aof-load-truncated no --rdbcompression no
    volumes:
      - ./scripts/mend-and-start-redis.sh:/mend-and-start-redis.sh:ro
      - redis-data:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      timeout: 3s
      start_period: 10m  # It answers only once it has loaded its data.
    restart: unless-stopped

  # The rest starts with `docker compose --profile monitoring up`.

  # A profile cannot add a variable to `amiss`, so a second replica delivers the alerts of both.
  notifier:
    <<: *amiss
    profiles: [monitoring]
    environment:
      <<: *environment
      AMISS_WORKERS: "1"
      AMISS_ALERTMANAGER_URL: http://alertmanager:9093
      AMISS_PUBLIC_URL: http://localhost:8000

  make-stream:
    profiles: [monitoring]
    build: .
    environment: *environment
    command:
      - python
      - -c
      - |
        import os, urllib.request
        key = os.environ["AMISS_API_KEYS"].split(",")[0]
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
        request = urllib.request.Request("http://amiss:8000/v1/streams/prometheus", b"{}", headers, method="PUT")
        urllib.request.urlopen(request, timeout=30)
    depends_on:
      amiss:
        condition: service_healthy

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/amiss-rules.yml:/etc/prometheus/amiss-rules.yml:ro
      - prometheus-data:/prometheus
    ports:
      - 127.0.0.1:9090:9090
    depends_on:
      make-stream:
        condition: service_completed_successfully
    restart: unless-stopped

  alertmanager:
    profiles: [monitoring]
    image: prom/alertmanager:v0.28.1
    volumes:
      - ./deploy/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager-data:/alertmanager
    ports:
      - 127.0.0.1:9093:9093
    restart: unless-stopped

volumes:
  redis-data:
  prometheus-data:
  alertmanager-data:
