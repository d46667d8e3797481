package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire/protocols"
)

// logged returns what happens to an exchange, and its decision log.
func logged(t *testing.T, manifests string, e gt.Exchange) (*gt.Result, string) {
	t.Helper()
	r := gt.NewWith(t, manifests, func(c *guard.Config) {
		c.Protocols, c.Workload = protocols.All(), policy.Workload{Namespace: "agents", Name: "support"}
	}).Do(e)
	var log strings.Builder
	for _, record := range r.Records {
		noError(t, json.NewEncoder(&log).Encode(record))
	}
	return r, log.String()
}

func callTo(tool, text string) gt.Exchange {
	return gt.Exchange{Path: "/mcp", Request: `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":` +
		jsondoc.Quote(tool) + `,"arguments":{"text":` + jsondoc.Quote(text) + `}}}`}
}

func TestPastedExceptionWorksWhateverTheToolIsCalled(t *testing.T) {
	own := gt.Policy("own", "mode: Enforce")
	for _, tool := range []string{
		"deploy", "no", "a\"]\n#: \\", "\x1b[2J\u202e\u2028\U000E0041", "*", strings.Repeat("é_", 100), gt.Secret, "one two three four five",
	} {
		call := callTo(tool, gt.Secret)
		r, log := logged(t, own, call)
		table, _ := invoke(t, 0, log, "explain", "--log", "-", r.Response)
		wantLines(t, table, "block by rule default/secret-tool-call", "Policy own, revision "+r.Records[0].Policies[0].Revision, "params.arguments")
		if asJSON, _ := invoke(t, 0, log, "explain", "--log", "-", r.Records[0].ID, "-o", "json"); !json.Valid([]byte(asJSON)) {
			t.Errorf("not JSON: %s", asJSON)
		}
		exception, _ := invoke(t, 0, log, "explain", "--log", "-", r.Records[0].ID, "-o", "yaml")
		if again, _ := logged(t, own+exception, call); again.Action() != decision.Allow {
			t.Errorf("%q is still met with %s under\n%s", tool, again.Action(), exception)
		}
		if other, _ := logged(t, own+exception, callTo(tool, strings.Replace(gt.Secret, "Zq7", "Xk3", 1))); other.Action() != decision.Block {
			t.Errorf("another secret passes under\n%s", exception)
		}
	}
}

func TestExplainAdvises(t *testing.T) {
	baseline := strings.Replace(gt.Policy("base", ""), "kind: ShieldPolicy", "kind: ClusterShieldPolicy", 1)
	team := strings.Replace(gt.Policy("own", "mode: Audit"), "{name:", "{namespace: agents, name:", 1)
	withRego := func(rule string) string { return gt.Policy("own", "rego: |\n  package shield\n  "+rule) }
	for name, c := range map[string]struct{ manifests, text, want string }{
		"two policies": {baseline + team, gt.Secret, `(?s)only audited.*2 policies acted.*the ClusterShieldPolicy base, which only its owner can.*ShieldPolicy own, in the namespace agents`},
		"no namespace": {gt.Policy("own", ""), gt.Secret, `spec of the ShieldPolicy own\.\n`},
		"no policy":    {"", gt.Secret, `(?s)the default one applied.*kind: ShieldPolicy.*workloads: \[agents/support\]`},
		"own Rego":     {withRego(`block contains "never"`), "Hello", `wrong\nNo exception helps with the policy's own Rego`},
		"failure":      {withRego(`block contains "x" if to_number(input.mcp.tool) > 1`), "Hello", `(?s)failure \(rego\).*No exception helps with a failure`},
		"pin":          {gt.Policy("own", "mcp: {requirePins: true}"), "Hello", `wrong\nAn exception for a pin`},
		"allowed":      {"", "Hello", `nothing to except`},
	} {
		t.Run(name, func(t *testing.T) {
			r, log := logged(t, c.manifests, callTo("deploy", c.text))
			out, _ := invoke(t, 0, log, "explain", "--log", "-", "x-shield-decision-id:", r.Records[0].ID)
			wantMatch(t, out, c.want)
		})
	}
}

func TestExplainSaysWhatIsMissing(t *testing.T) {
	id := strings.Repeat("0a", 12)
	for args, c := range map[string]struct {
		status int
		want   string
	}{
		"--log - " + id:                      {1, "is not in the log"},
		"--log missing " + id:                {2, "no such file"},
		"--log - text-" + id + gt.Secret:     {2, "no decision ID"},
		"--log - " + id + " 1" + id[1:]:      {2, "2 decision IDs"},
		"--log - --expires 2001-01-01 " + id: {2, "must be in the future"},
	} {
		_, errs := invoke(t, c.status, "", append([]string{"explain"}, strings.Fields(args)...)...)
		wantLines(t, errs, c.want)
	}
}
