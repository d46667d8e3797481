# Hides and refuses MCP tools that may destroy data. As in MCP itself, a tool is
# destructive unless its annotations say otherwise, so a call is also refused
# when the filter does not know the tool's annotations. They are the server's
# own claims: this stops accidents, and not a hostile server.
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata:
  name: mcp-no-destructive-tools
spec:
  rego: |
    package shield

    harmless(annotations) if annotations.readOnlyHint == true

    harmless(annotations) if annotations.destructiveHint == false

    block contains {"reason": "this tool may be destructive"} if {
        input.phase == "request"
        input.mcp.method == "tools/call"
        not harmless(input.mcp.annotations)
    }

    redact contains {"reason": "this tool may be destructive", "tool": tool.name} if {
        input.api == "mcp"
        some tool in input.tools
        not harmless(tool.annotations)
    }
