{{ include "mottle.workload" (dict "root" . "values" .Values.gateway) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "mottle.metadata" (list . "gateway") | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "mottle.selector" (list . "gateway") | nindent 4 }}
  ports:
    # A mesh takes the name to mean that the gateway ends TLS itself.
    - {name: tls, port: {{ .Values.service.port }}, targetPort: grpc}
