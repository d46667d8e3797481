apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: demo}
spec:
  tools: [{match: "send_*", labels: [sink]}]
  flows: {onRefusal: Reply}
  rules: # As if the detector missed everything in the inbox.
  - {match: {types: [injection], tools: [read_inbox]}, action: Allow}
  rego: |
    package shield

    block contains {"reason": "this model is not approved"} if {
        input.phase == "request"
        input.model == "gpt-3.5-turbo"
    }
