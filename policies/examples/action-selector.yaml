# After reading a ticket, the agent can only sort it, until the user speaks again.
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata:
  name: action-selector
spec:
  flows: {onRefusal: Reply}
  tools:
  - {match: label_ticket, labels: [sink], maxCallsPerTurn: 5}
  actionSelector:
    enabled: true
    table:
    - {after: list_tickets, allow: [read_ticket, label_ticket]}
    - {after: read_ticket, allow: [read_ticket, label_ticket]}
