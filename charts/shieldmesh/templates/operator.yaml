{{- $metadata := include "shieldmesh.metadata" (list . "shieldmesh" "operator") -}}
apiVersion: v1
kind: ServiceAccount
{{ $metadata }}
---
apiVersion: v1
kind: Service
{{ $metadata }}
spec:
  selector:
    {{- include "shieldmesh.selector" "operator" | nindent 4 }}
  ports:
  - {name: webhooks, port: 443, targetPort: webhooks, appProtocol: tls}
  - {name: bundles, port: 8443, targetPort: bundles, appProtocol: tls}
  - {name: metrics, port: 8080, targetPort: metrics, appProtocol: http}
---
apiVersion: apps/v1
kind: Deployment
{{ $metadata }}
spec:
  replicas: {{ .Values.operator.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "shieldmesh.selector" "operator" | nindent 6 }}
  template:
    {{- include "shieldmesh.pod" (list . "operator" .Values.operator) | nindent 4 }}
      serviceAccountName: shieldmesh
      containers:
      - name: operator
        image: {{ include "shieldmesh.image" (list . .Values.operator.image) | quote }}
        imagePullPolicy: {{ .Values.operator.image.pullPolicy }}
        args:
        - --namespace={{ .Release.Namespace }}
        - --pod-ip=$(POD_IP)
        - --log-level={{ .Values.operator.logLevel }}
        - {{ print "--filter-image=" (include "shieldmesh.image" (list . .Values.filter.image)) | quote }}
        - --filter-pull-policy={{ .Values.filter.image.pullPolicy }}
        - {{ print "--filter-resources=" (toJson .Values.filter.resources) | quote }}
        {{- with .Values.endpoints }}
        - {{ print "--filter-endpoints=" (toJson (dict "endpoints" .)) | quote }}
        {{- end }}
        {{- range $name, $value := .Values.otel }}
        - {{ print "--filter-otel=" $name "=" (include "shieldmesh.text" $value) | quote }}
        {{- end }}
        - --istio-root-namespace={{ .Values.istio.rootNamespace }}
        {{- if .Values.sharedFilter.enabled }}
        - --shared-filter=shieldmesh-filter
        - --allow-tenant-rego={{ .Values.sharedFilter.allowTenantRego }}
        {{- end }}
        {{- range .Values.exemptNamespaces }}
        - --exempt-namespace={{ . }}
        {{- end }}
        {{- range .Values.polling.hosts }}
        - {{ print "--poll-host=" . | quote }}
        {{- end }}
        {{- range .Values.polling.networks }}
        - {{ print "--poll-network=" . | quote }}
        {{- end }}
        {{- if .Values.certManager.enabled }}
        - --cert-dir=/etc/shieldmesh/tls
        {{- end }}
        env:
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        {{- with include "shieldmesh.memory" (list .Values.operator.resources 7) }}
        - {name: GOMEMLIMIT, value: {{ quote . }}}
        {{- end }}
        ports:
        - {name: webhooks, containerPort: 9443}
        - {name: bundles, containerPort: 8443}
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        resources: {{ toJson .Values.operator.resources }}
        {{- include "shieldmesh.container" . | nindent 8 }}
      {{- if .Values.certManager.enabled }}
        volumeMounts:
        - {name: tls, mountPath: /etc/shieldmesh/tls, readOnly: true}
      volumes:
      - {name: tls, secret: {secretName: shieldmesh-tls}}
      {{- end }}
---
{{ include "shieldmesh.budget" (list . "shieldmesh" "operator") }}
