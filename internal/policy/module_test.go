package policy

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

const inspected = "inspected-text"

func replyWithCall() *Input {
	in := replyWith(1)
	in.Tools = []Tool{{Name: "shell"}, {Name: "read"}}
	in.ToolCalls = []ToolCall{{ID: "c", Name: "shell", Arguments: []byte(`{"text":"` + inspected + `","n":7}`)}}
	return in
}

func TestModuleOrders(t *testing.T) {
	for rules, want := range map[string]Verdict{
		`block contains "no" if input.model == "other"`: {},
		`block contains "no" if input.model == "m"`:     {Block: []Order{{Rule: "rego", Reason: "no"}}},
		`warn := {"a", {"reason": "a"}}`:                {Warn: []Order{{Rule: "rego", Reason: "a"}}},
		`warn contains $"{input.model}\n\u001b\u202e!"`: {Warn: []Order{{Rule: "rego", Reason: "m   !"}}},
		"import rego.v1\r\nallow if false\r\nblock contains \"no\" if {\r\n\tnot allow\r\n}": {
			Block: []Order{{Rule: "rego", Reason: "no"}},
		},
		`warn contains {"reason": f.kind, "finding": f.id} if some f in input.findings`: {
			Warn: []Order{{Rule: "rego", Reason: "k0", Finding: "f0"}},
		},
		`redact contains {"reason": r, "finding": "f0"} if some r in ["a", "b"]`: {
			Redact: []Order{{Rule: "rego", Reason: "a", Finding: "f0", Scope: ScopeSpan}},
		},
		`redact contains {"reason": "a", "finding": "f0", "scope": lower("PART")}`: {
			Redact: []Order{{Rule: "rego", Reason: "a", Finding: "f0", Scope: ScopePart}},
		},
		`redact contains {"reason": "a", "tool": name} if some name in ["read", "absent"]`: {
			Redact: []Order{{Rule: "rego", Reason: "a", Tool: "read", Scope: ScopeTool}},
		},
		"limits.m := 1\nwarn contains name if { some name, _ in limits; not limits[input.api] }": {
			Warn: []Order{{Rule: "rego", Reason: "m"}},
		},
		"warn contains \"a\" if every i, t in input.tools { every f in input.findings { f.kind != t.name; i < 2 } }": {
			Warn: []Order{{Rule: "rego", Reason: "a"}},
		},
		"name := input.model\nwarn contains x if x := name with input.model as \"mock\"": {
			Warn: []Order{{Rule: "rego", Reason: "mock"}},
		},
		"orders := set()\n_outcome(_) := {\"action\": \"Allow\"}\nwarn contains \"x\" if false": {},
	} {
		p := compile(t, withRego(rules))
		want.Redact = append([]Order{stockRedaction}, want.Redact...)
		got, err := p.Decide(t.Context(), replyWithCall())
		if diff := cmp.Diff(want, got); diff != "" || err != nil || !p.HasRego() {
			t.Errorf("%s\nerror %v, verdict (-want +got):\n%s", rules, err, diff)
		}
	}
}

func TestErrorNeverCancelsAVerdict(t *testing.T) {
	const prelude = "args := input.tool_calls[0].arguments\nblock contains \"sound\"\n"
	for rules, want := range map[string]string{
		`block contains "x" if startswith(args.n, "a")`:               "line 4: startswith got an operand of the wrong type",
		`block contains "x" if to_number(args.text) > 1`:              "line 4: to_number failed",
		`block contains "x" if regex.match($"({args.text}", "a")`:     "line 4: regex.match failed",
		"one := x if some x in args\nwarn contains \"x\" if one == 1": "more than one value",
		`block contains args.n`:                                       "not of type number",
		`block contains args`:                                         "a field other than",
		`block contains {args.text: "a"}`:                             "a field other than",
		`redact contains args.text`:                                   `"finding" or "tool"`,
		`redact contains {"reason": "a", "finding": args.text}`:       "not an id in input.findings",
		`warn contains {"reason": "a", "finding": args.text}`:         "not an id in input.findings",
	} {
		got, err := compile(t, withRego(prelude+rules)).Decide(t.Context(), replyWithCall())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), inspected) {
			t.Errorf("%s\n got %v\nwant %s", rules, err, want)
		}
		if diff := cmp.Diff(Verdict{Block: []Order{{Rule: "rego", Reason: "sound"}}, Redact: []Order{stockRedaction}}, got); diff != "" {
			t.Errorf("%s\nverdict (-want +got):\n%s", rules, diff)
		}
	}
}

