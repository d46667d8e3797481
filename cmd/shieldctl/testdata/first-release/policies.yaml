apiVersion: shieldmesh.io/v1alpha1
kind: ClusterShieldPolicy
metadata: {name: baseline}
spec:
  mode: Audit
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: support, namespace: agents}
spec:
  failurePolicy: Fail
  detectors:
    pii: {enabled: true}
    exfiltration: {allowedDomains: [example.com]}
  rules:
  - match: {types: [pii], surfaces: [user]}
    action: Redact
  rego: |
    package shield

    block contains {"reason": "this model is not approved"} if {
        input.phase == "request"
        input.model == "gpt-3.5-turbo"
    }
