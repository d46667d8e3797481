{{- if .Values.sharedFilter.enabled }}
{{- $values := .Values.sharedFilter }}
{{- $credentials := list }}
{{- range $endpoint := .Values.endpoints }}
{{- with dig "credential" "secret" nil $endpoint }}
{{- $items := list (dict "key" .key "path" $endpoint.name) }}
{{- $credentials = append $credentials (dict "secret" (dict "name" .name "items" $items "optional" true)) }}
{{- end }}
{{- end }}
{{- $metadata := include "shieldmesh.metadata" (list . "shieldmesh-filter" "filter") }}
apiVersion: v1
kind: ServiceAccount
{{ $metadata }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Service
{{ $metadata }}
spec:
  selector:
    {{- include "shieldmesh.selector" "filter" | nindent 4 }}
  ports:
  - {name: grpc, port: 9002, targetPort: grpc, appProtocol: kubernetes.io/h2c}
  - {name: metrics, port: 9003, targetPort: health, appProtocol: http}
---
apiVersion: apps/v1
kind: Deployment
{{ $metadata }}
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels:
      {{- include "shieldmesh.selector" "filter" | nindent 6 }}
  template:
    {{- include "shieldmesh.pod" (list . "filter" $values) | nindent 4 }}
      serviceAccountName: shieldmesh-filter
      # The preStop sleep and the drain of long streams, with time to spare.
      terminationGracePeriodSeconds: 315
      containers:
      - name: filter
        image: {{ include "shieldmesh.image" (list . .Values.filter.image) | quote }}
        imagePullPolicy: {{ .Values.filter.image.pullPolicy }}
        args:
        - --listen=:9002
        - --admin=:9003
        - --operator=https://shieldmesh.{{ .Release.Namespace }}.svc:8443
        - --operator-ca=/var/run/shieldmesh/ca.crt
        - --token-file=/var/run/shieldmesh/token
        - --state-dir=/var/lib/shieldmesh
        - --drain-timeout=5m
        {{- with include "shieldmesh.memory" (list $values.resources 1) }}
        - --max-buffered={{ . }}
        {{- end }}
        env:
        {{- range $name, $value := .Values.otel }}
        - {name: {{ $name }}, value: {{ include "shieldmesh.text" $value | quote }}}
        {{- end }}
        - {name: SHIELDMESH_ENDPOINTS, value: {{ toJson (dict "endpoints" (default list .Values.endpoints)) | quote }}}
        {{- if include "shieldmesh.memory" (list $values.resources 1) }}
        - {name: GOMEMLIMIT, value: {{ include "shieldmesh.memory" (list $values.resources 7) | quote }}}
        {{- end }}
        ports:
        - {name: grpc, containerPort: 9002}
        - {name: health, containerPort: 9003}
        resources: {{ toJson $values.resources }}
        {{- include "shieldmesh.container" . | nindent 8 }}
        volumeMounts:
        - {name: identity, mountPath: /var/run/shieldmesh, readOnly: true}
        - {name: state, mountPath: /var/lib/shieldmesh}
        {{- if $credentials }}
        - {name: endpoints, mountPath: /var/run/shieldmesh-endpoints, readOnly: true}
        {{- end }}
      volumes:
      {{- with $credentials }}
      - {name: endpoints, projected: {sources: {{ toJson . }}}}
      {{- end }}
      - name: identity
        projected:
          sources:
          - serviceAccountToken: {audience: shieldmesh.io, path: token, expirationSeconds: 3600}
          # The operator writes it when it first starts.
          - configMap: {name: shieldmesh-ca}
      - {name: state, emptyDir: {sizeLimit: 256Mi}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ $metadata }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shieldmesh-filter}
  minReplicas: {{ $values.autoscaling.minReplicas }}
  maxReplicas: {{ $values.autoscaling.maxReplicas }}
  metrics:
  - type: Resource
    resource:
      name: cpu
      target: {type: Utilization, averageUtilization: {{ $values.autoscaling.targetCPUUtilization }}}
---
{{ include "shieldmesh.budget" (list . "shieldmesh-filter" "filter") }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ $metadata }}
spec:
  podSelector:
    matchLabels:
      {{- include "shieldmesh.selector" "filter" | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
  - ports: [{port: 9002}]
    from:
    - namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson $values.gatewayNamespaces }}}
  - ports: [{port: 9003}]
{{- end }}
