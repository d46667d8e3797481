package guard_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

func TestPoliciesCombine(t *testing.T) {
	const (
		audit        = "mode: Audit\n"
		allowSecrets = "rules: [{match: {types: [secret]}, action: Allow}]\n"
		warnSecrets  = "rules: [{match: {types: [secret]}, action: Warn}]\n"
	)
	phrase := func(words string) string {
		return "detectors: {pii: {custom: [{kind: name, phrases: [" + words + "]}]}}\n"
	}
	const text = "red fox jumps " + gt.Secret + " end"
	for name, c := range map[string]struct {
		specs  []string
		action decision.Action
		want   string
	}{
		"block over redact":           {[]string{"", blockSecrets}, decision.Block, ""},
		"redact over warn":            {[]string{warnSecrets, ""}, decision.Redact, "red fox jumps [REDACTED] end"},
		"an exception is its own":     {[]string{allowSecrets, ""}, decision.Redact, "red fox jumps [REDACTED] end"},
		"warn changes nothing":        {[]string{allowSecrets, warnSecrets}, decision.Warn, text},
		"audit alone":                 {[]string{audit + blockSecrets}, decision.Allow, text},
		"audit beside enforce":        {[]string{audit + blockSecrets + phrase("red fox"), ""}, decision.Redact, "red fox jumps [REDACTED] end"},
		"spans are united":            {[]string{phrase("red fox"), phrase("fox jumps")}, decision.Redact, "[REDACTED] [REDACTED] end"},
		"the careful streaming mode":  {[]string{"streaming: Passthrough", ""}, decision.Redact, "red fox jumps [REDACTED] end"},
		"each has its redaction text": {[]string{allowSecrets + phrase("fox") + "redaction: {text: A}", "redaction: {text: B}"}, decision.Redact, "red A jumps B end"},
	} {
		t.Run(name, func(t *testing.T) {
			reversed := slices.Clone(c.specs)
			slices.Reverse(reversed)
			for _, g := range []*gt.Guard{newGuard(t, c.specs...), newGuard(t, reversed...)} {
				for path, e := range map[string]gt.Exchange{"choices.message.content": answer(text), contentPath: streamed(strings.Split(text, "")...)} {
					r := g.Do(e)
					wantAction(t, r, c.action)
					if got := gt.Gather(t, r.Response, path); c.want == "" {
						wantText(t, got)
					} else if got != c.want {
						t.Errorf("%s = %q, want %q", path, got, c.want)
					}
				}
			}
		})
	}
}

func TestAuditRecordsWhatItWouldDo(t *testing.T) {
	r := newGuard(t, "mode: Audit\n"+blockSecrets, "").Do(streamed(gt.Secret))
	var got []string
	for _, p := range r.Records[1].Policies {
		got = append(got, fmt.Sprint(p.Name, " ", p.Enforced, " ", p.Action))
	}
	if want := []string{"p0 false block", "p1 true redact"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRegoSeesModelAndWholeCalls(t *testing.T) {
	g := newGuard(t, refuseModel+`  block contains {"reason": "no deleting"} if {
    some call in input.tool_calls
    call.name == "shell"
    startswith(call.arguments.command, "rm ")
  }`)
	old := ask(user("Hi"))
	old.Request = strings.Replace(old.Request, "m1", "old", 1)
	wantText(t, g.Do(old).Response, "not approved")

	call := func(command string) gt.Exchange {
		return gt.ChatStream(callEvent(0, "read", "{}"), callEvent(1, "shell", `{"command":"`+command[:1]), callEvent(1, "", command[1:]+`"}`), gt.ChatFinish)
	}
	wantUntouched(t, call("ls x"), g.Do(call("ls x")))
	r := g.Do(inPieces(call("rm x"), 1))
	if wantText(t, r.Response, "no deleting"); strings.Contains(r.Response, "tool_calls") {
		t.Errorf("part of a call left: %q", r.Response)
	}
}

func TestExchangeKeepsItsSnapshot(t *testing.T) {
	g := newGuard(t)
	x := openStream(t, g)
	g.Reload(gt.Policy("p", blockSecrets))
	wantText(t, feed(x, streamed(gt.Secret).Response), "[REDACTED]")
	wantAction(t, g.Do(answer(gt.Secret)), decision.Block)
}

func TestRedactionTextStaysText(t *testing.T) {
	const text = "\"}]}\r\n\r\ndata: [DONE]\\ $1 \u2028"
	g := newGuard(t, "redaction: {text: "+strconv.Quote(text)+"}")
	arguments := `{"key":"` + gt.Secret + `"}`
	inner := gt.Gather(t, g.Do(gt.ChatStream(callEvent(0, "f", arguments), gt.ChatFinish)).Response, "choices.delta.tool_calls.function.arguments")
	for place, got := range map[string]string{
		"reply":     gt.Gather(t, g.Do(answer(gt.Secret)).Response, "choices.message.content"),
		"stream":    gt.Gather(t, g.Do(streamed(gt.Secret)).Response, contentPath),
		"arguments": gt.Gather(t, inner, "key"),
	} {
		if got != text {
			t.Errorf("%s: %q", place, got)
		}
	}
}

func TestSignedRequestIsNeverEdited(t *testing.T) {
	const hardened = "harden: {enabled: true}\n"
	for _, c := range []struct {
		spec, text string
		want       decision.Action
	}{
		{"", "Hi", decision.Allow},
		{hardened, "Hi", decision.Warn},
		{redactSecrets, gt.Secret, decision.Block},
		{redactSecrets + "redaction: {fallback: Warn}", gt.Secret, decision.Warn},
	} {
		e := ask(gt.ChatMessage("system", "Be brief."), user(c.text))
		e.Header = header("authorization", "AWS4-HMAC-SHA256 Credential=x", "accept-encoding", "gzip", "expect", "100-continue")
		r := newGuard(t, c.spec).Do(e)
		if wantAction(t, r, c.want); r.Forwarded && (r.Request != e.Request || len(r.RequestEdits) > 0) {
			t.Errorf("%q: forwarded %q with edits %v", c.spec, r.Request, r.RequestEdits)
		}
	}
	reply := answer(gt.Secret)
	reply.Header = header("authorization", "AWS4-HMAC-SHA256 Credential=x")
	wantText(t, newGuard(t).Do(reply).Response, "[REDACTED]")
}
