# Refuses LLM requests for any model that is not listed.
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata:
  name: model-allow-list
spec:
  rego: |
    package shield

    approved := {"gpt-5", "gpt-5-mini", "claude-sonnet-4-5"}

    block contains {"reason": "this model is not approved"} if {
        input.phase == "request"
        input.api != "mcp"
        not input.model in approved
    }
