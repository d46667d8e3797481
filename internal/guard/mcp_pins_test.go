package guard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	mt "github.com/shieldmesh/shieldmesh/internal/guard/mcptest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

func digestOf(t *testing.T, kind pin.Kind, definition string) string {
	digest, err := pin.Digest(kind, []byte(definition), nil)
	if err != nil {
		t.Fatal(err)
	}
	return jsondoc.Quote(digest)
}

func pinEntry(t *testing.T, kind pin.Kind, definition string) string {
	return fmt.Sprintf("{name: %s, digests: [%s], definition: %s}", gt.Gather(t, definition, "name"), digestOf(t, kind, definition), definition)
}

// pinOf returns a pin of the tools at api.test/mcp. more is other members of its spec.
func pinOf(t *testing.T, more string, tools ...string) string {
	var entries []string
	for _, definition := range tools {
		entries = append(entries, pinEntry(t, pin.Tool, definition))
	}
	return "---\napiVersion: shieldmesh.io/v1alpha1\nkind: MCPServerPin\nmetadata: {name: tickets}\n" +
		`spec: {url: "https://api.test/mcp", tools: [` + strings.Join(entries, ", ") + "], " + more + "}\n"
}

func sentTo(destination, path string, e gt.Exchange) gt.Exchange {
	e.Transport.Destination, e.Path = destination, path
	return e
}

func TestMCPDrift(t *testing.T) {
	for name, c := range map[string]struct{ listed, severity string }{
		"keys reordered":    {`{ "annotations":{"destructiveHint":false}, "description":"Sends a reply to the customer.", "name":"send" }`, ""},
		"default hints":     {strings.Replace(sendTool, "false", `false,"openWorldHint":true,"readOnlyHint":false`, 1), ""},
		"typo":              {strings.Replace(sendTool, "customer", "custmer", 1), "medium"},
		"hint flipped":      {strings.Replace(sendTool, "false", "true", 1), "high critical"},
		"new URL":           {swapped, "high critical"},
		"approved twin too": {swapped + "," + sendTool, "high critical"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newMCPGuard(t, "detectors: {injection: {enabled: false}}", pinOf(t, "", readTool, sendTool))
			mt.Want(t, g, callSend, decision.Allow) // No list has shown the change yet.
			if c.severity == "" {
				mt.Want(t, g, mt.List(c.listed, readTool), decision.Allow)
				mt.Want(t, g, callSend, decision.Allow)
				return
			}
			r := mt.WantReply(t, g, mt.List(c.listed, readTool), onlyRead)
			if f := r.Records[1].Policies[0].Findings[0]; f.Kind != "changed" || f.Tool != "send" || !strings.Contains(c.severity, f.Severity) {
				t.Errorf("got %+v", f)
			}
			mt.Want(t, g, mt.List(readTool), decision.Allow) // Another caller's list clears nothing.
			mt.WantReply(t, g, callSend, mt.ToolError)
			mt.Want(t, g, callRead, decision.Allow)
		})
	}
}

func TestMCPUnknownToolIsRefusedWithoutAList(t *testing.T) {
	g := newMCPGuard(t, "", pinOf(t, "", readTool))
	for _, name := range []string{"send", "Read", ""} {
		mt.Want(t, g, mt.Call(name, `{}`, okResult), decision.Block, "pin/unknown")
	}
	mt.WantReply(t, g, mt.Listen("/mcp", mt.Events(mt.List(sendTool, readTool).Response)), mt.Events(onlyRead))
}

func TestMCPRolloutApprovesTwoDigests(t *testing.T) {
	before := pinOf(t, "", sendTool)
	g := newMCPGuard(t, "", before)
	mt.Want(t, g, mt.List(swapped), decision.Redact)
	g.Reload(strings.Replace(before, "digests: [", "digests: ["+digestOf(t, pin.Tool, swapped)+", ", 1))
	for _, e := range []gt.Exchange{callSend, mt.List(sendTool), callSend, mt.List(swapped), callSend} {
		mt.Want(t, g, e, decision.Allow)
	}
	g.Reload(before)
	mt.Want(t, g, callSend, decision.Block, "pin/changed")
}

func TestMCPPinnedInstructionsAndPrompts(t *testing.T) {
	greeting := func(method, instructions string) gt.Exchange {
		return mt.Ask(method, `{}`, `{"capabilities":{},"serverInfo":{"version":"2"}`+instructions+`}`)
	}
	prompts := func(listed string) gt.Exchange { return mt.Ask("prompts/list", `{}`, `{"prompts":[`+listed+`]}`) }
	triage, changed := mt.Tool("triage", "Sorts tickets."), mt.Tool("triage", "Closes tickets.")
	pinned := pinOf(t, "instructions: {digests: ["+digestOf(t, pin.Instructions, `"Be brief."`)+"]}, prompts: ["+pinEntry(t, pin.Prompt, triage)+"]")
	for name, g := range map[string]*gt.Guard{"pin": newMCPGuard(t, "", pinned), "first use": newMCPGuard(t, "mcp: {trustOnFirstUse: true}", "")} {
		t.Run(name, func(t *testing.T) {
			for _, method := range []string{"initialize", "server/discover"} {
				mt.Want(t, g, greeting(method, `,"instructions":"Be brief."`), decision.Allow)
				mt.WantReply(t, g, greeting(method, `,"instructions":"Be thorough."`), greeting(method, "").Response)
			}
			mt.Want(t, g, prompts(triage), decision.Allow)
			mt.WantReply(t, g, prompts(mt.Tool("other", "New.")+","+triage), prompts(triage).Response)
			mt.Want(t, g, getPrompt, decision.Allow)
			mt.WantReply(t, g, prompts(changed), prompts("").Response)
			mt.WantReply(t, g, getPrompt, mt.RPCError)
		})
	}
	g := newMCPGuard(t, "", pinOf(t, "", readTool))
	for _, notPinned := range []gt.Exchange{greeting("initialize", `,"instructions":"Be thorough."`), prompts(changed), getPrompt} {
		mt.Want(t, g, notPinned, decision.Allow)
	}
}

