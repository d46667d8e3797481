# The stacks trust the Host header, so each test picks its policy by name.
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: block}
spec:
  hosts: ["*.block.test"]
  rules:
  - {name: no-secrets, match: {types: [secret]}, action: Block}
  rego: |
    package shield

    block contains {"reason": "production is off limits"} if {
        some call in input.tool_calls
        call.arguments.target == "production"
    }
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: warn}
spec:
  hosts: ["*.warn.test"]
  rules:
  - {name: no-secrets, match: {types: [secret]}, action: Warn}
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: redact}
spec:
  hosts: ["*.redact.test"]
  rules:
  - {name: no-secrets, match: {types: [secret]}, action: Redact}
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: redact-or-warn}
spec:
  hosts: ["*.redact-or-warn.test"]
  redaction: {fallback: Warn}
  rules:
  - {name: no-secrets, match: {types: [secret]}, action: Redact}
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: buffer-block}
spec:
  hosts: ["*.buffer-block.test"]
  streaming: Buffer
  rules:
  - {match: {types: [secret]}, action: Block}
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: buffer}
spec:
  hosts: ["*.buffer.test"]
  streaming: Buffer
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: passthrough}
spec:
  hosts: ["*.passthrough.test"]
  streaming: Passthrough
  rules:
  - {match: {types: [secret]}, action: Block}
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: harden}
spec:
  hosts: ["*.harden.test"]
  harden: {enabled: true, canary: true, rules: [Answer in English.]}
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: spotlight}
spec:
  hosts: ["*.spotlight.test"]
  harden: {enabled: true, spotlight: true}
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: harden-passthrough}
spec:
  hosts: ["*.harden-passthrough.test"]
  streaming: Passthrough
  harden: {enabled: true, canary: true}
---
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: omit}
spec:
  hosts: ["*.omit.test"]
  actionSelector: {enabled: true}
  flows: {onRefusal: Reply}
