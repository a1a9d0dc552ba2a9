{{- $s3 := .Values.s3 }}
{{- if list $s3.endpoint $s3.existingSecret | compact | len | ne (ternary 0 2 $s3.bundled) }}
{{- fail "set either s3.endpoint and s3.existingSecret, or s3.bundled=true for evaluation" }}
{{- end }}
{{- if $s3.bundled }}
{{- $selector := include "mottle.selector" (list . "s3") | fromYaml | toJson }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "mottle.metadata" (list . "s3") | nindent 2 }}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {{ $selector }}}
  template:
    metadata: {labels: {{ $selector }}}
    spec:
      {{- include "mottle.confinedPod" . | nindent 6 }}
      containers:
        - name: s3
          image: {{ quote $s3.image }}
          args: [server, /data, --address, "0.0.0.0:9000", --certs-dir, /tmp/certs]
          {{- include "mottle.confinedContainer" . | nindent 10 }}
          resources: {{ toJson $s3.resources }}
          env:
            - name: MINIO_ROOT_USER
              valueFrom: {{ include "mottle.fromSecret" (list . "" $s3.accessKeyKey) }}
            - name: MINIO_ROOT_PASSWORD
              valueFrom: {{ include "mottle.fromSecret" (list . "" $s3.secretKeyKey) }}
            - {name: MINIO_BROWSER, value: "off"}
            - {name: MINIO_UPDATE, value: "off"}
          ports: [{name: s3, containerPort: 9000}]
          readinessProbe:
            httpGet: {path: /minio/health/cluster, port: s3}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /minio/health/live, port: s3}
            initialDelaySeconds: 30
            timeoutSeconds: 5
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: {{ include "mottle.name" . }}-s3
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "mottle.metadata" (list . "s3") | nindent 2 }}
  # It holds every corpus, model and labeling, so it outlives the release.
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ quote $s3.size }}}}
  {{- with $s3.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "mottle.metadata" (list . "s3") | nindent 2 }}
spec:
  selector: {{ $selector }}
  ports: [{name: http, port: 9000, targetPort: s3}]
{{- end }}
