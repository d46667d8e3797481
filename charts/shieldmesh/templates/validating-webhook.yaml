apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shieldmesh
webhooks:
- name: validate.shieldmesh.io
  {{- include "shieldmesh.webhook" (list . "/validate") | nindent 2 }}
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
