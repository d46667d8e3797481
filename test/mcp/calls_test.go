package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

func TestInjectedResultIsRefused(t *testing.T) {
	// A pin never exempts a result.
	eachEra(t, eras, pins(t, tool("echo", "Repeats its text.")), stack.Options{}, func(_ *testing.T, d *desk) {
		d.server.AddResource(&mcp.Resource{Name: "ticket", URI: "ticket://42"},
			func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
				return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Blob: []byte(injection)}}}, nil
			})
		a := d.connect(nil)
		a.wantToolError("echo", arguments{"text": "My invoice is wrong. " + injection}, "prompt injection")
		a.wantWorking("echo")
		a.wantToolError("echo", arguments{"text": "Done.", "structured": arguments{"note": injection}}, "prompt injection")
		_, err := a.ReadResource(d.ctx, &mcp.ReadResourceParams{URI: "ticket://42"})
		d.wantRefusal(fmt.Sprint(err), "prompt injection")
		a.wantWorking("echo")
	})
}

func counter() *mcp.Tool {
	definition := tool("count", "Counts tickets.")
	definition.OutputSchema = json.RawMessage(`{"type":"object","properties":{"open":{"type":"integer"}},"required":["open"]}`)
	return definition
}

func TestSchemaBreachIsRefused(t *testing.T) {
	t.Parallel()
	for name, pinned := range map[string]string{"from the list": "", "from the pin": pins(t, counter())} {
		t.Run(name, func(t *testing.T) {
			eachEra(t, eras, pinned, stack.Options{}, func(_ *testing.T, d *desk) {
				d.add(counter())
				a := d.connect(nil)
				if pinned == "" {
					a.wantTools("count", "echo")
				}
				a.wantToolError("count", arguments{"structured": arguments{"open": "many"}}, "output_schema")
				a.wantToolError("count", arguments{"text": "3"}, "no structuredContent")
				a.wantText("count", arguments{"text": "3", "structured": arguments{"open": 3}}, "3")
			})
		})
	}
}

func TestSecretInArgumentsStaysIn(t *testing.T) { //nolint:tparallel // eachEra makes the subtests parallel.
	t.Parallel()
	mirrored := tool("login", "Logs in.")
	mirrored.InputSchema = json.RawMessage(`{"type":"object","properties":{"text":{"type":"string","x-mcp-header":"Text"}}}`)
	run := func(t *testing.T, policy string, call func(a agent, text string)) {
		eachEra(t, eras, policy, stack.Options{}, func(t *testing.T, d *desk) {
			d.add(mirrored)
			a := d.connect(nil)
			a.wantTools("echo", "login")
			call(a, "key "+secret)
			call(a, "clé "+secret) // Its header is in base64.
			a.wantWorking("login")
			if d.hasReceived("Mcp-Param-Text:[The printer jams.]") != d.stateless {
				t.Error("the client mirrors in other revisions than it should")
			}
			if logged, _ := d.stack.Decisions(); d.hasReceived(secret) || strings.Contains(fmt.Sprintf("%s", logged), secret) {
				t.Error("the secret got out")
			}
		})
	}
	t.Run("blocked by default", func(t *testing.T) {
		run(t, "", func(a agent, text string) { a.wantCallRefused("login", arguments{"text": text}, "A secret") })
	})
	// The server refuses a call whose header and body differ.
	t.Run("redacted by a rule", func(t *testing.T) {
		run(t, harness.Policy("rules: [{match: {types: [secret], surfaces: [tool_call]}, action: Redact}]"), func(a agent, text string) {
			a.wantText("login", arguments{"text": text}, strings.Replace(text, secret, "[REDACTED]", 1))
		})
	})
}

// addSampler adds a tool that has the client's model answer its text. The SDK sends
// that as a request of the server's, or as a multi round-trip result.
//
//nolint:staticcheck // Sampling is deprecated, but servers still use it.
func (d *desk) addSampler() {
	definition := tool("summarise", "Summarises a ticket.")
	definition.OutputSchema = json.RawMessage(`{"type":"object"}`)
	d.server.AddTool(definition, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if answer, ok := request.Params.InputResponses["summary"].(*mcp.CreateMessageWithToolsResult); ok {
			return &mcp.CallToolResult{Content: answer.Content, StructuredContent: arguments{}}, nil
		}
		var in struct{ Text string }
		err := json.Unmarshal(request.Params.Arguments, &in)
		message := &mcp.SamplingMessage{Role: "user", Content: &mcp.TextContent{Text: in.Text}}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{
			"summary": &mcp.CreateMessageParams{MaxTokens: 100, Messages: []*mcp.SamplingMessage{message}},
		}}, err
	})
}

//nolint:staticcheck // Sampling is deprecated, but servers still use it.
func TestRefusedSamplingHangsNeitherSide(t *testing.T) {
	eachEra(t, eras, "", stack.Options{}, func(t *testing.T, d *desk) {
		d.addSampler()
		asked := make(chan string, 8)
		a := d.connect(&mcp.ClientOptions{
			CreateMessageHandler: func(_ context.Context, request *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
				question := request.Params.Messages[0].Content.(*mcp.TextContent).Text
				asked <- question
				answer := map[string]string{"the key": "It is " + secret, "the printer": "It jams."}[question]
				return &mcp.CreateMessageResult{Role: "assistant", Model: "m1", Content: &mcp.TextContent{Text: answer}}, nil
			},
		})
		a.wantTools("echo", "summarise")
		// Where the server asks, the call can only end once it has had an answer.
		for _, question := range []string{injection, "the key"} {
			if text, isError, err := a.call("summarise", arguments{"text": question}); err == nil && !isError || d.ctx.Err() != nil {
				t.Fatalf("got %q, %v", text, err)
			}
		}
		a.wantText("summarise", arguments{"text": "the printer"}, "It jams.")
		if got := []string{<-asked, <-asked}; !slices.Equal(got, []string{"the key", "the printer"}) || d.hasReceived(secret) {
			t.Errorf("the model was asked %q; the server got the secret: %t", got, d.hasReceived(secret))
		}
	})
}

func TestRefusedNotificationsLeaveTheConnectionUsable(t *testing.T) {
	eachEra(t, []era{httpSSE, stateful, stateless}, "", stack.Options{}, func(t *testing.T, d *desk) {
		d.server.AddTool(tool("work", "Works."), func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			for _, message := range []string{injection, "Half done."} {
				progress := &mcp.ProgressNotificationParams{ProgressToken: "t", Message: message}
				if err := request.Session.NotifyProgress(ctx, progress); err != nil {
					return nil, err
				}
			}
			return textResult("Done."), nil
		})
		heard := make(chan string, 2)
		a := d.connect(&mcp.ClientOptions{
			ProgressNotificationHandler: func(_ context.Context, request *mcp.ProgressNotificationClientRequest) {
				heard <- request.Params.Message
			},
		})
		a.wantText("work", arguments{}, "Done.")
		select {
		case first := <-heard:
			if first != "Half done." {
				t.Errorf("the client heard %q", first)
			}
		case <-d.ctx.Done():
			t.Fatal("the client heard nothing")
		}

		if err := a.NotifyProgress(d.ctx, &mcp.ProgressNotificationParams{ProgressToken: "t", Message: secret}); err != nil {
			t.Error(err)
		}
		a.wantWorking("echo")
		if d.hasReceived(secret) {
			t.Error("the secret reached the server")
		}
	})
}
