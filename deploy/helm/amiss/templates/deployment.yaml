apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "amiss.name" . }}
  labels: {{- include "amiss.labels" (list . "server") | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  # A new pod is up before an old one stops, so the old one's streams have somewhere to go.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  minReadySeconds: 5
  selector:
    matchLabels: {{- include "amiss.selector" (list . "server") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "amiss.labels" (list . "server") | nindent 8 }}
      annotations:
        # Changed secrets restart the pods.
        checksum/secrets: {{ toJson .Values.secrets | sha256sum | trunc 8 | quote }}
        {{- range $name, $value := .Values.podAnnotations }}
        {{ $name }}: {{ quote $value }}
        {{- end }}
    spec:
      {{- include "amiss.pod" . | nindent 6 }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "amiss.selector" (list . "server") | nindent 14 }}
      # Requests and fits in flight get 130 seconds.
      terminationGracePeriodSeconds: 140
      containers:
        - name: amiss
          {{- include "amiss.container" . | nindent 10 }}
          ports:
            - {name: http, containerPort: 8000}
          envFrom:
            - secretRef: {name: {{ include "amiss.secret" . }}}
          env:
            - {name: AMISS_WORKERS, value: {{ quote .Values.workers }}}
            {{- if .Values.redis.enabled }}
            {{- include "amiss.fromSecret" (list . "REDIS_PASSWORD") | nindent 12 }}
            - {name: REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@{{ include "amiss.name" . }}-redis:6379"}
            {{- else }}
            {{- include "amiss.fromSecret" (list . "REDIS_URL") | nindent 12 }}
            {{- end }}
            {{- range $name, $value := .Values.env }}
            {{- /* Helm would write a large number with an exponent. */}}
            - {name: {{ $name }}, value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}}
            {{- end }}
          resources: {{ toJson .Values.resources }}
          startupProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 4
          lifecycle:
            # It goes on serving until the Service has stopped sending it connections.
            preStop:
              exec: {command: [sleep, "5"]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
