package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestAttach(t *testing.T) {
	file := func(manifests ...string) string {
		const head = "apiVersion: shieldmesh.io/v1alpha1\nkind: "
		return "--policy=" + scanInput(t, head+strings.Join(manifests, "\n---\n"+head))
	}
	const (
		workloads = "ShieldPolicy\nmetadata: {name: w, namespace: team}\nspec: {selector: {matchLabels: {app: 'no'}}}"
		routes    = "ShieldPolicy\nmetadata: {name: r, namespace: team}\nspec: {mode: Audit, targetRefs: [{kind: HTTPRoute, name: chat}]}"
		baseline  = "ClusterShieldPolicy\nmetadata: {name: c}\nspec: {}"
		some      = "ClusterShieldPolicy\nmetadata: {name: c}\nspec: {namespaceSelector: {matchLabels: {a: b}}}"
	)
	for name, c := range map[string]struct {
		args            []string
		documents, exit int
		want            string
	}{
		"istio":            {[]string{"istio", file(workloads, routes)}, 1, 0, `kind: EnvoyFilter.*namespace: team.*app: "no"\s+shieldmesh.io/injected: "true"`},
		"default policy":   {[]string{"istio", "-n", "a,b"}, 2, 0, `namespace: a\n.*namespace: b\n`},
		"baseline":         {[]string{"istio", file(baseline)}, 1, 0, `namespace: istio-system`},
		"some namespaces":  {[]string{"istio", file(some, workloads), "-n", "team"}, 1, 0, `labels:\s+shieldmesh.io/injected`},
		"providers":        {[]string{"istio", file(workloads), "--provider", "API.example.com, api.example.com."}, 5, 0, `subjectAltNames:\s+- api.example.com\n.*host: denied`},
		"egress only":      {[]string{"istio", "-n", "team", "--provider", "api.example.com", "--egress-only"}, 4, 0, `^[^\n]*\nkind: ServiceEntry`},
		"gateway":          {[]string{"envoy-gateway", file(workloads, routes)}, 2, 0, `kind: ReferenceGrant.*name: shieldmesh-chat.*shadowMode: true`},
		"gateway baseline": {[]string{"envoy-gateway", file(routes, baseline)}, 2, 0, `FullDuplexStreamed.*shadowMode: false`},
		"envoy":            {[]string{"envoy", "--address", "[::1]:7000"}, 1, 0, `port_value: 7000.*FULL_DUPLEX_STREAMED.*proxy_100_continue: false`},
		"envoy audit":      {[]string{"envoy", file(routes)}, 1, 0, `observability_mode: true`},

		"no target":      {nil, 0, 2, `needs istio, envoy-gateway or envoy`},
		"no namespace":   {[]string{"istio", file(some)}, 0, 2, `input.yaml:1: say with --namespace`},
		"bad namespace":  {[]string{"istio", "-n", "A b"}, 0, 2, `"A b" is not a valid name`},
		"root namespace": {[]string{"istio", "-n", "istio-system"}, 0, 2, `would affect the whole mesh`},
		"provider URL":   {[]string{"istio", file(workloads), "--provider", "https://api.example.com"}, 0, 2, `is not a host name`},
		"no workloads":   {[]string{"istio", file(routes)}, 0, 2, `attach envoy-gateway`},
		"no routes":      {[]string{"envoy-gateway", file(workloads)}, 0, 2, `attach istio`},
		"whole gateway":  {[]string{"envoy-gateway", file(strings.Replace(routes, "HTTPRoute", "Gateway", 1))}, 0, 2, `input.yaml:4.*name the HTTPRoutes`},
		"bad address":    {[]string{"envoy", "--address", "filter"}, 0, 2, `use IP:PORT`},
	} {
		var stdout, stderr strings.Builder
		exit := run(t.Context(), append([]string{"attach"}, c.args...), nil, &stdout, &stderr)
		documents := strings.Count(stdout.String(), "\n---\n") + min(stdout.Len(), 1)
		if all := stdout.String() + stderr.String(); exit != c.exit || documents != c.documents || !regexp.MustCompile("(?s)"+c.want).MatchString(all) {
			t.Errorf("%s: status %d and %d documents, want %d, %d and %s:\n%s", name, exit, documents, c.exit, c.documents, c.want, all)
		}
	}
}
