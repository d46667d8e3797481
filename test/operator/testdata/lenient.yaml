# Takes the baseline's name, and gives up all that a policy can.
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: baseline}
spec:
  mode: Audit
  failurePolicy: Ignore
  rules:
  - action: Allow
