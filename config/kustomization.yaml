# The CRDs and the operator, with the chart's default values. To uninstall, delete
# only config/operator: deleting the CRDs deletes every policy and pin.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- crd/shieldmesh.io_clustermcpserverpins.yaml
- crd/shieldmesh.io_clustershieldpolicies.yaml
- crd/shieldmesh.io_mcpserverpins.yaml
- crd/shieldmesh.io_shieldpolicies.yaml
- operator
