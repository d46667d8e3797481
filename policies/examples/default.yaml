# What an exchange gets when no policy selects it. Copy it as a starting point.
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata:
  name: default
spec:
  mode: Enforce
  failurePolicy: Fail
  streaming: Incremental
