# A cluster has one installation, so the objects are named shieldmesh whatever the
# release is called.

# Secrets in the release's namespace. Sidecars are pulled with their own pod's.
imagePullSecrets: []

crds:
  # Install and upgrade the CRDs with the release. Uninstalling always keeps them.
  install: true

operator:
  image:
    repository: shieldmesh/operator
    # The default is the chart's appVersion. A digest takes the tag's place.
    tag: ""
    digest: ""
    pullPolicy: IfNotPresent
  replicas: 2
  logLevel: info
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []

# The filter's image, and its resources as a sidecar. A filter, shared or not, buffers
# at most an eighth of its memory limit.
filter:
  image:
    repository: shieldmesh/extproc
    tag: ""
    digest: ""
    pullPolicy: IfNotPresent
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}

# Filters that the routes of Envoy Gateway share. Policies with targetRefs need them.
sharedFilter:
  enabled: false
  # Let them run the Rego of namespaced policies, whose cost all tenants then share.
  allowTenantRego: false
  # Where Envoy's pods run. The filter believes what its caller says about a route,
  # so a NetworkPolicy admits only these namespaces.
  gatewayNamespaces: [envoy-gateway-system]
  autoscaling:
    minReplicas: 2
    maxReplicas: 10
    targetCPUUtilization: 70
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 1Gi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []

# Model servers that policies may name: see docs/detectors/judges.md. A filter reads
# each Secret from its own namespace, which for a sidecar is its pod's.
endpoints: []
# - name: judge
#   kind: chat
#   url: http://vllm.models.svc:8000/v1
#   model: my-model
#   credential: {secret: {name: judge, key: token}}
#   namespaces: [agents]

istio:
  # Policies are refused here, where an EnvoyFilter would affect the whole mesh.
  rootNamespace: istio-system

# Namespaces in which injection is never required, beside Kubernetes' own, Istio's
# and the release's.
exemptNamespaces: []

# Pins may have the operator poll only these hosts, and those may resolve only to
# public addresses or to these networks, as CIDRs.
polling:
  hosts: []
  networks: []

# OTEL_* variables for the sidecars and the shared filter: see docs/observability.md.
# Whoever can read a pod can read them, so put no credential here.
otel: {}
#   OTEL_EXPORTER_OTLP_ENDPOINT: http://collector.observability.svc:4318

monitoring:
  # PodMonitors and a PrometheusRule. They need the Prometheus Operator's CRDs.
  podMonitor: false
  alerts: false
  # A ConfigMap that Grafana's dashboard sidecar picks up.
  dashboard: false
  # Labels for all of these, such as the one by which your Prometheus selects them.
  labels: {}

certManager:
  # Have cert-manager issue the operator's certificate. Otherwise it is its own CA.
  enabled: false
  # An issuer of your own, which must supply ca.crt. Without it, the chart makes one.
  issuerRef: {}

rbac:
  # Add shieldmesh-view and shieldmesh-edit to Kubernetes' view, edit and admin roles.
  aggregate: true
