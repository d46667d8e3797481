# The operator adds entries here that fail closed, for the namespaces in which a
# ClusterShieldPolicy requires injection. This object also owns what the operator
# writes for Istio and Envoy Gateway, so that uninstalling removes all of it.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: shieldmesh
webhooks:
- name: inject.shieldmesh.io
  {{- include "shieldmesh.webhook" (list . "/inject") | nindent 2 }}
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
