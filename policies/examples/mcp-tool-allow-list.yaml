# Gives each workload its own MCP tools. The others are taken out of lists, and
# calls to them are refused. A workload that is not named here gets no tools.
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata:
  name: mcp-tool-allow-list
spec:
  rego: |
    package shield

    tools_by_workload := {
        "agents/support": {"read_ticket", "search_tickets"},
        "agents/triage": {"read_ticket", "label_ticket"},
    }

    workload := concat("/", [input.workload.namespace, input.workload.name])

    allowed := object.get(tools_by_workload, workload, set())

    block contains {"reason": "this workload may not call this tool"} if {
        input.phase == "request"
        input.mcp.method == "tools/call"
        not input.mcp.tool in allowed
    }

    redact contains {"reason": "this workload may not use this tool", "tool": tool.name} if {
        input.api == "mcp"
        some tool in input.tools
        not tool.name in allowed
    }
