{{- range $queue, $changes := .Values.pools }}
{{- $pool := mergeOverwrite (deepCopy $.Values.worker) $changes }}
{{ include "mottle.workload" (dict "root" $ "values" $pool "queue" $queue) }}
{{- if ($pool.autoscaling).enabled }}
{{- $name := include "mottle.name" $ }}
{{- $series := printf `{namespace="%s",pod=~"%s-gateway-.*",queue="%s"}` $.Release.Namespace $name $queue }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "mottle.metadata" (list $ $queue) | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ $name }}-worker-{{ $queue }}
  minReplicaCount: {{ $pool.autoscaling.minReplicas }}
  maxReplicaCount: {{ $pool.autoscaling.maxReplicas }}
  # A new pool gets no jobs until one of its workers has started and listed its plugins.
  initialCooldownPeriod: 900
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ required "autoscaling needs prometheus.address" $.Values.prometheus.address | quote }}
        # Every gateway reports every queue.
        query: {{ printf "max(mottle_queue_depth%s + mottle_running_steps%s)" $series $series | quote }}
        threshold: {{ quote $pool.autoscaling.stepsPerWorker }}
        # Missing metrics must not pass for an empty queue.
        ignoreNullValues: "false"
{{- end }}
{{- end }}
