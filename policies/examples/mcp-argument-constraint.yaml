# Lets the MCP tool send_email write only to addresses at example.com. It says
# what is allowed, so a missing or oddly typed argument is refused too.
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata:
  name: mcp-argument-constraint
spec:
  rego: |
    package shield

    block contains {"reason": "send_email takes to, subject and body, and writes only to example.com"} if {
        input.phase == "request"
        input.mcp.method == "tools/call"
        input.mcp.tool == "send_email"
        not internal_mail
    }

    internal_mail if {
        arguments := input.mcp.arguments
        is_object(arguments)

        # Another key, such as "bcc" or "To", could name a second recipient.
        object.keys(arguments) - {"to", "subject", "body"} == set()
        is_string(arguments.to)
        regex.match(`^[\w.+-]+@example\.com$`, arguments.to)
    }
