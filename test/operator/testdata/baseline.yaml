apiVersion: shieldmesh.io/v1alpha1
kind: ClusterShieldPolicy
metadata: {name: baseline}
spec:
  namespaceSelector: {matchLabels: {agents: "true"}}
  requireInjection: true
  rego: |
    package shield

    block contains "huge is not approved" if input.model == "huge"
