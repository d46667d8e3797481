package guard_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

func FuzzExchange(f *testing.F) {
	events := streamed("key ", gt.Secret[:11], gt.Secret[11:], " é").Response
	requests := []string{gt.Chat("").Request, ask(toolTurn("a", gt.Injection)...).Request, `{"messages":[],"tools":[` + tool("t", gt.Injection) + `]}`}
	for i, response := range []string{
		answer("Hi").Response, answer(gt.Secret).Response, events, streamed("Hi").Response, content("gh"), "\ufeff \n{}", "[DONE]",
		strings.ReplaceAll(events, "\n", "\r\n"), strings.ReplaceAll(events, "\n", "\r"), ": a\rdata: {\r\ndata: }\r\r\n",
		callEvent(0, "t", `{"a":"`+gt.Secret) + callEvent(0, "", `"}`) + gt.ChatFinish,
	} {
		for mode := range uint8(4) {
			f.Add(requests[(i+int(mode))%len(requests)], response, mode, uint64(i))
		}
	}
	guards := []*gt.Guard{newGuard(f), newGuard(f, "streaming: Buffer\n"+warnUninspected)}
	decisionID := regexp.MustCompile(`\(decision \w+\)`)
	f.Fuzz(func(t *testing.T, request, response string, mode uint8, seed uint64) {
		g, buffers := guards[mode>>1&1].In(t), mode>>1&1 == 1
		e := gt.Exchange{Path: gt.ChatPath, Request: request, Response: response, ContentType: []string{"", "text/event-stream"}[mode&1]}
		whole := g.Do(e)
		if action := whole.Action(); action == decision.Allow || action == decision.Warn {
			wantUntouched(t, e, whole)
		}
		if whole.Forwarded && json.Valid([]byte(request)) && !json.Valid([]byte(whole.Request)) {
			t.Errorf("the request became invalid: %q", whole.Request)
		}
		// Of JSON under a stream's label, the white space before it leaves at once, and the value
		// as it closes. So what a refusal says, and what it still withholds, depends on the pieces.
		start := jsondoc.TrimStart([]byte(response))
		leavesEarly := e.ContentType != "" && !buffers && bytes.HasPrefix(start, []byte("{"))
		outcome := func(r *gt.Result) string {
			switch {
			case leavesEarly && !json.Valid(start):
				return fmt.Sprintf("%s %q", r.Action(), r.Request)
			case leavesEarly && whole.Action() == decision.Block:
				return fmt.Sprintf("%s %d %q", r.Action(), r.Status, r.Request)
			}
			return fmt.Sprintf("%s %d %q %q", r.Action(), r.Status, r.Request, decisionID.ReplaceAllString(r.Response, ""))
		}
		rng := rand.New(rand.NewPCG(seed, 0))
		for _, longest := range []int{1, 40} {
			e.Split = func() int { return 1 + rng.IntN(longest) }
			if got, want := outcome(g.Do(e)), outcome(whole); got != want {
				t.Errorf("in pieces: %s\nwhole:     %s", got, want)
			}
		}
	})
}
