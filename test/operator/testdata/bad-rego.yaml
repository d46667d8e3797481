apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: models}
spec:
  selector: {matchLabels: {app: agent}}
  rego: |
    package shield

    block contains "tiny is not approved" if {
        starts_with(input.model, "tiny")
    }
