package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/endpoint"
)

const endpointValues = `--set-json=endpoints=[{"name":"judge","kind":"chat","url":"http://models.test","model":"m",` +
	`"namespaces":["default"],"credential":{"secret":{"name":"keys","key":"token"}}}]`

func (in *installation) testEndpoints(t *testing.T) {
	in.kubectl(t, "create", "namespace", "outsider")
	for _, c := range []struct {
		kind, namespace, name string
		allowed               bool
	}{
		{"ShieldPolicy", "default", "judge", true},
		{"ShieldPolicy", "default", "missing", false},
		{"ShieldPolicy", "outsider", "judge", false},
		{"ClusterShieldPolicy", "", "judge", true},
		{"ClusterShieldPolicy", "", "missing", false},
	} {
		manifest := fmt.Sprintf("apiVersion: shieldmesh.io/v1alpha1\nkind: %s\nmetadata: {name: judged, namespace: %q}\n"+
			"spec: {detectors: {injectionTuning: [{judges: {escalate: [%s], minScore: 0}}]}}", c.kind, c.namespace, c.name)
		_, err := in.Kubectl(t.Context(), manifest, "apply", "--dry-run=server", "--filename=-")
		if (err == nil) != c.allowed || err != nil && !strings.Contains(err.Error(), "has declared no endpoint") {
			t.Errorf("%+v: got %v", c, err)
		}
	}

	// Both kinds of filter get the declarations, and the key under the endpoint's name.
	shown := func(pod, container string) string {
		return `--output=jsonpath={` + pod + `.volumes[*].projected.sources[*].secret} {` + pod + container + `.volumeMounts[*].mountPath}|{` +
			pod + container + `.env[?(@.name=="` + endpoint.Variable + `")].value}`
	}
	for _, got := range []string{
		in.kubectl(t, "run", "judged", "--image=agent", "--labels=shieldmesh.io/inject=true", "--dry-run=server", shown(".spec", ".initContainers[0]")),
		in.kubectl(t, "--namespace", home, "get", "deployment/shieldmesh-filter", shown(".spec.template.spec", ".containers[0]")),
	} {
		mounted, declared, _ := strings.Cut(got, "|")
		specs, err := endpoint.Parse([]byte(declared))
		if err != nil || len(specs) != 1 || !strings.Contains(mounted, endpoint.SecretDir) ||
			!strings.Contains(mounted, `{"items":[{"key":"token","path":"judge"}],"name":"keys","optional":true}`) {
			t.Errorf("got %s, %v", got, err)
		}
	}
}
