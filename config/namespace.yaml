apiVersion: v1
kind: Namespace
metadata:
  name: shieldmesh-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
