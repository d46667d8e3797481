package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/visible"
)

type pinRun struct {
	status         int
	stdout, stderr string
}

func runPin(t *testing.T, wantStatus int, args ...string) pinRun {
	t.Helper()
	var stdout, stderr strings.Builder
	status := run(t.Context(), append([]string{"pin"}, args...), strings.NewReader(""), &stdout, &stderr)
	r := pinRun{status, stdout.String(), stderr.String()}
	if status != wantStatus {
		t.Fatalf("pin %v: exit %d, want %d\n%.3000s%.3000s", args, status, wantStatus, r.stdout, r.stderr)
	}
	if strings.ContainsFunc(r.stdout+r.stderr, visible.IsHidden) {
		t.Errorf("hidden characters in %q", r.stdout+r.stderr)
	}
	return r
}

// save writes the manifest that was printed, and loads it as the filter would.
func (r pinRun) save(t *testing.T) (string, manifest.Pin) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pin.yaml")
	if err := os.WriteFile(path, []byte(r.stdout), 0o600); err != nil {
		t.Fatal(err)
	}
	set, err := manifest.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, set.Pins[0]
}

func wantLines(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in\n%s", part, text)
		}
	}
}

func listen(t *testing.T, handler http.Handler) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/mcp"
}

// sdkTransports are the ways in which the official SDK serves.
func sdkTransports(server *mcp.Server) map[string]http.Handler {
	get := func(*http.Request) *mcp.Server { return server }
	return map[string]http.Handler{
		"stateful":      mcp.NewStreamableHTTPHandler(get, nil),
		"stateful JSON": mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{JSONResponse: true}),
		"stateless":     mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{Stateless: true}),
		"HTTP+SSE":      mcp.NewSSEHandler(get, nil),
	}
}

func addTool(server *mcp.Server, name, description string) {
	server.AddTool(&mcp.Tool{
		Name: name, Description: description,
		InputSchema: json.RawMessage(`{"type":"object","properties":{"id":{"type":"integer","maximum":9007199254740993},"note":{"type":"string"}}}`),
	}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{}, nil
	})
}

func addPrompt(server *mcp.Server, name string) {
	server.AddPrompt(&mcp.Prompt{Name: name, Arguments: []*mcp.PromptArgument{{Name: "id"}}},
		func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{}, nil
		})
}

func ticketServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "tickets", Version: "1.4.0"},
		&mcp.ServerOptions{Instructions: "Tickets have numbers.\nSearch first.", PageSize: 2})
	addTool(server, "read_ticket", "Raeds a ticket.")
	addTool(server, "close_ticket", "Closes a ticket.")
	addTool(server, "search", "Searches tickets.")
	addTool(server, "assign", "Assigns a ticket.")
	addTool(server, "label", "Labels a ticket.")
	return server
}

// rawServer answers tools/list with exactly the result that list returns.
func rawServer(list func() string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if json.NewDecoder(r.Body).Decode(&request) != nil || request.ID == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		answer := `"error":{"code":-32601,"message":"no such method"}`
		switch request.Method {
		case "initialize":
			answer = `"result":{"protocolVersion":"2025-03-26","capabilities":{"tools":{}},"serverInfo":{"version":"1\u001b[2K"}}`
		case "tools/list":
			answer = `"result":` + list()
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, request.ID, answer)
	}
}

func serveTools(t *testing.T, tools ...string) string {
	t.Helper()
	return listen(t, rawServer(func() string { return `{"tools":[` + strings.Join(tools, ",") + `]}` }))
}
