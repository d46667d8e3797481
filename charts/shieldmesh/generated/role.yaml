---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shieldmesh
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  - pods
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - shieldmesh
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - gateway.envoyproxy.io
  resources:
  - envoyextensionpolicies
  verbs:
  - create
  - delete
  - list
  - patch
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - httproutes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - networking.istio.io
  resources:
  - envoyfilters
  verbs:
  - create
  - delete
  - list
  - patch
  - watch
- apiGroups:
  - shieldmesh.io
  resources:
  - clustermcpserverpins
  - clustershieldpolicies
  - mcpserverpins
  - shieldpolicies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - shieldmesh.io
  resources:
  - clustermcpserverpins/status
  - mcpserverpins/status
  verbs:
  - update
- apiGroups:
  - shieldmesh.io
  resources:
  - clustershieldpolicies/status
  - shieldpolicies/status
  verbs:
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: shieldmesh
  namespace: shieldmesh-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - shieldmesh-ca
  resources:
  - configmaps
  verbs:
  - get
  - update
- apiGroups:
  - ""
  resources:
  - configmaps
  - secrets
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resourceNames:
  - shieldmesh-keys
  resources:
  - secrets
  verbs:
  - get
  - update
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - patch
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - shieldmesh
  resources:
  - leases
  verbs:
  - get
  - update
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - referencegrants
  verbs:
  - create
  - delete
  - list
  - patch
  - watch
