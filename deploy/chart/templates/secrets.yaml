{{- /* Whatever secret the values do not name is made here, once: an upgrade looks it up. */}}
{{- $name := include "mottle.name" . }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (print $name "-secrets")).data | default dict }}
{{- $made := dict }}
{{- range .Values.token.key | list "redis-password" .Values.s3.secretKeyKey }}
  {{- $_ := set $made . (get $kept . | b64dec | default (randAlphaNum 40)) }}
{{- end }}
{{- if or (not .Values.token.existingSecret) .Values.redis.bundled .Values.s3.bundled }}
apiVersion: v1
kind: Secret
metadata: {{- include "mottle.metadata" (list . "secrets") | nindent 2 }}
data:
  {{- if not .Values.token.existingSecret }}
  {{ quote .Values.token.key }}: {{ get $made .Values.token.key | b64enc }}
  {{- end }}
  {{- if .Values.redis.bundled }}
  {{- $password := get $made "redis-password" }}
  redis-password: {{ b64enc $password }}
  {{ quote .Values.redis.urlKey }}: {{ printf "redis://:%s@%s-redis:6379/0" $password $name | b64enc }}
  {{- end }}
  {{- if .Values.s3.bundled }}
  {{ quote .Values.s3.accessKeyKey }}: {{ b64enc "mottle" }}
  {{ quote .Values.s3.secretKeyKey }}: {{ get $made .Values.s3.secretKeyKey | b64enc }}
  {{- end }}
{{- end }}

{{- if not .Values.tls.existingSecret }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata: {{- include "mottle.metadata" (list . "tls") | nindent 2 }}
data:
  {{- with (lookup "v1" "Secret" .Release.Namespace (print $name "-tls")).data }}
  {{- toYaml . | nindent 2 }}
  {{- else }}
  {{- $host := printf "%s-gateway.%s" $name .Release.Namespace }}
  {{- $hosts := list "localhost" (print $name "-gateway") $host (print $host ".svc") (print $host ".svc.cluster.local") }}
  {{- $ca := genPrivateKey "ecdsa" | genCAWithKey "mottle-ca" 3650 }}
  {{- $pair := genPrivateKey "ecdsa" | genSignedCertWithKey "mottle" (list "127.0.0.1") $hosts 3650 $ca }}
  ca.crt: {{ b64enc $ca.Cert }}
  tls.crt: {{ b64enc $pair.Cert }}
  tls.key: {{ b64enc $pair.Key }}
  {{- end }}
{{- end }}
