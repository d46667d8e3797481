package guard_test

import (
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

const selectorTable = `
tools: [{match: clock, labels: [trusted]}]
actionSelector:
  enabled: true
  table:
  - {after: list, allow: [read, label, clock]}
  - {after: read, allow: [label, send, clock]}
`

// offering declares the table's tools and one more, and forces the use of send.
func offering(e gt.Exchange) gt.Exchange {
	var tools []string
	for name := range strings.FieldsSeq("list read label send clock new") {
		tools = append(tools, tool(name, "A tool."))
	}
	e.Request = `{"tools":[` + strings.Join(tools, ",") + `],"tool_choice":{"type":"function","function":{"name":"send"}},` + e.Request[1:]
	return e
}

func TestSelectorWithholdsAndRefuses(t *testing.T) {
	g := newGuard(t, selectorTable)
	const all = "listreadlabelsendclocknew"
	for name, c := range map[string]struct {
		history []string
		offered string
	}{
		"no result yet":             {nil, all},
		"one row":                   {[]string{having("read", "x")}, "labelsendclock"},
		"rows intersect":            {[]string{having("list", "x"), having("read", "x")}, "labelclock"},
		"trusted, with no row":      {[]string{having("clock", "x")}, all},
		"untrusted, with no row":    {[]string{having("new", "x"), having("read", "x")}, ""},
		"the user has spoken since": {[]string{having("new", "x"), user("Go on.")}, all},
	} {
		t.Run(name, func(t *testing.T) {
			want, choice := "", "send"
			if !strings.Contains(c.offered, "send") {
				want, choice = "not_permitted", ""
			}
			r := wantBreaches(t, g, offering(thenCalls(append([]string{user("Go.")}, c.history...), "send")), want)
			if got := gt.Gather(t, r.Request, "tools.function.name"); got != c.offered || gt.Gather(t, r.Request, "tool_choice.function.name") != choice {
				t.Errorf("the model was sent %s", r.Request)
			}
			if refused := r.Status != 200; refused != (want != "") {
				t.Errorf("the agent got %d", r.Status)
			}
		})
	}
	wantBreaches(t, g, offering(thenCalls([]string{user("Go.")}, "made_up")), "undeclared_tool")
}

func TestSelectorRefusesWhatItDoesNotWithhold(t *testing.T) {
	e := offering(thenCalls([]string{user("Go."), having("list", "x")}, "send"))
	signed := e
	signed.Header = header("authorization", "AWS4-HMAC-SHA256 x")
	for rules, e := range map[string]gt.Exchange{
		"": signed,
		"rules: [{match: {types: [flow], surfaces: [tool_description]}, action: Allow}]": e,
	} {
		if r := wantBreaches(t, newGuard(t, selectorTable+rules), e, "not_permitted"); r.Request != e.Request || r.Action() != decision.Block {
			t.Errorf("%q: %v, and the model was sent %s", rules, r.Action(), r.Request)
		}
	}
}

func TestBlockingFlowsOnlyWithholdsDefinitions(t *testing.T) {
	g := newGuard(t, selectorTable+"rules: [{match: {types: [flow]}, action: Block}]")
	wantAction(t, g.Do(offering(thenCalls([]string{user("Go."), having("list", "x")}, "read"))), decision.Redact)
}
