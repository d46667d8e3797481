---
# Source: shieldmesh/templates/operator.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shieldmesh
  namespace: "shieldmesh-system"
  labels:
    app.kubernetes.io/name: shieldmesh
    app.kubernetes.io/instance: shieldmesh
    app.kubernetes.io/component: operator
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: shieldmesh
      app.kubernetes.io/instance: shieldmesh
      app.kubernetes.io/component: operator

---
# Source: shieldmesh/templates/operator.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shieldmesh
  namespace: "shieldmesh-system"
  labels:
    app.kubernetes.io/name: shieldmesh
    app.kubernetes.io/instance: shieldmesh
    app.kubernetes.io/component: operator
---
# Source: shieldmesh/templates/rbac.yaml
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
# Source: shieldmesh/templates/tenant-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shieldmesh-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [shieldmesh.io]
  resources: [shieldpolicies, mcpserverpins]
  verbs: [get, list, watch]
---
# Source: shieldmesh/templates/tenant-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shieldmesh-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [shieldmesh.io]
  resources: [shieldpolicies]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
- apiGroups: [shieldmesh.io]
  resources: [mcpserverpins]
  verbs: [get, list, watch]
---
# Source: shieldmesh/templates/tenant-roles.yaml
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

---
# Source: shieldmesh/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: shieldmesh
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: shieldmesh}
subjects:
- {kind: ServiceAccount, name: shieldmesh, namespace: "shieldmesh-system"}
---
# Source: shieldmesh/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: shieldmesh
  namespace: "shieldmesh-system"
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
---
# Source: shieldmesh/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: shieldmesh
  namespace: "shieldmesh-system"
  labels:
    app.kubernetes.io/name: shieldmesh
    app.kubernetes.io/instance: shieldmesh
    app.kubernetes.io/component: operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: shieldmesh}
subjects:
- {kind: ServiceAccount, name: shieldmesh, namespace: "shieldmesh-system"}

---
# Source: shieldmesh/templates/operator.yaml
apiVersion: v1
kind: Service
metadata:
  name: shieldmesh
  namespace: "shieldmesh-system"
  labels:
    app.kubernetes.io/name: shieldmesh
    app.kubernetes.io/instance: shieldmesh
    app.kubernetes.io/component: operator
spec:
  selector:
    app.kubernetes.io/name: shieldmesh
    app.kubernetes.io/instance: shieldmesh
    app.kubernetes.io/component: operator
  ports:
  - {name: webhooks, port: 443, targetPort: webhooks, appProtocol: tls}
  - {name: bundles, port: 8443, targetPort: bundles, appProtocol: tls}
  - {name: metrics, port: 8080, targetPort: metrics, appProtocol: http}
---
# Source: shieldmesh/templates/operator.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shieldmesh
  namespace: "shieldmesh-system"
  labels:
    app.kubernetes.io/name: shieldmesh
    app.kubernetes.io/instance: shieldmesh
    app.kubernetes.io/component: operator
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: shieldmesh
      app.kubernetes.io/instance: shieldmesh
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shieldmesh
        app.kubernetes.io/instance: shieldmesh
        app.kubernetes.io/component: operator
        sidecar.istio.io/inject: "false"
        istio.io/dataplane-mode: none
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      enableServiceLinks: false
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: shieldmesh
            app.kubernetes.io/instance: shieldmesh
            app.kubernetes.io/component: operator
      serviceAccountName: shieldmesh
      containers:
      - name: operator
        image: "shieldmesh/operator:0.1.0"
        imagePullPolicy: IfNotPresent
        args:
        - --namespace=shieldmesh-system
        - --pod-ip=$(POD_IP)
        - --log-level=info
        - "--filter-image=shieldmesh/extproc:0.1.0"
        - --filter-pull-policy=IfNotPresent
        - "--filter-resources={\"limits\":{\"memory\":\"512Mi\"},\"requests\":{\"cpu\":\"100m\",\"memory\":\"128Mi\"}}"
        - --istio-root-namespace=istio-system
        env:
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: GOMEMLIMIT, value: "939524096"}
        ports:
        - {name: webhooks, containerPort: 9443}
        - {name: bundles, containerPort: 8443}
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        resources: {"limits":{"memory":"1Gi"},"requests":{"cpu":"100m","memory":"256Mi"}}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        startupProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 2
          failureThreshold: 90
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
          timeoutSeconds: 5
        lifecycle:
          # Keep serving until the Service has stopped sending here.
          preStop: {sleep: {seconds: 5}}
---
# Source: shieldmesh/templates/mutating-webhook.yaml
# The operator adds entries here that fail closed, for the namespaces in which a
# ClusterShieldPolicy requires injection. This object also owns what the operator
# writes for Istio and Envoy Gateway, so that uninstalling removes all of it.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: shieldmesh
webhooks:
- name: inject.shieldmesh.io
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {name: shieldmesh, namespace: "shieldmesh-system", path: /inject}
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    operations: [CREATE, UPDATE]
    resources: [pods]
  matchConditions:
  - name: asks-for-the-sidecar-or-claims-to-have-it
    expression: >-
      oldObject != null ||
      object.metadata.?labels[?'shieldmesh.io/inject'].orValue('') == 'true' ||
      object.metadata.?labels[?'shieldmesh.io/injected'].hasValue() ||
      object.spec.?initContainers.orValue([]).exists(c, c.name == 'shieldmesh')
  - name: is-new-or-changes-the-sidecar
    expression: >-
      oldObject == null ||
      object.metadata.?labels[?'shieldmesh.io/injected'].orValue('') != oldObject.metadata.?labels[?'shieldmesh.io/injected'].orValue('') ||
      object.spec.?initContainers.orValue([]).filter(c, c.name == 'shieldmesh').map(c, c.image) !=
      oldObject.spec.?initContainers.orValue([]).filter(c, c.name == 'shieldmesh').map(c, c.image)

---
# Source: shieldmesh/templates/validating-webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shieldmesh
webhooks:
- name: validate.shieldmesh.io
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {name: shieldmesh, namespace: "shieldmesh-system", path: /validate}
  failurePolicy: Fail
  rules:
  - apiGroups: [shieldmesh.io]
    apiVersions: [v1alpha1]
    operations: [CREATE, UPDATE]
    resources: [shieldpolicies, clustershieldpolicies, mcpserverpins, clustermcpserverpins]
  # Labels and finalizers can change while the operator is down.
  matchConditions:
  - name: spec-is-new
    expression: oldObject == null || object.spec != oldObject.spec
