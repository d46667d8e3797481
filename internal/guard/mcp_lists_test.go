package guard_test

import (
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	mt "github.com/shieldmesh/shieldmesh/internal/guard/mcptest"
)

func page(cursor, next string, tools ...string) gt.Exchange {
	return mt.Ask("tools/list", `{"cursor":"`+cursor+`"}`, `{"tools":[`+strings.Join(tools, ",")+`],"nextCursor":"`+next+`"}`)
}

func TestMCPDuplicateOnALaterPage(t *testing.T) {
	g, other := newMCPGuard(t, "", ""), mt.Tool("read", "Reads a file.")
	// Clients that page side by side, a page that has shifted, and a tool that moves and changes.
	for _, e := range []gt.Exchange{
		page("", "p2", readTool), page("", "p2", readTool), page("p2", "", sendTool), page("p2", "", readTool, sendTool),
		page("", "p2", sendTool), page("p2", "", other), callRead, page("", "p2", readTool), page("p2", "p3", sendTool),
	} {
		mt.Want(t, g, e, decision.Allow)
	}
	mt.Want(t, g, page("p3", "", other), decision.Redact, "injection/duplicate_name")
	g.Do(page("p3", "", other))
	mt.WantReply(t, g, callRead, mt.ToolError)
	mt.Want(t, g, callSend, decision.Allow)
}

func TestMCPOnlyANewListClearsDrift(t *testing.T) {
	g := newMCPGuard(t, "", pinOf(t, "", sendTool))
	g.Do(page("", "p2", swapped))
	for _, e := range []gt.Exchange{page("p2", "", sendTool), mt.Ask("ping", `{}`, mt.Tools(sendTool))} {
		g.Do(e)
		mt.Want(t, g, callSend, decision.Block, "pin/changed")
	}
	g.Do(mt.List(sendTool))
	mt.Want(t, g, callSend, decision.Allow)
}

func TestMCPFirstUseLearnsEachPageOnce(t *testing.T) {
	g, added := newMCPGuard(t, "mcp: {trustOnFirstUse: true}", ""), mt.Tool("new", "New.")
	mt.Want(t, g, page("", "p2", readTool), decision.Allow)
	mt.Want(t, g, page("", "p2", readTool, added), decision.Redact, "pin/unknown")
	mt.Want(t, g, page("p2", "p3", sendTool), decision.Allow)
	mt.Want(t, g, page("p2", "p3", sendTool, added), decision.Redact, "pin/unknown")
}

func TestMCPPromptsAreCheckedAsAList(t *testing.T) {
	for finding, c := range map[string]struct {
		prompt string
		action decision.Action
	}{
		"duplicate_name":   {mt.Tool("triage", "Closes."), decision.Redact},
		"lookalike_name":   {mt.Tool("tri\u0430ge", "Sorts."), decision.Redact},
		"long_description": {mt.Tool("long", strings.Repeat("Sorts. ", 600)), decision.Warn},
	} {
		g := newMCPGuard(t, "", "")
		mt.Want(t, g, mt.Ask("prompts/list", `{}`, `{"prompts":[`+mt.Tool("triage", "Sorts.")+","+c.prompt+`]}`), c.action, "injection/"+finding)
		if forwarded := g.Do(getPrompt).Forwarded; forwarded == (finding == "duplicate_name") {
			t.Errorf("%s: forwarded: %t", finding, forwarded)
		}
	}
}

func TestMCPQueryTellsUnpinnedServersApart(t *testing.T) {
	g := newMCPGuard(t, "", "")
	g.Do(sentTo("", "/mcp?server=a", mt.List(countTool)))
	mt.Want(t, g, sentTo("", "/mcp?server=b", count(okResult)), decision.Allow)
	mt.Want(t, g, sentTo("", "/mcp?server=a", count(okResult)), decision.Block, "schema/output_schema")
}

func TestMCPAnyAnnouncedEndpointBelongsToItsStream(t *testing.T) {
	for endpoint, target := range map[string]string{
		"/messages?sessionId=s1": "/messages?sessionId=s1", "/in?sessionId=s1": "/in?x=1&sessionId=s1", "/messages": "/messages",
		"messages/s1": "/messages/s1", "https://api.test/in?sid=s1": "/in?sid=s1", "?sid=s1": "/mcp?sid=s1",
	} {
		g := newMCPGuard(t, "", pinOf(t, "", readTool))
		g.Do(mt.Listen("/mcp", "event: endpoint\ndata: "+endpoint+"\n\n"))
		for _, accept := range []string{"*/*", "application/json, text/event-stream"} {
			r := mt.Want(t, g, sentTo("", target, mt.Post(callSend.Request, "", "accept", accept)), decision.Block, "pin/unknown")
			if want := mt.Request("tools/call", `{"name":"BLOCKED","arguments":{}}`); mt.Shorten(r.Request) != want {
				t.Errorf("%s, %s: the server got %q", endpoint, accept, r.Request)
			}
		}
		mt.Want(t, g, sentTo("", strings.Split(target, "?")[0]+"?sessionId=s1&y=2", callRead), decision.Allow)
	}
}

func TestMCPLargeDefinitionIsReadOnceForAnExchange(t *testing.T) {
	allocations := func(messages int) float64 {
		g := newMCPGuard(t, "mcp: {trustOnFirstUse: true}", "")
		g.Do(mt.List(mt.Tool("read", "Reads.", `"_meta":{"k":[`+strings.Repeat(`"ab",`, 20_000)+`1]}`)))
		batch := "[" + strings.Repeat(callRead.Request+",", messages) + callRead.Request + "]"
		e := mt.Stream(batch, strings.Repeat(mt.Events(callRead.Response), messages))
		return testing.AllocsPerRun(1, func() { mt.Want(t, g, e, decision.Allow) })
	}
	if few, many := allocations(1), allocations(50); many > 3*few {
		t.Errorf("%.0f allocations for one message, and %.0f for 50", few, many)
	}
}
