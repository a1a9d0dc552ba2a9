{{/* What every pod has. Service links are off, as their variables would begin with MOTTLE_. */}}
{{- define "mottle.confinedPod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "mottle.confinedContainer" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/*
The Deployment and the disruption budget of the gateway or of one pool.
Takes `root`, `values` (the gateway's or the pool's) and, for a pool, `queue`.
*/}}
{{- define "mottle.workload" -}}
{{- $root := .root }}
{{- $all := $root.Values }}
{{- $own := .values }}
{{- $gateway := not .queue }}
{{- $component := ternary "gateway" "worker" $gateway }}
{{- $suffix := list $component .queue | compact | join "-" }}
{{- $selector := include "mottle.selector" (list $root $component) | fromYaml }}
{{- if .queue }}{{ $_ := set $selector "mottle/queue" .queue }}{{ end }}
{{- $scrape := dict "prometheus.io/scrape" "true" "prometheus.io/port" "9090" }}
{{- $repository := required "set image.repository to where you pushed the image" $all.image.repository }}
{{- $image := printf "%s:%s" $repository ($all.image.tag | default $root.Chart.AppVersion) }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "mottle.metadata" (list $root $suffix) | nindent 2 }}
spec:
  {{- if not ($own.autoscaling).enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ merge dict $selector ($own.podLabels | default dict) | toJson }}
      annotations: {{ merge dict ($own.podAnnotations | default dict) $scrape | toJson }}
    spec:
      {{- include "mottle.confinedPod" $root | nindent 6 }}
      {{- range $key, $value := pick $own "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- if $gateway }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $selector }}
      {{- else }}
      terminationGracePeriodSeconds: {{ add $own.graceSeconds 10 }}
      {{- end }}
      containers:
        - name: {{ $component }}
          image: {{ $own.image | default $image | quote }}
          imagePullPolicy: {{ $all.image.pullPolicy }}
          args: [{{ ternary "serve" "worker" $gateway }}]
          {{- include "mottle.confinedContainer" $root | nindent 10 }}
          resources: {{ toJson $own.resources }}
          env: {{- include "mottle.env" . | nindent 12 }}
          ports:
            - {name: monitor, containerPort: 9090}
            {{- if $gateway }}
            - {name: grpc, containerPort: 50051}
          # Go on serving until the Service has stopped sending calls here.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
            {{- end }}
          startupProbe:
            httpGet: {path: /livez, port: monitor}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /livez, port: monitor}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: monitor}
            periodSeconds: 5
            timeoutSeconds: 3
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $gateway }}
            - {name: tls, mountPath: /etc/mottle/tls, readOnly: true}
            {{- end }}
            {{- range $own.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if $gateway }}
        - name: tls
          secret: {secretName: {{ include "mottle.tlsSecret" $root | quote }}, defaultMode: 288}  # 0440
        {{- end }}
        {{- range $own.volumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "mottle.metadata" (list $root $suffix) | nindent 2 }}
spec:
  maxUnavailable: {{ $gateway | ternary 1 "25%" }}
  # Every pod is unready while Redis or the store is down, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ toJson $selector }}
{{- end }}

{{/* The environment of a workload. Workers run plugins, so they get no token. */}}
{{- define "mottle.env" -}}
{{- $root := .root }}
{{- $s3 := $root.Values.s3 }}
{{- $redis := $root.Values.redis }}
{{- $token := $root.Values.token }}
{{- $plain := dict
  "MONITOR_LISTEN" "$(POD_IP):9090"
  "S3_ENDPOINT" ($s3.endpoint | default (printf "http://%s-s3:9000" (include "mottle.name" $root)))
  "S3_BUCKET" $s3.bucket
  "S3_REGION" $s3.region }}
{{- $secret := dict
  "REDIS_URL" (list $root $redis.existingSecret $redis.urlKey)
  "S3_ACCESS_KEY" (list $root $s3.existingSecret $s3.accessKeyKey)
  "S3_SECRET_KEY" (list $root $s3.existingSecret $s3.secretKeyKey) }}
{{- if .queue }}
  {{- $_ := merge $plain (dict "QUEUE" .queue "GRACE_SECONDS" .values.graceSeconds) }}
{{- else }}
  {{- $_ := merge $plain (dict "LISTEN" "0.0.0.0:50051" "TLS_CERT" "/etc/mottle/tls/tls.crt" "TLS_KEY" "/etc/mottle/tls/tls.key") }}
  {{- $_ := set $secret "TOKEN" (list $root $token.existingSecret $token.key) }}
{{- end -}}
- name: POD_IP
  valueFrom: {fieldRef: {fieldPath: status.podIP}}
{{- range $name, $value := mergeOverwrite $plain ($root.Values.settings | default dict) (.values.settings | default dict) }}
- name: MOTTLE_{{ $name }}
  {{- /* Without toJson, a million would become 1e+06. */}}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
{{- end }}
{{- range $name, $source := $secret }}
- name: MOTTLE_{{ $name }}
  valueFrom: {{ include "mottle.fromSecret" $source }}
{{- end }}
{{- range .values.env }}
- {{ toJson . }}
{{- end }}
{{- end }}
