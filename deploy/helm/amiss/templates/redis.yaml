{{- if .Values.redis.enabled }}
{{- $name := printf "%s-redis" (include "amiss.name" .) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "amiss.labels" (list . "redis") | nindent 4 }}
data:
  mend-and-start-redis.sh: | {{- .Files.Get "files/mend-and-start-redis.sh" | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "amiss.labels" (list . "redis") | nindent 4 }}
spec:
  selector: {{- include "amiss.selector" (list . "redis") | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "amiss.labels" (list . "redis") | nindent 4 }}
spec:
  serviceName: {{ $name }}
  replicas: 1
  selector:
    matchLabels: {{- include "amiss.selector" (list . "redis") | nindent 6 }}
  template:
    metadata:
      # With no version among them, so that an upgrade of Amiss does not restart Redis.
      labels: {{- include "amiss.selector" (list . "redis") | nindent 8 }}
      annotations:
        checksum/password: {{ toJson .Values.secrets.REDIS_PASSWORD | sha256sum | trunc 8 | quote }}
    spec:
      {{- include "amiss.podSecurity" 999 | nindent 6 }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.redis.nodeSelector }}
      tolerations: {{ toJson .Values.redis.tolerations }}
      containers:
        - name: redis
          image: {{ quote .Values.redis.image }}
          {{- include "amiss.containerSecurity" . | nindent 10 }}
          workingDir: /data
          command: [sh, /etc/amiss/mend-and-start-redis.sh, redis-server]
          args: [
            --requirepass, $(REDIS_PASSWORD), --maxmemory, {{ .Values.redis.maxmemory }}, --maxmemory-policy, noeviction,
            --appendonly, "yes", --appendfsync, always, --aof-load-truncated, "no", --save, "", --rdbcompression, "no"]
          env:
            {{- include "amiss.fromSecret" (list . "REDIS_PASSWORD") | nindent 12 }}
            - {name: REDISCLI_AUTH, value: $(REDIS_PASSWORD)}
          ports:
            - {name: redis, containerPort: 6379}
          resources: {{ toJson .Values.redis.resources }}
          # It answers only once it has loaded its data. A restart would cure nothing, so it has no liveness probe.
          readinessProbe:
            exec: {command: [sh, -c, redis-cli ping | grep -q PONG]}
            periodSeconds: 5
            timeoutSeconds: 3
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: script, mountPath: /etc/amiss}
      volumes:
        - {name: script, configMap: {name: {{ $name }}}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.redis.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.redis.storage }}}
{{- end }}
