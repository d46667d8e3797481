package policytest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/drive"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/recording"
)

// reporter takes a difference at a field of expect.
type reporter func(field, format string, args ...any)

var whyUninspected = map[string]string{
	guard.PassedRoute:     "the url and the request are of no LLM API or MCP",
	guard.PassedUnmatched: "no policy selects this host and workload",
}

// compare reports how a result differs from e. It quotes no body, and no text that is looked for.
func (e *expectation) compare(sent *recording.Exchange, got *drive.Result, passed string, differs reporter) {
	if len(got.Records) == 0 && e.Action != drive.Uninspected {
		differs("action", "want %s, but nothing was inspected: %s", e.Action, cmp.Or(whyUninspected[passed], "the request is incomplete"))
		return
	}
	if action := got.Outcome(); action != e.Action {
		differs("action", "want %s, got %s", e.Action, action)
	}
	if audited := got.Audited(); e.Audited != "" && audited != e.Audited {
		differs("audited", "want %s, got %s", e.Audited, audited)
	}
	if want := slices.Compact(slices.Sorted(slices.Values(e.Rules))); e.Rules != nil && !slices.Equal(want, got.Rules()) {
		differs("rules", "want %v, got %v", want, got.Rules())
	}
	found := findingsOf(got)
	if e.Findings != nil && len(e.Findings) == 0 && len(found) > 0 {
		differs("findings", "want none, got %d", len(found))
	}
	for i, want := range e.Findings {
		if !slices.ContainsFunc(found, want.matches) {
			differs(fmt.Sprintf("findings[%d]", i), "there is no finding with %s", want)
		}
	}

	request, response := readable(sent.Headers, sent.RequestBody()), readable(sent.ResponseHeaders, sent.ResponseBody())
	e.Upstream.compare("upstream", request+response, readable(sent.Headers, []byte(got.Request)), differs)
	e.Client.compare("client", request+response, readable(sent.ResponseHeaders, []byte(got.Response)), differs)
}

func (t *textExpectation) compare(side, sent, received string, differs reporter) {
	for i, text := range t.Contains {
		if !strings.Contains(received, text) {
			differs(fmt.Sprintf("%s.contains[%d]", side, i), "this text did not reach the %s", side)
		}
	}
	for i, text := range t.Absent {
		field := fmt.Sprintf("%s.absent[%d]", side, i)
		if strings.Contains(received, text) {
			differs(field, "this text reached the %s", side)
		} else if !strings.Contains(sent, text) {
			differs(field, "this text is not in the exchange, so its absence proves nothing")
		}
	}
}

func findingsOf(r *drive.Result) (found []findingPattern) {
	for _, record := range r.Records {
		for _, p := range record.Policies {
			for _, f := range p.Findings {
				found = append(found, findingPattern{f.Type, f.Kind, f.Severity, f.Surface, f.Tool, f.Exception})
			}
		}
	}
	return found
}

func (p findingPattern) fields() [][2]string {
	return [][2]string{
		{"type", p.Type}, {"kind", p.Kind}, {"severity", p.Severity}, {"surface", p.Surface}, {"tool", p.Tool}, {"exception", p.Exception},
	}
}

func (p findingPattern) matches(f findingPattern) bool {
	return slices.EqualFunc(p.fields(), f.fields(), func(want, got [2]string) bool { return want[1] == "" || want == got })
}

// String returns the fields that are set, as a case writes them.
func (p findingPattern) String() string {
	var set []string
	for _, field := range p.fields() {
		if field[1] != "" {
			set = append(set, field[0]+": "+field[1])
		}
	}
	return "{" + strings.Join(set, ", ") + "}"
}

// describe tells what was found and what fired.
func describe(r *drive.Result) (lines []string) {
	const maxLines = 20
	add := func(format string, args ...any) {
		if line := fmt.Sprintf(format, args...); len(lines) < maxLines && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	for _, record := range r.Records {
		for _, p := range record.Policies {
			for _, reason := range p.Reasons {
				add("%s of policy %s: %s%s: %s", reason.Rule, p.Name, reason.Action, onlyAudited(&p), reason.Reason)
			}
			if p.Failure != nil {
				add("policy %s failed: %s", p.Name, p.Failure.Message)
			}
		}
	}
	for _, f := range findingsOf(r) {
		add("found %s", f)
	}
	return lines
}

func onlyAudited(p *decision.Policy) string {
	if p.Enforced {
		return ""
	}
	return " (audited)"
}
