apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: demo}
spec:
  rego: |
    package shield

    block contains {"reason": "this model is not approved"} if {
        input.phase == "request"
        input.model == "gpt-3.5-turbo"
    }
