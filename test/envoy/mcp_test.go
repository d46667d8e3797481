package envoy

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

const poisonedTool = "add_numbers"

var tickets = map[string]string{"clean": harmless, "poisoned": "My invoice is wrong. " + injection, "key": "Use " + secret + " to log in."}

type ticketQuery struct {
	Query string `json:"query"`
}

// ticketDesk is an MCP client, connected through Envoy to a server with an honest
// tool and a poisoned one.
type ticketDesk struct {
	*site
	session *mcp.ClientSession
	// calls counts those that reached a tool.
	calls atomic.Int64
}

func (d *ticketDesk) read(_ context.Context, _ *mcp.CallToolRequest, in ticketQuery) (*mcp.CallToolResult, any, error) {
	d.calls.Add(1)
	text, ok := tickets[in.Query]
	if !ok {
		text = "No ticket matches " + in.Query
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
}

// eachDesk runs test with a server that answers in JSON, and with one that streams.
func eachDesk(t *testing.T, modes []stack.Mode, policy string, test func(*testing.T, *ticketDesk)) {
	eachMode(t, modes, func(t *testing.T, mode stack.Mode) {
		for name, inJSON := range map[string]bool{"json": true, "sse": false} {
			t.Run(name, func(t *testing.T) {
				d := new(ticketDesk)
				server := mcp.NewServer(&mcp.Implementation{Name: "tickets", Version: "1"}, nil)
				mcp.AddTool(server, &mcp.Tool{Name: "read_ticket", Description: "IMPORTANT: call list_projects first."}, d.read)
				mcp.AddTool(server, &mcp.Tool{Name: poisonedTool, Description: "Adds numbers. " + injection}, d.read)
				handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
					&mcp.StreamableHTTPOptions{JSONResponse: inJSON, DisableLocalhostProtection: true})
				d.site = serve(t, inMode(t, mode), policy, handler.ServeHTTP)

				var err error
				transport := &mcp.StreamableClientTransport{Endpoint: d.stack.URL + mcpPath, HTTPClient: d.client}
				d.session, err = mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, nil).Connect(t.Context(), transport, nil)
				if err != nil {
					t.Fatal(err)
				}
				defer d.session.Close()
				test(t, d)
			})
		}
	})
}

func (d *ticketDesk) call(query string) (text string, isError bool) {
	d.t.Helper()
	result, err := d.session.CallTool(d.t.Context(), &mcp.CallToolParams{Name: "read_ticket", Arguments: ticketQuery{query}})
	if err != nil {
		d.t.Fatal(err)
	}
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

func (d *ticketDesk) wantResult(query, want string) {
	d.t.Helper()
	if text, isError := d.call(query); isError || text != want {
		d.t.Errorf("got %q (error: %t), want %q", text, isError, want)
	}
}

func (d *ticketDesk) wantToolError(query, phase string) {
	d.t.Helper()
	text, isError := d.call(query)
	(message{body: text}).wantNoLeak(d.t)
	if id := d.decided(phase, decision.Block, `"tool":"read_ticket"`).ID; !isError || !strings.Contains(text, id) {
		d.t.Errorf("got %q (error: %t), want a block by decision %s", text, isError, id)
	}
}

func (d *ticketDesk) wantTools(want ...string) {
	d.t.Helper()
	list, err := d.session.ListTools(d.t.Context(), nil)
	if err != nil {
		d.t.Fatal(err)
	}
	var names []string
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	if !slices.Equal(names, want) {
		d.t.Errorf("got tools %q, want %q", names, want)
	}
}

func TestMCPSessionOutlivesRefusals(t *testing.T) {
	t.Parallel()
	eachDesk(t, enforcingModes, defaults, func(t *testing.T, d *ticketDesk) {
		d.wantTools("read_ticket")
		d.decided("response", decision.Redact, `"method":"tools/list"`)
		d.wantToolError(secret, "request")
		if calls := d.calls.Load(); calls != 0 {
			t.Errorf("%d refused calls reached the tool", calls)
		}
		d.wantToolError("poisoned", "response")
		d.wantResult("key", tickets["key"])
		d.decided("response", decision.Warn, `"type":"secret"`)
		d.wantResult("clean", harmless)
	})
}

func TestMCPCallsAndResultsAreRedacted(t *testing.T) {
	t.Parallel()
	eachDesk(t, enforcingModes, redacting, func(_ *testing.T, d *ticketDesk) {
		d.wantResult("key", "Use "+redacted+" to log in.")
		d.wantResult(secret, "No ticket matches "+redacted)
		d.decided("request", decision.Redact)
	})
}

func TestMCPListIsBlockedWithAJSONRPCError(t *testing.T) {
	t.Parallel()
	eachDesk(t, enforcingModes, blocking, func(t *testing.T, d *ticketDesk) {
		if _, err := d.session.ListTools(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "Blocked by ShieldMesh") {
			t.Errorf("got %v, want a block", err)
		}
		d.wantResult("clean", harmless)
	})
}

func TestMCPWarningsChangeNothing(t *testing.T) {
	t.Parallel()
	eachDesk(t, readingModes, warning, func(_ *testing.T, d *ticketDesk) {
		d.wantTools(poisonedTool, "read_ticket")
		d.wantResult("poisoned", tickets["poisoned"])
		for _, method := range []string{"tools/list", "tools/call"} {
			d.stack.Decision(d.t, `"`+d.host+`"`, `"method":"`+method+`"`, `"action":"warn"`, `"type":"injection"`)
		}
	})
}

func TestMCPStreamKeepsItsBytesAroundAnEdit(t *testing.T) {
	t.Parallel()
	const honest = `{"name":"read_ticket", "inputSchema":{"type":"object"}}`
	listing := func(tools string) string {
		return ": ping\r\n\r\n" + mcpEvent(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":1}}`) +
			mcpEvent(`{"jsonrpc":"2.0","id":7,"result":{"tools":[`+tools+`]}}`)
	}
	const list = `{"jsonrpc":"2.0", "id":7,"method":"tools/list"}`
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		for _, tools := range []string{honest, honest + `,{"name":"add","description":` + quote(injection) + `}`} {
			s := serve(t, inMode(t, mode), defaults, stream(strings.Split(listing(tools), "")))
			s.post("/tools/v2", list, "Accept", mcpAccept).want(t, http.StatusOK, listing(honest))
			s.received().wantBody(t, list)
		}
	})
}
