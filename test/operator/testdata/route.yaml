apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: chat}
spec:
  parentRefs:
  - {name: shared, namespace: envoy-gateway-system}
  rules:
  - backendRefs: [{name: model, port: 80}]
