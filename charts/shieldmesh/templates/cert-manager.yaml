{{- if .Values.certManager.enabled }}
{{- if not .Values.certManager.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "shieldmesh.metadata" (list . "shieldmesh-self-signed" "operator") }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "shieldmesh.metadata" (list . "shieldmesh-ca" "operator") }}
spec:
  isCA: true
  commonName: ShieldMesh operator CA
  secretName: shieldmesh-ca
  duration: 87600h
  renewBefore: 43800h
  # A sidecar trusts the CA that it was injected with, so renewal must keep the key.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {name: shieldmesh-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "shieldmesh.metadata" (list . "shieldmesh-ca" "operator") }}
spec:
  ca: {secretName: shieldmesh-ca}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "shieldmesh.metadata" (list . "shieldmesh" "operator") }}
spec:
  secretName: shieldmesh-tls
  dnsNames:
  - shieldmesh.{{ .Release.Namespace }}.svc
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {{ .Values.certManager.issuerRef | default (dict "name" "shieldmesh-ca") | toJson }}
{{- end }}
