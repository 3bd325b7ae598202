{{/* Short enough for the longest name that is made from it, which is that of a revision of Redis's StatefulSet. */}}
{{- define "amiss.name" -}}
{{ ternary .Release.Name (printf "%s-amiss" .Release.Name) (contains "amiss" .Release.Name) | trunc 46 | trimSuffix "-" }}
{{- end }}

{{- define "amiss.secret" -}}
{{ .Values.existingSecret | default (include "amiss.name" .) }}
{{- end }}

{{/* These two take a list of the context and a component. */}}
{{- define "amiss.selector" -}}
app.kubernetes.io/name: amiss
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "amiss.labels" -}}
{{ include "amiss.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* A variable that a pod cannot start without. It takes a list of the context and the variable's name. */}}
{{- define "amiss.fromSecret" -}}
- name: {{ last . }}
  valueFrom:
    secretKeyRef: {name: {{ include "amiss.secret" (first .) }}, key: {{ last . }}}
{{- end }}

{{/* Meets the "restricted" Pod Security Standard. It takes the user's number. */}}
{{- define "amiss.podSecurity" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ . }}
  runAsGroup: {{ . }}
  fsGroup: {{ . }}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "amiss.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* What the server's pods and the Job's share. */}}
{{- define "amiss.pod" -}}
{{ include "amiss.podSecurity" 10001 }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end }}

{{- define "amiss.container" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{ include "amiss.containerSecurity" . }}
{{- end }}
