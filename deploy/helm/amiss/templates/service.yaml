apiVersion: v1
kind: Service
metadata:
  name: {{ include "amiss.name" . }}
  labels: {{- include "amiss.labels" (list . "server") | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "amiss.selector" (list . "server") | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
