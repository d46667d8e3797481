{{/* The labels that select a component's pods. Takes the component's name. */}}
{{- define "shieldmesh.selector" -}}
app.kubernetes.io/name: shieldmesh
app.kubernetes.io/instance: shieldmesh
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* The metadata of a namespaced object. Takes (list $ NAME COMPONENT). */}}
{{- define "shieldmesh.metadata" -}}
metadata:
  name: {{ index . 1 }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels:
    {{- include "shieldmesh.selector" (last .) | nindent 4 }}
{{- end }}

{{/* An image's reference. Takes (list $ IMAGE_VALUES). */}}
{{- define "shieldmesh.image" -}}
{{- $image := last . -}}
{{- if $image.digest -}}
{{ $image.repository }}@{{ $image.digest }}
{{- else -}}
{{ $image.repository }}:{{ $image.tag | default (first .).Chart.AppVersion }}
{{- end -}}
{{- end }}

{{/* A pod template, up to its containers. Takes (list $ COMPONENT ITS_VALUES). */}}
{{- define "shieldmesh.pod" -}}
{{- $component := index . 1 -}}
{{- $values := last . -}}
metadata:
  labels:
    {{- include "shieldmesh.selector" $component | nindent 4 }}
    sidecar.istio.io/inject: "false"
    istio.io/dataplane-mode: none
  {{- with $values.podAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  enableServiceLinks: false
  {{- with (first .).Values.imagePullSecrets }}
  imagePullSecrets: {{ toJson . }}
  {{- end }}
  {{- with $values.priorityClassName }}
  priorityClassName: {{ quote . }}
  {{- end }}
  {{- with $values.nodeSelector }}
  nodeSelector: {{ toJson . }}
  {{- end }}
  {{- with $values.tolerations }}
  tolerations: {{ toJson . }}
  {{- end }}
  topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "shieldmesh.selector" $component | nindent 8 }}
{{- end }}

{{/* What both containers have. Each names one of its ports "health". */}}
{{- define "shieldmesh.container" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
startupProbe:
  httpGet: {path: /healthz, port: health}
  periodSeconds: 2
  failureThreshold: 90
livenessProbe:
  httpGet: {path: /healthz, port: health}
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /readyz, port: health}
  periodSeconds: 5
  timeoutSeconds: 5
lifecycle:
  # Keep serving until the Service has stopped sending here.
  preStop: {sleep: {seconds: 5}}
{{- end }}

{{/* A component's disruption budget. Takes (list $ NAME COMPONENT). */}}
{{- define "shieldmesh.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "shieldmesh.metadata" . }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "shieldmesh.selector" (last .) | nindent 6 }}
{{- end }}

{{/* What every webhook has. Takes (list $ PATH). The operator adds the caBundle. */}}
{{- define "shieldmesh.webhook" -}}
admissionReviewVersions: [v1]
sideEffects: None
clientConfig:
  service: {name: shieldmesh, namespace: {{ (first .).Release.Namespace | quote }}, path: {{ last . }}}
{{- end }}

{{/* Eighths of a memory limit, in bytes, or nothing if there is none. Takes (list RESOURCES EIGHTHS). */}}
{{- define "shieldmesh.memory" -}}
{{- $limit := ((first .).limits).memory | default 0 | toString -}}
{{- $unit := regexFind "[kKMGT]i?$" $limit -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- with mulf (trimSuffix $unit $limit) (get $units $unit) (last .) 0.125 | int64 }}{{ . }}{{ end -}}
{{- end }}

{{/* The metadata of a monitoring object. Takes (list $ NAME MORE_LABELS). */}}
{{- define "shieldmesh.monitoring" -}}
{{ include "shieldmesh.metadata" (list (first .) (index . 1) "monitoring") }}
  {{- with last . }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}

{{/* A value as text. toString would give a large number an exponent. */}}
{{- define "shieldmesh.text" -}}
{{ ternary . (toJson .) (kindIs "string" .) }}
{{- end }}