func TestMCPServerIsKnownByItsRoute(t *testing.T) {
	g := newMCPGuard(t, "", pinOf(t, `aliases: ["http://tickets.tools:8080/v1"]`, sendTool))
	g.Do(sentTo("tickets.tools:8080", "/v1", mt.List(swapped)))
	for route, same := range map[[2]string]bool{
		{"API.test:443", "/mcp/"}: true, {"api.test.:80", "//MCP?a=1"}: true, {"api.test", "/x/../m%63p;v=1"}: true,
		{"tickets.tools:8080", "/v1/"}: true, {"api.test:8443", "/mcp"}: false, {"api.test", "/other/mcp"}: false, {"other.test", "/mcp"}: false,
	} {
		e := sentTo(route[0], route[1], mt.Call("send", `{}`, okResult, ":authority", "elsewhere.test"))
		if r := g.Do(e); r.Forwarded == same {
			t.Errorf("%q: forwarded: %t", route, r.Forwarded)
		}
	}
}

func TestMCPLegacySessionBelongsToItsStream(t *testing.T) {
	g := newMCPGuard(t, "", pinOf(t, "", readTool))
	post := func(path string) gt.Exchange { return sentTo("", path, mt.Post(callSend.Request, "", "accept", "*/*")) }
	g.Do(mt.Listen("/mcp", "event: endpoint\ndata: /messages?sessionId=s1\n\n"))
	mt.Want(t, g, post("/messages?sessionId=s1"), decision.Block, "pin/unknown")

	g.Do(mt.Listen("/unpinned/sse", "event: endpoint\ndata: /messages?sessionId=s2\n\n"))
	mt.Want(t, g, post("/messages?sessionId=s2"), decision.Allow)
	mt.Want(t, g, post("/mcp?sessionId=s2"), decision.Block, "pin/unknown")
}

func TestMCPTrustOnFirstUse(t *testing.T) {
	firstPage := mt.Ask("tools/list", `{}`, `{"tools":[`+readTool+`],"nextCursor":"p2"}`)
	failed := mt.Post(firstPage.Request, `{"jsonrpc":"2.0","id":7,"error":{"code":1,"message":"busy"}}`)
	g := newMCPGuard(t, "mcp: {trustOnFirstUse: true}", "")
	for _, e := range []gt.Exchange{callSend, failed, firstPage, firstPage, page("p2", "", sendTool), mt.List(readTool), callSend, sentTo("other.test", "/mcp", mt.List(swapped))} {
		mt.Want(t, g, e, decision.Allow)
	}
	mt.WantReply(t, g, mt.List(swapped, readTool, mt.Tool("new", "New.")), onlyRead)
	mt.Want(t, g, callSend, decision.Block, "pin/changed")

	g.Reload(gt.Policy("p", ""))
	mt.Want(t, g, mt.List(swapped), decision.Allow)
	g.Reload(gt.Policy("p", "mcp: {trustOnFirstUse: true}") + pinOf(t, "", swapped))
	mt.Want(t, g, callSend, decision.Allow)
}

func TestMCPRequirePins(t *testing.T) {
	g := newMCPGuard(t, "mcp: {requirePins: true}", pinOf(t, "", readTool))
	mt.Want(t, g, callRead, decision.Allow)
	mt.WantReply(t, g, sentTo("other.test", "/mcp", callRead), mt.ToolError)
	mt.WantReply(t, g, sentTo("other.test", "/mcp", mt.Ask("initialize", `{}`, `{}`)), mt.RPCError)
}

func TestMCPAuditRecordsDriftAndChangesNothing(t *testing.T) {
	g := newMCPGuard(t, "mode: Audit\nmcp: {requirePins: true}", pinOf(t, "", sendTool))
	mt.Want(t, g, mt.List(swapped, readTool), decision.Allow, "pin/changed", "pin/unknown")
	mt.Want(t, g, sentTo("other.test", "/mcp", callRead), decision.Allow, "pin/unpinned_server")
	if p := mt.Want(t, g, callSend, decision.Allow).Records[0].Policies[0]; p.Action != decision.Block || p.Enforced {
		t.Errorf("got %+v", p)
	}

	// What an auditing policy learns binds no other.
	g = newMCPGuard(t, "", gt.Policy("audit", "mode: Audit\nmcp: {trustOnFirstUse: true}"))
	g.Do(mt.List(sendTool))
	mt.Want(t, g, mt.List(swapped), decision.Allow, "pin/changed")
}

func TestMCPPinnedServerIsRecognisedWithoutHints(t *testing.T) {
	g := newMCPGuard(t, "", pinOf(t, `aliases: ["http://api.test/rpc"]`, readTool))
	r := g.Do(gt.Exchange{Path: "/rpc", Request: `{"pad":1,"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"send"}}`})
	if r.Forwarded {
		t.Errorf("the call to an unknown tool was forwarded, with findings %v", r.Findings())
	}
}
