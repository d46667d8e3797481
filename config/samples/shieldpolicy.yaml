# Records what the default policy would do, for every pod of the namespace.
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata:
  name: audit
spec:
  mode: Audit
