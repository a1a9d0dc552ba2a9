{{- if eq .Values.redis.bundled (not (empty .Values.redis.existingSecret)) }}
{{- fail "set either redis.existingSecret, or redis.bundled=true for evaluation" }}
{{- end }}
{{- if .Values.redis.bundled }}
{{- $selector := include "mottle.selector" (list . "redis") | fromYaml | toJson }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "mottle.metadata" (list . "redis") | nindent 2 }}
spec:
  # Two at once would split the leases. Nothing is saved, as jobs outlive an empty Redis.
  strategy: {type: Recreate}
  selector: {matchLabels: {{ $selector }}}
  template:
    metadata: {labels: {{ $selector }}}
    spec:
      {{- include "mottle.confinedPod" . | nindent 6 }}
      containers:
        - name: redis
          image: {{ quote .Values.redis.image }}
          command: [redis-server]
          args: [--bind, $(POD_IP), --port, "6379", --save, "", --requirepass, $(PASSWORD)]
          {{- include "mottle.confinedContainer" . | nindent 10 }}
          resources: {{ toJson .Values.redis.resources }}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: PASSWORD
              valueFrom: {{ include "mottle.fromSecret" (list . "" "redis-password") }}
          ports: [{name: redis, containerPort: 6379}]
          readinessProbe: {tcpSocket: {port: redis}, periodSeconds: 5}
          livenessProbe: {tcpSocket: {port: redis}}
---
apiVersion: v1
kind: Service
metadata: {{- include "mottle.metadata" (list . "redis") | nindent 2 }}
spec:
  selector: {{ $selector }}
  ports: [{name: redis, port: 6379, targetPort: redis}]
{{- end }}
