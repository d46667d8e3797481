apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: chat}
spec:
  targetRefs:
  - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: chat}
  rego: |
    package shield

    block contains "tiny is not approved" if input.model == "tiny"
