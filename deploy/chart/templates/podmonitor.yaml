{{- if .Values.prometheus.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "mottle.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (include "mottle.labels" . | fromYaml) .Values.prometheus.podMonitor.labels | toJson }}
spec:
  selector:
    matchLabels: {{- include "mottle.labels" . | nindent 6 }}
  podMetricsEndpoints: [{port: monitor, interval: 15s}]
{{- end }}
