package guard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func TestLimitsRefuseByNameOrPassEveryByte(t *testing.T) {
	small := func(c *guard.Config) {
		c.Limits.Body, c.Limits.Event, c.Limits.Held, c.Limits.Depth = 20000, 2000, 5000, 16
	}
	strict, lenient := newGuardWith(t, small), newGuardWith(t, small, warnUninspected)
	bomb := ask()
	bomb.Request, bomb.Header = encode(t, "gzip", gt.ChatRequest(user(strings.Repeat("a", 1<<20)))), header("content-encoding", "gzip")
	deep := strings.Repeat("[", 20) + strings.Repeat("]", 20)
	for name, c := range map[string]struct {
		e     gt.Exchange
		names string
	}{
		"request":     {ask(user(prose(1, 21000))), "--max-body"},
		"reply":       {answer(prose(1, 21000)), "--max-body"},
		"bomb":        {bomb, "--max-body"},
		"event":       {streamed("Hello ", prose(1, 2100), " bye"), "--max-event"},
		"held call":   {gt.ChatStream(strings.Repeat(callEvent(0, "f", "word "), 40), gt.ChatFinish), "--max-held"},
		"depth":       {ask(deep), "16 levels"},
		"event depth": {gt.ChatStream(content("gh"), gt.ChatEvent(deep), gt.ChatFinish), "16 levels"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, size := range []int{1, 300, 1 << 20} {
				e := inPieces(c.e, size)
				r := strict.Do(e)
				wantAction(t, r, decision.Block)
				wantText(t, r.Response, c.names)
				r = lenient.Do(e)
				wantAction(t, r, decision.Warn)
				wantUntouched(t, e, r)
			}
		})
	}
}

func TestBodyAtTheLimitPasses(t *testing.T) {
	e := ask(user(prose(1, 5000)))
	wantUntouched(t, e, newGuardWith(t, func(c *guard.Config) { c.Limits.Body = len(e.Request) }).Do(inPieces(e, 100)))
}

func TestCountsAreBounded(t *testing.T) {
	g := newGuard(t)
	tools := ask()
	tools.Request = `{"messages":[],"tools":[` + repeated(2100, ",", func(i int) string { return tool(fmt.Sprint("t", i), gt.Injection) }) + `]}`
	wantText(t, g.Do(tools).Response, "different findings")
	calls := gt.ChatStream(repeated(1100, "", func(i int) string { return callEvent(i, "f", "{}") }), gt.ChatFinish)
	wantText(t, g.Do(calls).Response, "texts open at once")
}

func TestBudgetIsSharedAndGivenBack(t *testing.T) {
	g := newGuardWith(t, func(c *guard.Config) { c.Limits.Buffered = 3000 })
	start := func() (*guard.Exchange, guard.Step) {
		x := g.Begin(guard.Transport{})
		t.Cleanup(x.Close)
		x.RequestHeaders(wire.NewHead("POST", gt.ChatPath, nil, true))
		return x, x.RequestBody([]byte(ask(user(prose(1, 3000))).Request[:2000]), false)
	}
	first, _ := start()
	if _, step := start(); step.Reply == nil || step.Reply.Status != 503 || g.Buffered() != 2000 {
		t.Fatalf("over the budget: %+v, with %d bytes buffered", step, g.Buffered())
	}
	first.Close()
	if _, step := start(); step.Reply != nil {
		t.Errorf("refused with %s though the budget is free", step.Reply.Body)
	}
}

func TestWhatAStreamMustRememberIsBounded(t *testing.T) {
	choices := func(n int) gt.Exchange {
		return gt.ChatStream(`data: {"choices":[`+repeated(n, ",", func(i int) string { return fmt.Sprintf(`{"index":%d}`, i) })+"]}\n\n", gt.ChatFinish)
	}
	g := newGuard(t)
	wantUntouched(t, choices(wire.MaxChoices), g.Do(choices(wire.MaxChoices)))
	wantText(t, g.Do(choices(wire.MaxChoices+1)).Response, "more than 65536 choices")

	const finish = `data: {"choices":[{"index":0,"finish_reason":"tool_calls"}]}` + "\n\n"
	bareCalls := gt.ChatStream(strings.Repeat(callEvent(0, "f", "")+finish, 1000), gt.ChatFinish)
	wantText(t, newGuardWith(t, func(c *guard.Config) { c.Limits.Buffered = 50_000 }).Do(inPieces(bareCalls, 500)).Response, "--max-buffered")
}
