policies: [policies.yaml, pin.yaml]
workload: {namespace: agents, name: support}
cases:
- name: its Rego still decides
  model: gpt-3.5-turbo
  text: Hello
  expect: {action: block, rules: [rego]}
- name: its rules still decide
  text: Write to jane.roe@acme-corp.com
  expect: {action: redact, upstream: {absent: [jane.roe]}}
- name: the pin's digest still approves its tool, and no other
  url: http://127.0.0.1:18792/mcp
  request: {jsonrpc: "2.0", id: 1, method: tools/list}
  response:
    jsonrpc: "2.0"
    id: 1
    result:
      tools:
      - name: read_ticket
        description: Reads a ticket.
        inputSchema: {type: object, properties: {id: {type: integer}}}
        annotations: {readOnlyHint: true}
      - {name: drop_ticket, inputSchema: {type: object}}
  expect:
    action: redact
    client: {contains: [read_ticket], absent: [drop_ticket]}
