apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shieldmesh-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: {{ quote .Values.rbac.aggregate }}
rules:
- apiGroups: [shieldmesh.io]
  resources: [shieldpolicies, mcpserverpins]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shieldmesh-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: {{ quote .Values.rbac.aggregate }}
rules:
- apiGroups: [shieldmesh.io]
  resources: [shieldpolicies]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
- apiGroups: [shieldmesh.io]
  resources: [mcpserverpins]
  verbs: [get, list, watch]
---
# Any write to a pin approves something, so this role is never aggregated. A
# RoleBinding grants one namespace's pins, and a ClusterRoleBinding all of them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shieldmesh-pin-approver
rules:
- apiGroups: [shieldmesh.io]
  resources: [mcpserverpins, clustermcpserverpins]
  verbs: [get, list, watch, create, update, patch, delete]
