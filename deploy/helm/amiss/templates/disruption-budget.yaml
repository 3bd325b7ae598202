{{- if .Values.disruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "amiss.name" . }}
  labels: {{- include "amiss.labels" (list . "server") | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable }}
  selector:
    matchLabels: {{- include "amiss.selector" (list . "server") | nindent 6 }}
{{- end }}
