# For coding agents. A redaction in the arguments of a file tool would be saved
# into the user's files, or make an edit miss its place, so these only warn.
# Add the names of your agent's file tools. Case matters.
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata:
  name: coding-agent
spec:
  rules:
  - name: file-tools
    match:
      types: [secret, pii, canary, prompt_leak, exfiltration, injection]
      # A call is on the surface assistant once it is part of the history.
      surfaces: [tool_call, assistant]
      minSeverity: medium
      tools:
      - Read
      - Write
      - Edit
      - MultiEdit
      - NotebookEdit
      - read
      - write
      - edit
      - replace
      - apply_diff
      - apply_patch
      - "str_replace*"
      - "*_file"
      - "*_files"
    action: Warn
