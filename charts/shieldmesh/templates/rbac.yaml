{{- /* The operator's ClusterRole and Role come from the markers beside the code that needs each right. */}}
{{ .Files.Get "generated/role.yaml" | replace "namespace: shieldmesh-system" (print "namespace: " (quote .Release.Namespace)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: shieldmesh
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: shieldmesh}
subjects:
- {kind: ServiceAccount, name: shieldmesh, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "shieldmesh.metadata" (list . "shieldmesh" "operator") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: shieldmesh}
subjects:
- {kind: ServiceAccount, name: shieldmesh, namespace: {{ quote .Release.Namespace }}}
