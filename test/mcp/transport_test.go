package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// garbling is a transport that breaks the JSON of requests where they say "GARBLE".
type garbling struct{}

func (garbling) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
		r = r.Clone(r.Context())
		r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(`"GARBLE"`), []byte(`"GARBLE\`))))
	}
	return http.DefaultTransport.RoundTrip(r)
}

var (
	smallLimits = stack.Options{FilterFlags: []string{"--max-body", "65536", "--max-event", "65536"}}
	tooLong     = strings.Repeat("The printer jams. ", 20_000)
)

func TestUnreadableRequestLeavesTheConnectionUsable(t *testing.T) {
	eachEra(t, eras, "", smallLimits, func(t *testing.T, d *desk) {
		d.client = &http.Client{Transport: garbling{}}
		a := d.connect(nil)
		for cause, text := range map[string]string{"malformed": "GARBLE", "--max-body": tooLong} {
			if d.legacy {
				// Only the server can answer here, and it never gets the request.
				ctx, cancel := context.WithTimeout(d.ctx, time.Second)
				_, err := a.CallTool(ctx, &mcp.CallToolParams{Name: "echo", Arguments: arguments{"text": text}})
				if cancel(); !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("got %v, want the client's own deadline", err)
				}
			} else {
				a.wantToolError("echo", arguments{"text": text}, cause)
			}
			a.wantWorking("echo")
		}
		if d.hasReceived("GARBLE") || d.hasReceived(tooLong[:100]) {
			t.Error("a refused request reached the server")
		}
	})
}

func TestOversizedResultLeavesTheConnectionUsable(t *testing.T) {
	eachEra(t, []era{stateful, statefulJSON, stateless, statelessJSON}, "", smallLimits, func(_ *testing.T, d *desk) {
		d.server.AddTool(tool("dump", "Dumps all tickets."), func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return textResult(tooLong), nil
		})
		a := d.connect(nil)
		a.wantToolError("dump", arguments{}, "over the limit of 65536 bytes")
		a.wantWorking("echo")
	})
}

func TestSilentStreamOpensAtOnceAndStaysOpen(t *testing.T) {
	t.Parallel()
	for _, version := range []string{stack.EnvoyLatest, stack.EnvoyPrevious} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			server, events := mcp.NewServer(&mcp.Implementation{Name: "tickets", Version: "1"}, nil), make(chan string, 2)
			mux := http.NewServeMux()
			mux.Handle("/", stateful.handler(server))
			// The SDK's own stream opens with a comment, which would hide held headers.
			mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "text/event-stream")
				for http.NewResponseController(w).Flush() == nil {
					select {
					case message := <-events:
						fmt.Fprintf(w, `data: {"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"message":%q}}`+"\n\n", message)
					case <-r.Context().Done():
						return
					}
				}
			})
			s := harness.Start(t, "", mux, stack.Options{EnvoyVersion: version})

			heard := make(chan string, 2)
			client := newClient(&mcp.ClientOptions{
				ProgressNotificationHandler: func(_ context.Context, request *mcp.ProgressNotificationClientRequest) {
					heard <- request.Params.Message
				},
			})
			// Connect waits for the stream's headers, past any deadline of its context.
			// Without retries, what is heard later came on that first stream.
			transport := &mcp.StreamableClientTransport{
				Endpoint: s.URL + "/mcp", MaxRetries: -1,
				HTTPClient: &http.Client{Transport: &http.Transport{ResponseHeaderTimeout: patience}},
			}
			session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: stateful.revision})
			if err != nil {
				t.Fatal(err)
			}
			defer session.Close()

			time.Sleep(2 * time.Second) // Ten times ext_proc's default message timeout.
			events <- injection
			events <- "Still here."
			select {
			case first := <-heard:
				if first != "Still here." {
					t.Errorf("the client heard %q", first)
				}
			case <-time.After(patience):
				t.Error("the stream did not stay open")
			}
		})
	}
}

func TestOAuthPassesUntouched(t *testing.T) {
	t.Parallel()
	const (
		inJSON   = "application/json"
		metadata = `{"resource":"https://tools.test/mcp", "authorization_servers":["https://tools.test"]}`
		list     = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	)
	steps := []struct {
		method, path, accept, contentType, request string
		status                                     int
		reply                                      string
	}{
		{"POST", stateful.path(), inJSON + ", text/event-stream", inJSON, list, 401, `{"error":"invalid_token"}`},
		{"POST", stateless.path(), inJSON + ", text/event-stream", inJSON, list, 403, "insufficient scope\n"},
		{"GET", httpSSE.path(), "text/event-stream", "", "", 401, "no token\n"},
		{"GET", "/.well-known/oauth-protected-resource/mcp", inJSON, "", "", 200, metadata},
		{"GET", "/.well-known/oauth-authorization-server", "*/*", "", "", 200, `{"issuer":"https://tools.test"}`},
		{"POST", "/register", inJSON, inJSON, `{"client_name":"agent"}`, 201, `{"client_id":"c1","client_secret":"` + secret + `"}`},
		{"POST", "/token", inJSON, "application/x-www-form-urlencoded", "refresh_token=" + secret, 200, `{"access_token":"` + secret + `"}`},
	}
	const challenge = `Bearer resource_metadata="https://tools.test/.well-known/oauth-protected-resource/mcp", scope="tickets"`
	mux := http.NewServeMux()
	for _, step := range steps {
		mux.HandleFunc(step.path, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); string(body) != step.request || r.Header.Get("Authorization") != "Bearer "+secret {
				t.Errorf("%s got %q with %v", step.path, body, r.Header)
			}
			w.Header().Set("WWW-Authenticate", challenge)
			w.WriteHeader(step.status)
			fmt.Fprint(w, step.reply)
		})
	}
	policy := harness.Policy("mcp: {requirePins: true}\nrules: [{action: Block}]") + pins(t, tool("echo", "Repeats its text."))
	s := harness.Start(t, policy, mux, stack.Options{Destination: "tools.test"})
	for _, step := range steps {
		request, err := http.NewRequestWithContext(t.Context(), step.method, s.URL+step.path, strings.NewReader(step.request))
		if err != nil {
			t.Fatal(err)
		}
		request.Header = http.Header{
			"Accept": {step.accept}, "Content-Type": {step.contentType},
			"Authorization": {"Bearer " + secret}, "Mcp-Protocol-Version": {stateful.revision},
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		got := []any{response.StatusCode, response.Header.Get("WWW-Authenticate"), string(body), err}
		if diff := cmp.Diff([]any{step.status, challenge, step.reply, nil}, got); diff != "" {
			t.Errorf("%s: %s", step.path, diff)
		}
	}
}
