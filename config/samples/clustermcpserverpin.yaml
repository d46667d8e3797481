# Approves nothing yet, so each tool of the server is withheld and reported as
# drift, for review. shieldctl pin create URL prints a complete pin.
apiVersion: shieldmesh.io/v1alpha1
kind: ClusterMCPServerPin
metadata:
  name: tickets
spec:
  url: http://tickets.tools:8080/mcp
