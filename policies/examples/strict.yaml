# Blocks on any injection, and on any high finding in a reply. A false alarm in
# the history blocks every later turn, so try it with "mode: Audit" first.
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata:
  name: strict
spec:
  # A block cannot recall streamed text, so the reply waits for the verdict.
  streaming: Buffer
  rules:
  - name: any-injection
    match: {types: [injection]}
    action: Block
  - name: high-in-reply
    match: {surfaces: [output, reasoning, tool_call], minSeverity: high}
    action: Block
