package gauges

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shieldmesh/shieldmesh/internal/dev/cluster"
)

const objects = `
{apiVersion: shieldmesh.io/v1alpha1, kind: ShieldPolicy, metadata: {name: support, namespace: default}, spec: {}}
---
{apiVersion: shieldmesh.io/v1alpha1, kind: ClusterMCPServerPin, metadata: {name: tickets}, spec: {url: "http://tickets.tools/mcp"}}
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestGaugesFollowStatus(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, c.Stop()) })
	_, err = c.Kubectl(t.Context(), objects, "apply", "--filename=-")
	must(t, err)
	const now = `"2026-01-01T00:00:00Z"`
	for object, status := range map[string]string{
		"shieldpolicy/support": `{"filters":3,"currentFilters":2,"unguardedPods":4,
			"conditions":[{"type":"Ready","status":"False","reason":"Progressing","message":"","lastTransitionTime":` + now + `}]}`,
		"clustermcpserverpin/tickets": `{"drift":[{"kind":"tool","state":"changed","severity":"high","digest":"d","firstSeen":` + now + `}]}`,
	} {
		_, err = c.Kubectl(t.Context(), "", "patch", object, "--subresource=status", "--type=merge", `--patch={"status":`+status+`}`)
		must(t, err)
	}

	registry := prometheus.NewPedanticRegistry()
	must(t, registry.Register(collector{c.Client}))
	families, err := registry.Gather()
	must(t, err)
	var got []string
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			line := strings.TrimPrefix(family.GetName(), "shieldmesh_")
			for _, label := range metric.GetLabel() {
				line += " " + label.GetValue()
			}
			got = append(got, fmt.Sprint(line, " ", metric.GetGauge().GetValue()))
		}
	}
	want := []string{
		"pin_drift tickets 1", "policy_filters default/support current 2", "policy_filters default/support stale 1",
		"policy_status default/support Progressing 1", "policy_unguarded_pods default/support 4",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
