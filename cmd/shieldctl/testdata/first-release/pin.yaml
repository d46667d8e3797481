apiVersion: shieldmesh.io/v1alpha1
kind: MCPServerPin
metadata:
  name: "127-0-0-1-18792"
spec:
  url: "http://127.0.0.1:18792/mcp"
  serverVersion: "1"
  instructions:
    digests:
    - "v1:sha256:b9198d2f41a58ad922706468766bf64e81f58ba4dbb29c983b2141d0d08ba36f"
    text: Tickets of the support desk.
  tools:
  - name: read_ticket
    digests:
    - "v1:sha256:f3d9f73268e9cf7e9d8a139b6892c0f3297ef9b75b1e1d70a909ee80963f5406"
    definition:
      name: read_ticket
      description: Reads a ticket.
      inputSchema:
        type: object
        properties:
          id:
            type: integer
      annotations:
        readOnlyHint: true
  prompts: []
