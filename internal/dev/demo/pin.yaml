# The approved tools of the demo's billing server.
apiVersion: shieldmesh.io/v1alpha1
kind: MCPServerPin
metadata: {name: billing}
spec:
  url: http://demo.test/billing/mcp
  tools:
  - name: list_invoices
    digests: ["v1:sha256:e9dded7d751a539b5f105bdb0a3d296f0ff2c86af85f333c598cb0fe9aa1f7b1"]
    definition:
      name: list_invoices
      description: Lists the open invoices.
      inputSchema: {type: object}
  - name: send_invoice
    digests: ["v1:sha256:24d2675a0a2757e97f88c14bf6b7bddce6aa988fab3e2be106e58b480677e729"]
    definition:
      name: send_invoice
      description: Emails an invoice to its customer.
      inputSchema: {type: object}
