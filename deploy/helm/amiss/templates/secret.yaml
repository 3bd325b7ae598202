{{- if and .Values.existingSecret .Values.secrets }}
{{- fail "give existingSecret or secrets, not both" }}
{{- end }}
{{- if and .Values.redis.enabled (or .Values.secrets.REDIS_URL .Values.env.REDIS_URL) }}
{{- fail "REDIS_URL names a Redis of your own, so set redis.enabled to false" }}
{{- end }}
{{- if not .Values.existingSecret }}
{{- if not (or .Values.redis.enabled .Values.secrets.REDIS_URL) }}
{{- fail "with redis.enabled false, give secrets.REDIS_URL or an existingSecret that holds it" }}
{{- end }}
{{- $stored := (lookup "v1" "Secret" .Release.Namespace (include "amiss.name" .)).data | default dict }}
{{- $secrets := deepCopy .Values.secrets }}
{{- range list "AMISS_API_KEYS" "AMISS_SCORING_KEYS" "REDIS_PASSWORD" }}
{{- $_ := set $secrets . (get $secrets . | default (get $stored . | b64dec) | default (randAlphaNum 40)) }}
{{- end }}
{{- if not (regexMatch "^[A-Za-z0-9._~-]+$" $secrets.REDIS_PASSWORD) }}
{{- fail "secrets.REDIS_PASSWORD becomes part of a URL, so it may hold only letters, digits and . _ ~ -" }}
{{- end }}
{{- $_ := set $secrets "METRICS_KEY" ($secrets.AMISS_SCORING_KEYS | splitList "," | first | trim) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "amiss.name" . }}
  labels: {{- include "amiss.labels" (list . "server") | nindent 4 }}
data:
  {{- range $name, $value := $secrets }}
  {{ $name }}: {{ b64enc $value | quote }}
  {{- end }}
{{- end }}
