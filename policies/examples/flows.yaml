# Refuses the calls that untrusted text asked for. Every result is untrusted, and a
# tool is a sink if its name starts with a verb that changes or sends something.
apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata:
  name: flows
spec:
  tools:
  - {match: "get_*", labels: [untrusted]}
  - {match: "read_*", labels: [untrusted]}
  - {match: "list_*", labels: [untrusted]}
  - {match: "search_*", labels: [untrusted]}
  - {match: "*", labels: [untrusted, sink]}
