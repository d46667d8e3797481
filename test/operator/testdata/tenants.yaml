# Agents have no rights. Developers write policies, and a reviewer approves pins.
apiVersion: v1
kind: Namespace
metadata: {name: red, labels: {agents: "true"}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: red, name: agent}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: red, name: developer}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: red, name: developer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: shieldmesh-edit}
subjects: [{kind: ServiceAccount, namespace: red, name: developer}]
---
apiVersion: v1
kind: Namespace
metadata: {name: blue, labels: {agents: "true"}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: blue, name: agent}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: blue, name: developer}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: blue, name: developer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: shieldmesh-edit}
subjects: [{kind: ServiceAccount, namespace: blue, name: developer}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: red, name: reviewer}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: red, name: reviewer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: shieldmesh-pin-approver}
subjects: [{kind: ServiceAccount, namespace: red, name: reviewer}]
