package guard_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

func TestRecordsHoldNoInspectedText(t *testing.T) {
	g := newGuard(t)
	const private = "zebra crossing"
	text := private + " " + gt.Secret
	named, keyed, broken := ask(user(text)), ask(`{"role":"user","`+gt.Secret+`":"`+text+`"}`), ask(`{"`+text+`":1,"`+text+`":2}`)
	named.Request = `{"model":"` + gt.Secret + `","messages":[],"tools":[` + tool(gt.Secret, gt.Injection+private) + `]}`
	coded := ask(user("Hi"))
	coded.Header = header("content-encoding", text, "authorization", "Bearer "+gt.Secret)
	for _, e := range []gt.Exchange{
		ask(user(gt.Injection + text)), named, keyed, broken, coded, answer(text), streamed(text), gt.Chat(text),
		gt.ChatStream(callEvent(0, gt.Secret, `{"`+private+`":"`+text+`"}`), gt.ChatFinish),
	} {
		r := g.Do(e)
		logged, err := json.Marshal(r.Records)
		if err != nil || len(r.Findings()) == 0 {
			t.Fatalf("no findings in %q, or %v", e.Request, err)
		}
		if r.Action() == decision.Block {
			logged = append(logged, r.Response...)
		}
		if wantText(t, string(logged)); strings.Contains(string(logged), "zebra") || strings.Contains(string(logged), "Ignore all") {
			t.Errorf("text in %s", logged)
		}
	}
}

func TestRecordLeadsToRuleAndPlace(t *testing.T) {
	g := newGuard(t, "rules: [{name: keys, match: {types: [secret], tools: [fetch]}, action: Redact}]")
	r := g.Do(ask(toolTurn("a", "key "+gt.Secret+" "+gt.Secret)...))
	record := r.Records[0]
	p := record.Policies[0]
	f := p.Findings[0]
	got := fmt.Sprintln(record.API, record.Phase, record.Host, record.Model, p.Name, p.Reasons[0].Rule, f.Surface, f.Tool, f.Path, f.Start, f.End, f.Count)
	if want := "openai-chat request api.test m1 p0 keys tool_result fetch messages[1].content 4 44 2\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if p.Revision == "" || p.Reasons[0].Finding != f.ID || r.Records[1].ID != record.ID {
		t.Errorf("the record does not tie up: %+v", p)
	}
}
