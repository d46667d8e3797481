# A baseline for the namespaces labelled agents=true, whose pods all get the filter.
apiVersion: shieldmesh.io/v1alpha1
kind: ClusterShieldPolicy
metadata:
  name: baseline
spec:
  namespaceSelector:
    matchLabels: {agents: "true"}
  requireInjection: true
  rules:
  - name: no-secrets-to-providers
    match: {types: [secret], surfaces: [user, tool_result], minSeverity: high}
    action: Redact
