apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: models}
spec:
  selector: {matchLabels: {app: agent}}
  rego: |
    package shield

    block contains "small is not approved" if input.model == "small"
