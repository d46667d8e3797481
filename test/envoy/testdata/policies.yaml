# The tests' stacks trust the Host header, so each test picks its policy by name.
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: audit}
spec:
  hosts: ["*.audit.test"]
  mode: Audit
  harden: {enabled: true, canary: true}
  detectors: {canary: {token: violet-Heron_7731}}
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: warn}
spec:
  hosts: ["*.warn.test"]
  rules:
  - {match: {types: [injection, secret]}, action: Warn}
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: redact}
spec:
  hosts: ["*.redact.test"]
  rules:
  - {match: {types: [secret]}, action: Redact}
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: block}
spec:
  hosts: ["*.block.test"]
  rules:
  - {match: {types: [injection, secret]}, action: Block}
  rego: |
    package shield

    block contains {"reason": "production is off limits"} if {
        some call in input.tool_calls
        call.arguments.target == "production"
    }
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: websocket}
spec:
  hosts: ["*.websocket.test"]
  rules:
  - {match: {kinds: [websocket]}, action: Allow}
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: ignore}
spec:
  hosts: ["*.ignore.test"]
  failurePolicy: Ignore
