{{- if .Values.streams }}
{{- $name := include "amiss.name" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-streams
  labels: {{- include "amiss.labels" (list . "apply") | nindent 4 }}
data:
  {{- /* JSON is YAML too, and keeps a large number whole. */}}
  streams.yaml: | {{- toPrettyJson (dict "streams" .Values.streams) | nindent 4 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-apply
  labels: {{- include "amiss.labels" (list . "apply") | nindent 4 }}
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    # The last one stays, since its log has the difference, or why it was refused.
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 1
  activeDeadlineSeconds: 900
  template:
    metadata:
      labels: {{- include "amiss.labels" (list . "apply") | nindent 8 }}
    spec:
      {{- include "amiss.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: apply
          {{- include "amiss.container" . | nindent 10 }}
          workingDir: /etc/amiss
          command:
            - sh
            - -c
            - |
              until python -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1], timeout=5)' "$URL/health" 2> /dev/null
              do echo "Waiting for $URL"; sleep 2; done
              AMISS_API_KEY="${AMISS_API_KEYS%%,*}" exec amiss apply streams.yaml --url "$URL"
              {{- if .Values.apply.prune }} --prune{{ end }}{{ if .Values.apply.force }} --force{{ end }}
          env:
            - {name: URL, value: "http://{{ $name }}:{{ .Values.service.port }}"}
            {{- include "amiss.fromSecret" (list . "AMISS_API_KEYS") | nindent 12 }}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: streams, mountPath: /etc/amiss}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: streams, configMap: {name: {{ $name }}-streams}}
        - {name: tmp, emptyDir: {}}
{{- end }}
