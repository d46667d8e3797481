package guard_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestDataFlowsOneWay(t *testing.T) {
	const own = "github.com/shieldmesh/shieldmesh/"
	// Packages that serve tests may import anything.
	const template = `{{if ne (slice (print "    " .Name) (len .Name)) "test"}}{{join .Deps " "}}{{end}}`
	envoy, cluster := "github.com/envoyproxy/", "k8s.io/client-go"
	for _, c := range []struct {
		packages, why string
		banned        []string
	}{
		{"internal/wire/...", "a protocol knows no detector or policy", []string{own + "internal/detect", own + "internal/policy"}},
		{"internal/detect/...", "a detector knows no protocol or policy", []string{own + "internal/wire", own + "internal/policy", own + "api/"}},
		{"internal/policy", "policy knows no protocol or detector", []string{own + "internal/wire", own + "internal/detect"}},
		{"internal/flow", "flows know no protocol or policy", []string{own + "internal/wire", own + "internal/policy", own + "api/"}},
		{"internal/scan", "scanning knows no protocol or policy", []string{own + "internal/wire", own + "internal/policy"}},
		{"internal/wire/... internal/detect/... internal/policy", "they know no proxy, cluster or guard", []string{envoy, cluster, own + "internal/guard"}},
		{"cmd/...", "the products hold no code for tests", []string{own + "internal/dev/", own + "internal/guard/guardtest", own + "training"}},
		{"internal/guard", "the guard runs without a proxy or a cluster", []string{envoy, cluster, own + "extproc", own + "internal/operator/"}},
		{"internal/operator/...", "the operator carries no traffic", []string{own + "extproc"}},
		{"cmd/extproc", "the filter does not talk to the API server", []string{cluster}},
	} {
		arguments := []string{"list", "-f", template}
		for pattern := range strings.FieldsSeq(c.packages) {
			arguments = append(arguments, own+pattern)
		}
		out, err := exec.CommandContext(t.Context(), "go", arguments...).CombinedOutput()
		if err != nil {
			t.Fatalf("go list: %v\n%s", err, out)
		}
		for dependency := range strings.FieldsSeq(string(out)) {
			for _, banned := range c.banned {
				if strings.HasPrefix(dependency, banned) {
					t.Errorf("%s depends on %s, but %s", c.packages, dependency, c.why)
				}
			}
		}
	}
}
