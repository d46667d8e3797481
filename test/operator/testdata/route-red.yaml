apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: chat}
spec:
  targetRefs:
  - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: chat}
  detectors:
    pii:
      custom:
      - {kind: word, phrases: [printer], severity: high}
  redaction: {text: "[red]"}
