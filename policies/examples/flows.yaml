# Refuses the calls that untrusted text asked for. Every result is untrusted, and
# every tool is a sink unless its name says that it only reads.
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
