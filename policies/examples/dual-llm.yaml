# Dual LLM with an Action-Selector. The agent's model never reads a ticket: it gets a
# category, an order number and a reference to a summary, and can then only sort and
# annotate. "judge" is a chat endpoint that the administrator has declared.
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata:
  name: dual-llm
spec:
  flows: {onRefusal: Reply}
  tools:
  - match: "*read_ticket"
    quarantine:
      endpoint: judge
      schema:
        type: object
        required: [category, summary]
        properties:
          category: {enum: [billing, shipping, other]}
          order: {type: string, pattern: "^[A-Z]-[0-9]{4}$"}
          summary: {type: string, maxLength: 500}
  - {match: label_ticket, labels: [sink]}
  - {match: add_note, labels: [sink], referenceArguments: [text]}
  actionSelector:
    enabled: true
    table:
    - {after: read_ticket, allow: [read_ticket, label_ticket, add_note]}
  rules:
  # Only the quarantined model reads it, so the ticket need not be withheld.
  - name: quarantined
    match: {types: [injection], surfaces: [tool_result], tools: ["*read_ticket"]}
    action: Warn
