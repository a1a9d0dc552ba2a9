{{/* What the name of every object begins with. */}}
{{- define "mottle.name" -}}
{{ contains "mottle" .Release.Name | ternary .Release.Name (print .Release.Name "-mottle") | trunc 40 | trimSuffix "-" }}
{{- end }}

{{/* The labels of everything in this release. */}}
{{- define "mottle.labels" -}}
app.kubernetes.io/name: mottle
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Given the root and a component, the labels of that component's pods. */}}
{{- define "mottle.selector" -}}
{{ include "mottle.labels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Given the root and the end of an object's name, its metadata. */}}
{{- define "mottle.metadata" -}}
name: {{ include "mottle.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "mottle.labels" (first .) | nindent 2 }}
{{- end }}

{{/* Given the root, an existing Secret's name or "", and a key: the source of a variable. */}}
{{- define "mottle.fromSecret" -}}
{{- $name := index . 1 | default (print (include "mottle.name" (first .)) "-secrets") -}}
{{ dict "secretKeyRef" (dict "name" $name "key" (last .)) | toJson }}
{{- end }}

{{- define "mottle.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (print (include "mottle.name" .) "-tls") }}
{{- end }}
