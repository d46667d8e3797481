# In the phase that a long model name starts with, this Rego would run for hours.
apiVersion: v1
kind: List
items:
- apiVersion: shieldmesh.io/v1alpha1
  kind: ShieldPolicy
  metadata: {name: slow}
  spec:
    hosts: ["*.slow.test"]
    rego: &rego |
      package shield

      block contains "unreachable" if {
          startswith(input.model, input.phase)
          letters := split(input.model, "")
          some a in letters
          some b in letters
          some c in letters
          some d in letters
          some e in letters
          concat("", [a, b, c, d, e]) == "never"
      }
- apiVersion: shieldmesh.io/v1alpha1
  kind: ShieldPolicy
  metadata: {name: slow-ignore}
  spec:
    hosts: ["*.slow-ignore.test"]
    failurePolicy: Ignore
    rego: *rego
