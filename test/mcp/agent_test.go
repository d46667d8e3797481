package mcp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// agent is a client's session.
type agent struct {
	*mcp.ClientSession
	*desk
}

func newClient(opts *mcp.ClientOptions) *mcp.Client {
	return mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, opts)
}

func (d *desk) dial(client *mcp.Client) (*mcp.ClientSession, error) {
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: d.stack.URL + d.path(), HTTPClient: d.client}
	if d.legacy {
		transport = &mcp.SSEClientTransport{Endpoint: d.stack.URL + d.path(), HTTPClient: d.client}
	}
	return client.Connect(d.ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: d.revision})
}

func (d *desk) connect(opts *mcp.ClientOptions) agent {
	d.t.Helper()
	session, err := d.dial(newClient(opts))
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { session.Close() })
	if got := session.InitializeResult().ProtocolVersion; got != d.revision {
		d.t.Fatalf("the revision is %s", got)
	}
	return agent{session, d}
}

func (a agent) wantTools(want ...string) {
	a.t.Helper()
	var names []string
	for listed, err := range a.Tools(a.ctx, nil) {
		if err != nil {
			a.t.Fatal(err)
		}
		names = append(names, listed.Name)
	}
	if !slices.Equal(names, want) {
		a.t.Errorf("got tools %q, want %q", names, want)
	}
}

func (a agent) call(name string, in arguments) (text string, isError bool, err error) {
	result, err := a.CallTool(a.ctx, &mcp.CallToolParams{Name: name, Arguments: in})
	if err != nil {
		return "", false, err
	}
	for _, content := range result.Content {
		text += content.(*mcp.TextContent).Text
	}
	return text, result.IsError, nil
}

func (a agent) wantText(name string, in arguments, want string) {
	a.t.Helper()
	if text, isError, err := a.call(name, in); err != nil || isError || text != want {
		a.t.Errorf("%s gave %q (tool error: %t, error: %v), want %q", name, text, isError, err, want)
	}
}

func (a agent) wantWorking(name string) {
	a.t.Helper()
	a.wantText(name, arguments{"text": "The printer jams."}, "The printer jams.")
}

// wantToolError checks for a refusal that the model gets to read.
func (a agent) wantToolError(name string, in arguments, cause string) {
	a.t.Helper()
	text, isError, err := a.call(name, in)
	if err != nil || !isError {
		a.t.Fatalf("%s gave %q (error: %v), want a tool error", name, text, err)
	}
	a.wantRefusal(text, cause)
}

// wantCallRefused is wantToolError for a call that never reaches its tool. Over
// HTTP+SSE, the server reports that as an unknown tool.
func (a agent) wantCallRefused(name string, in arguments, cause string) {
	a.t.Helper()
	if !a.legacy {
		a.wantToolError(name, in, cause)
		return
	}
	_, _, err := a.call(name, in)
	a.wantRefusal(fmt.Sprint(err), cause)
}

// wantRefusal checks that text names the cause and a decision in the log, and quotes nothing.
func (d *desk) wantRefusal(text, cause string) {
	d.t.Helper()
	_, id, _ := strings.Cut(text, "(decision ")
	id, _, found := strings.Cut(id, ")")
	if !found || !strings.Contains(text, blocked) || !strings.Contains(text, cause) || strings.Contains(text, secret) || strings.Contains(text, injection) {
		d.t.Fatalf("got %q, want a refusal for %q", text, cause)
	}
	d.stack.Decision(d.t, id, `"action":"block"`)
}
