package policy

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

func compile(tb testing.TB, spec v1alpha1.ShieldPolicySpec) *Program {
	tb.Helper()
	p, err := Compile(&spec)
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

// replyWith returns a reply with n findings of three types, the first a secret.
func replyWith(n int) *Input {
	in := &Input{Phase: PhaseResponse, API: "openai-chat", Model: "m"}
	for i := range n {
		in.Findings = append(in.Findings, Finding{
			ID: "f" + strconv.Itoa(i), Type: []string{"secret", "pii", "exfiltration"}[i%3], Kind: "k" + strconv.Itoa(i),
			Severity: "high", Score: 0.9, Surface: "output", Editable: true, Count: 1,
		})
	}
	return in
}

var stockRedaction = Order{
	Rule: "default/secret-output", Reason: "A secret was found (k0) in the reply.", Finding: "f0", Scope: ScopeSpan,
}

func TestRulesComeBeforeDefaults(t *testing.T) {
	p := compile(t, v1alpha1.ShieldPolicySpec{Rules: []v1alpha1.Rule{
		{Name: "no-pii", Match: v1alpha1.Match{Types: []string{"pii"}, MinSeverity: "high"}, Action: v1alpha1.ActionBlock},
		{Match: v1alpha1.Match{Kinds: []string{"k1", "k2"}, Surfaces: []string{"output"}}, Action: v1alpha1.ActionWarn},
		{Match: v1alpha1.Match{Kinds: []string{"*3"}}, Action: v1alpha1.ActionAllow},
	}})
	got, err := p.Decide(t.Context(), replyWith(4))
	want := Verdict{
		Block:  []Order{{Rule: "no-pii", Reason: "Personal data was found (k1) in the reply.", Finding: "f1"}},
		Redact: []Order{stockRedaction},
		Warn: []Order{{
			Rule: "rules[1]", Reason: "A link or markup that can carry data out was found (k2) in the reply.", Finding: "f2",
		}},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v, verdict (-want +got):\n%s", err, diff)
	}
}

func TestUnknownActionIsRefused(t *testing.T) {
	if _, err := Compile(&v1alpha1.ShieldPolicySpec{Rules: []v1alpha1.Rule{{Action: "Deny"}}}); err == nil {
		t.Error("compiled")
	}
}

func TestGlobs(t *testing.T) {
	for _, c := range []struct {
		glob, tool string
		want       bool
	}{
		{"send", "send", true},
		{"send", "send_mail", false},
		{"send", "resend", false},
		{"send", "Send", false},
		{"send_*", "send_", true},
		{"*_file", "fs.write/any_file", true},
		{"a*a", "a", false},
		{"a*b", "a\n\xffb", true},
		{"a.b", "axb", false},
		{"a?[b]{c}|d\\", "a?[b]{c}|d\\", true},
		{"*", "", false},
	} {
		p := compile(t, v1alpha1.ShieldPolicySpec{Rules: []v1alpha1.Rule{
			{Match: v1alpha1.Match{Tools: []string{"other", c.glob}}, Action: v1alpha1.ActionBlock},
		}})
		in := replyWith(1)
		in.Findings[0].Tool = c.tool
		if v, err := p.Decide(t.Context(), in); len(v.Block) == 1 != c.want || err != nil {
			t.Errorf("%q on %q: got %v, %v; want a match: %v", c.glob, c.tool, v, err, c.want)
		}
	}
}

func TestCleanMessageNeedsNoEvaluation(t *testing.T) {
	p := compile(t, v1alpha1.ShieldPolicySpec{Rules: []v1alpha1.Rule{{Action: v1alpha1.ActionBlock}}})
	for _, api := range []string{"openai-chat", APIMCP} {
		for _, phase := range []string{PhaseRequest, PhaseResponse} {
			if orders, err := p.stock.query.members(t.Context(), stockInput(p.rules, phase, api)); len(orders) > 0 || err != nil {
				t.Errorf("%s %s: the stock Rego gives %v, %v", api, phase, orders, err)
			}
		}
	}
	ctx, in := t.Context(), replyWith(0)
	if allocs := testing.AllocsPerRun(100, func() { _, _ = p.Decide(ctx, in) }); allocs != 0 || p.HasRego() {
		t.Errorf("%v allocations, HasRego %v", allocs, p.HasRego())
	}
}

func TestSpentDeadlineKeepsTheDefaults(t *testing.T) {
	// A rule gives the program questions that no other test has asked.
	p := compile(t, v1alpha1.ShieldPolicySpec{Rules: []v1alpha1.Rule{{Action: v1alpha1.ActionRedact}}})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if v, err := p.Decide(ctx, replyWith(graceEvaluations)); len(v.Redact) != graceEvaluations || err != nil {
		t.Errorf("within the grace: %d orders, %v", len(v.Redact), err)
	}
	if v, err := p.Decide(ctx, replyWith(100)); len(v.Redact) != 2*graceEvaluations || !errors.Is(err, context.Canceled) {
		t.Errorf("past the grace: %d orders, %v", len(v.Redact), err)
	}
	if v, err := p.Decide(t.Context(), replyWith(100)); len(v.Redact) != 100 || err != nil {
		t.Errorf("with time left: %d orders, %v", len(v.Redact), err)
	}
}

func TestRememberedAnswersAreThoseOfTheRego(t *testing.T) {
	programs := []*Program{
		compile(t, v1alpha1.ShieldPolicySpec{}),
		compile(t, v1alpha1.ShieldPolicySpec{Rules: []v1alpha1.Rule{{Match: v1alpha1.Match{Tools: []string{"a"}}, Action: v1alpha1.ActionBlock}}}),
		compile(t, v1alpha1.ShieldPolicySpec{Rules: []v1alpha1.Rule{{Match: v1alpha1.Match{Tools: []string{"a"}}, Action: v1alpha1.ActionWarn}}}),
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	for i := range 3000 {
		p := programs[i%len(programs)]
		f := Finding{
			ID: "f" + strconv.Itoa(i), Type: pick("injection", "secret", "schema"), Kind: "k", Severity: pick("medium", "high"),
			Surface: pick("user", "system", "reasoning"), Tool: pick("a", "b"), Latest: random.IntN(2) == 0, Editable: random.IntN(2) == 0,
		}
		in := &Input{API: pick(APIMCP, "gemini"), Phase: pick(PhaseRequest, PhaseResponse), Findings: []Finding{f}}
		orders, err := p.stock.query.members(t.Context(), stockInput(p.rules, in.Phase, in.API, findingTerm(f)))
		if err != nil {
			t.Fatal(err)
		}
		var want Verdict
		want.add(answerOf(orders), f.ID)
		if got, err := p.Decide(t.Context(), in); !cmp.Equal(want, got) || err != nil {
			t.Fatalf("%+v: got %v, %v; want %v", in, got, err, want)
		}
	}
}

func TestMemoryOfAnswersIsBounded(t *testing.T) {
	s := &stock{answers: map[question]answer{}}
	s.remember(question{tool: strings.Repeat("a", maxQuestionBytes+1)}, answer{})
	if len(s.answers) > 0 {
		t.Error("a long question was kept")
	}
	for i := range 2 * maxAnswers {
		s.remember(question{tool: strconv.Itoa(i)}, answer{})
	}
	if len(s.answers) > maxAnswers {
		t.Errorf("%d answers", len(s.answers))
	}
}

func TestConcurrentDecisionsAgree(t *testing.T) {
	p := compile(t, v1alpha1.ShieldPolicySpec{
		Rules: []v1alpha1.Rule{{Match: v1alpha1.Match{Kinds: []string{"*1"}}, Action: v1alpha1.ActionBlock}},
		Rego:  "package shield\nwarn contains f.kind if some f in input.findings",
	})
	in := replyWith(5)
	verdicts := make([]Verdict, 16)
	var wg sync.WaitGroup
	for i := range verdicts {
		wg.Go(func() { verdicts[i], _ = p.Decide(t.Context(), in) })
	}
	wg.Wait()
	for _, v := range verdicts {
		if len(v.Warn) != 5 || !cmp.Equal(v, verdicts[0]) {
			t.Fatalf("got %v and %v", verdicts[0], v)
		}
	}
}

const modelRule = `package shield
block contains "not approved" if { input.phase == "request"; input.model == "old" }`

func BenchmarkDecide(b *testing.B) {
	rule := v1alpha1.Rule{Match: v1alpha1.Match{Types: []string{"secret"}, Tools: []string{"*_file"}}, Action: v1alpha1.ActionWarn}
	for _, c := range []struct {
		name string
		spec v1alpha1.ShieldPolicySpec
	}{
		{"default", v1alpha1.ShieldPolicySpec{}},
		{"five-rules", v1alpha1.ShieldPolicySpec{Rules: []v1alpha1.Rule{rule, rule, rule, rule, rule}}},
		{"rego", v1alpha1.ShieldPolicySpec{Rego: modelRule}},
	} {
		p := compile(b, c.spec)
		for _, n := range []int{0, 3, 30, 300} {
			b.Run(fmt.Sprintf("%s/findings=%d", c.name, n), func(b *testing.B) {
				in := replyWith(n)
				b.ReportAllocs()
				for b.Loop() {
					if _, err := p.Decide(b.Context(), in); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

// BenchmarkFirstSight is the cost of a finding whose answer is not yet remembered.
func BenchmarkFirstSight(b *testing.B) {
	p, in := compile(b, v1alpha1.ShieldPolicySpec{}), replyWith(1)
	b.ReportAllocs()
	for b.Loop() {
		clear(p.stock.answers)
		if _, err := p.Decide(b.Context(), in); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkCompile(b *testing.B) {
	for name, spec := range map[string]v1alpha1.ShieldPolicySpec{
		"rules": {Rules: []v1alpha1.Rule{{Match: v1alpha1.Match{Kinds: []string{"aws_*"}}, Action: v1alpha1.ActionBlock}}},
		"rego":  {Rego: modelRule},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				compile(b, spec)
			}
		})
	}
}
