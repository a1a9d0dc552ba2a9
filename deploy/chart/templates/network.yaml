{{- /* Policies add up, and a rule with no peers or no ports allows all: such rules are left out. */}}
{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $release := include "mottle.labels" $ | fromYaml }}
{{- $in := dict "key" "app.kubernetes.io/component" "operator" "In" }}
{{- $mottle := dict "matchLabels" $release "matchExpressions" (list (merge (dict "values" (list "gateway" "worker")) $in)) | toJson }}
{{- $bundled := dict "matchLabels" $release "matchExpressions" (list (merge (dict "values" (list "redis" "s3")) $in)) | toJson }}
{{- $ports := .ports }}
{{- with $.Values.s3.endpoint }}
  {{- $given := regexFind ":[0-9]+$" (urlParse .).host | trimPrefix ":" }}
  {{- $ports = append $ports ($given | default (hasPrefix "https:" . | ternary 443 80)) }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "mottle.metadata" (list $ "pods") | nindent 2 }}
spec:
  podSelector: {{ $mottle }}
  policyTypes: [Ingress, Egress]
  {{- with .scrapers }}
  ingress:
    - from: {{ toJson . }}
      ports: [{port: 9090}]
  {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to: [{podSelector: {{ $bundled }}}]
      ports: [{port: 6379}, {port: 9000}]
    {{- if and .destinations $ports }}
    - to: {{ toJson .destinations }}
      ports:
        {{- range toStrings $ports | uniq }}
        - port: {{ . }}
        {{- end }}
    {{- end }}
{{- with .clients }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "mottle.metadata" (list $ "clients") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "mottle.selector" (list $ "gateway") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from: {{ toJson . }}
      ports: [{port: 50051}]
{{- end }}
{{- if or $.Values.redis.bundled $.Values.s3.bundled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "mottle.metadata" (list $ "bundled") | nindent 2 }}
spec:
  podSelector: {{ $bundled }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {{ $mottle }}}]
      ports: [{port: 6379}, {port: 9000}]
{{- end }}
{{- end }}
{{- end }}