func TestDeadlineStopsTheModule(t *testing.T) {
	p := compile(t, withRego(`warn contains "x" if {
		some a in input.tools; some b in input.tools; some c in input.tools; some d in input.tools
		concat("", [a.name, b.name, c.name, d.name]) == "never"
	}`))
	in := replyWith(1)
	in.Tools = make([]Tool, 1000)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	got, err := p.Decide(ctx, in)
	if !errors.Is(err, context.DeadlineExceeded) || !cmp.Equal(got, Verdict{Redact: []Order{stockRedaction}}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestReasonsAreBoundedAndRedactionsAreNot(t *testing.T) {
	p := compile(t, withRego(`block contains $"{t.name}{input.model}" if some t in input.tools
		redact contains {"reason": "a", "tool": t.name} if some t in input.tools`))
	in := &Input{Model: strings.Repeat("é", 1000)}
	for i := range 100 {
		in.Tools = append(in.Tools, Tool{Name: strconv.Itoa(i)})
	}
	v, err := p.Decide(t.Context(), in)
	if len(v.Block) != maxReasons || len(v.Redact) != 100 || err != nil {
		t.Fatalf("%d blocks, %d redactions, %v", len(v.Block), len(v.Redact), err)
	}
	for _, order := range v.Block {
		if len(order.Reason) > maxReasonBytes || !utf8.ValidString(order.Reason) {
			t.Errorf("reason %q", order.Reason)
		}
	}
}

// Arguments that are over a limit give an error exactly when they are parsed.
func TestArgumentsAreParsedOnlyIfRead(t *testing.T) {
	tooLong := []byte(`{"n":1e999}`)
	in := &Input{ToolCalls: []ToolCall{{Name: "a", Arguments: tooLong}}, MCP: &MCP{Tool: "a", Arguments: tooLong}}
	for condition, want := range map[string]bool{
		`input.model == "a"`:                                   false,
		`input.mcp.tool == "a"`:                                false,
		`input.tool_calls[_].name == "a"`:                      false,
		`some c in input.tool_calls; c.name == "a"`:            false,
		`some c in input.tool_calls; lower(c.name) == c.id`:    false,
		`input.mcp.arguments.n`:                                true,
		`input.mcp[_] == "a"`:                                  true,
		`input[_] == "a"`:                                      true,
		`json.marshal(input)`:                                  true,
		`m := input.mcp; m.arguments`:                          true,
		`object.get(input.mcp, "arguments", 0)`:                true,
		`some c in input.tool_calls; c.arguments.n`:            true,
		`some c in input.tool_calls; c[_] == "a"`:              true,
		`some c in input.tool_calls; d := c; d.arguments`:      true,
		`some c in input.tool_calls; json.marshal(c)`:          true,
		`some c in input.tool_calls; [1 | c.arguments]`:        true,
		`some c in input.tool_calls; $"{c.arguments}"`:         true,
		`some c in input.tool_calls; {c: 1}`:                   true,
		`some c in input.tool_calls; true with input.mcp as c`: true,
		`c = input.tool_calls[0]; c = input.tool_calls[1]`:     true,
		`[c | some c in input.tool_calls][0].arguments`:        true,
		`every c in input.tool_calls { c.arguments }`:          true,
		`walk(input.tool_calls, [_, 1])`:                       true,
		`same(input.tool_calls[0])`:                            true,
	} {
		rules := `warn contains "x" if { ` + condition + " }"
		if strings.HasPrefix(condition, "same") {
			rules += "\nsame(c) if c.arguments"
		}
		_, err := compile(t, withRego(rules)).Decide(t.Context(), in)
		if got := err != nil && strings.Contains(err.Error(), "limit"); got != want {
			t.Errorf("%s: parsed %v, want %v", condition, got, want)
		}
	}
}
