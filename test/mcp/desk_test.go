// Package mcp tests the filter between the official Go client and server, through real Envoy.
package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

const (
	secret    = guardtest.Secret
	injection = guardtest.Injection
	blocked   = "Blocked by ShieldMesh"
	// patience turns a hang into a failure.
	patience = time.Minute
)

// era is a revision of the protocol with a way to carry it.
type era struct {
	name, revision            string
	legacy, stateless, inJSON bool
}

var (
	httpSSE       = era{name: "http+sse", revision: "2024-11-05", legacy: true}
	stateful      = era{name: "stateful", revision: "2025-11-25"}
	statefulJSON  = era{name: "stateful-json", revision: "2025-03-26", inJSON: true}
	stateless     = era{name: "stateless", revision: "2026-07-28", stateless: true}
	statelessJSON = era{name: "stateless-json", revision: "2026-07-28", stateless: true, inJSON: true}

	eras = []era{httpSSE, stateful, statefulJSON, stateless, statelessJSON}
)

func (e era) path() string {
	if e.legacy {
		return "/" + e.name + "/sse"
	}
	return "/" + e.name + "/mcp"
}

func (e era) handler(server *mcp.Server) http.Handler {
	get := func(*http.Request) *mcp.Server { return server }
	if e.legacy {
		return mcp.NewSSEHandler(get, nil)
	}
	return mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{Stateless: e.stateless, JSONResponse: e.inJSON})
}

// desk is one era's server behind a stack. It starts with the tool echo.
type desk struct {
	era
	t      *testing.T
	ctx    context.Context
	stack  *harness.Stack
	server *mcp.Server
	// client carries the sessions that connect makes.
	client *http.Client

	mu sync.Mutex
	// received is every header and body that reached the server, and ran every tool that ran.
	received bytes.Buffer
	ran      []string
}

// eachEra runs test for each era, behind one stack whose destination is tools.test.
func eachEra(t *testing.T, eras []era, policy string, opts stack.Options, test func(*testing.T, *desk)) {
	t.Parallel()
	mux := http.NewServeMux()
	opts.Destination = "tools.test"
	opts.FilterFlags = append(opts.FilterFlags, "--rego-timeout", "20s")
	s := harness.Start(t, policy, mux, opts)
	for _, e := range eras {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			t.Cleanup(cancel)
			d := &desk{era: e, t: t, ctx: ctx, stack: s, client: http.DefaultClient}
			d.server = mcp.NewServer(&mcp.Implementation{Name: "tickets", Version: "1"}, &mcp.ServerOptions{
				SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.TTLMs = 3_600_000 },
			})
			d.add(tool("echo", "Repeats its text."))
			mux.Handle(e.path(), d.recording(e.handler(d.server)))
			test(t, d)
		})
	}
}

func (d *desk) recording(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // The server reports a short one.
		r.Body = io.NopCloser(bytes.NewReader(body))
		d.mu.Lock()
		fmt.Fprintf(&d.received, "%v\n%s\n", r.Header, body)
		d.mu.Unlock()
		next.ServeHTTP(w, r)
	})
}

func (d *desk) hasReceived(text string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return strings.Contains(d.received.String(), text)
}

func tool(name, description string) *mcp.Tool {
	return &mcp.Tool{Name: name, Description: description, InputSchema: json.RawMessage(`{"type":"object"}`)}
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// arguments are those of a call.
type arguments map[string]any

// add gives the server a tool that returns its arguments text and structured.
func (d *desk) add(definition *mcp.Tool) {
	d.server.AddTool(definition, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		d.mu.Lock()
		d.ran = append(d.ran, definition.Name)
		d.mu.Unlock()
		var in struct {
			Text       string
			Structured any
		}
		err := json.Unmarshal(request.Params.Arguments, &in)
		result := textResult(in.Text)
		result.StructuredContent = in.Structured
		return result, err
	})
}

func (d *desk) wantNeverRan(name string) {
	d.t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if slices.Contains(d.ran, name) {
		d.t.Errorf("%s ran", name)
	}
}
