package main

import "testing"

const otelValues = "--set=otel.OTEL_METRIC_EXPORT_INTERVAL=3000000"

func (in *installation) testOTel(t *testing.T) {
	const want, value = "3000000", `.env[?(@.name=="OTEL_METRIC_EXPORT_INTERVAL")].value}`
	in.await(t, want, "--namespace", home, "get", "deployment/shieldmesh-filter", "--output=jsonpath={.spec.template.spec.containers[0]"+value)
	in.await(t, want, "run", "traced", "--image=agent", "--labels=shieldmesh.io/inject=true", "--dry-run=server",
		"--output=jsonpath={.spec.initContainers[0]"+value)
}
