# Guards one route of Envoy Gateway. It needs the chart's shared filter.
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata:
  name: chat-route
spec:
  targetRefs:
  - {group: gateway.networking.k8s.io, kind: HTTPRoute, name: chat}
  detectors:
    pii: {enabled: true}
