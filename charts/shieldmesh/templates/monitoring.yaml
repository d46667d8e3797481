{{- $values := .Values.monitoring | default dict }}
{{- if $values.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "shieldmesh.monitoring" (list . "shieldmesh-sidecars" $values.labels) }}
spec:
  namespaceSelector: {any: true}
  selector:
    matchLabels: {shieldmesh.io/injected: "true"}
  podMetricsEndpoints:
  - port: shieldmesh
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "shieldmesh.monitoring" (list . "shieldmesh" $values.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "shieldmesh.selector" "operator" | nindent 6 }}
  podMetricsEndpoints:
  - port: metrics
{{- if .Values.sharedFilter.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "shieldmesh.monitoring" (list . "shieldmesh-filter" $values.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "shieldmesh.selector" "filter" | nindent 6 }}
  podMetricsEndpoints:
  - port: health
{{- end }}
{{- end }}
{{- if $values.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "shieldmesh.monitoring" (list . "shieldmesh" $values.labels) }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $values.dashboard }}
---
apiVersion: v1
kind: ConfigMap
{{ include "shieldmesh.monitoring" (list . "shieldmesh-dashboard" (merge (dict "grafana_dashboard" "1") (default dict $values.labels))) }}
data:
  shieldmesh.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
