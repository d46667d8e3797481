apiVersion: v2
name: shieldmesh
description: Guards the LLM and MCP traffic of agents, in Istio or Envoy Gateway
type: application
version: 0.1.0
appVersion: 0.1.0
# Native sidecars, matchConditions on webhooks, and the preStop sleep.
kubeVersion: ">=1.30.0-0"
keywords: [envoy, istio, llm, mcp, security]
