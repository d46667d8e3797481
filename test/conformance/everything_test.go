//go:build conformance

package conformance

import (
	"context"
	"iter"
	"net"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

type arguments = map[string]any

// calls holds the arguments for each tool that is called. Left out are
// gzip-file-as-resource, which fetches a URL, and the tools that need tasks,
// which the Go client lacks.
var calls = map[string]arguments{
	"echo":                           {"message": "The printer jams."},
	"get-annotated-message":          {"messageType": "error", "includeImage": true},
	"get-env":                        {},
	"get-resource-links":             {"count": 4},
	"get-resource-reference":         {"resourceType": "Blob", "resourceId": 2},
	"get-roots-list":                 {},
	"get-structured-content":         {"location": "Chicago"},
	"get-sum":                        {"a": 2, "b": 3},
	"get-tiny-image":                 {},
	"toggle-simulated-logging":       {},
	"toggle-subscriber-updates":      {},
	"trigger-elicitation-request":    {},
	"trigger-long-running-operation": {"duration": 0.2, "steps": 2},
	"trigger-sampling-request":       {"prompt": "Name a colour."},
}

var prompts = map[string]map[string]string{
	"simple-prompt":      nil,
	"args-prompt":        {"city": "Chicago"},
	"completable-prompt": {"department": "Engineering", "name": "the lead"},
	"resource-prompt":    {"resourceType": "Text", "resourceId": "1"},
}

func TestServerEverythingWorksWithNoFalseFinding(t *testing.T) {
	t.Parallel()
	for name, transport := range map[string]func(url string) mcp.Transport{
		"streamableHttp": func(url string) mcp.Transport { return &mcp.StreamableClientTransport{Endpoint: url + "/mcp"} },
		"sse":            func(url string) mcp.Transport { return &mcp.SSEClientTransport{Endpoint: url + "/sse"} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := freeAddress(t)
			_, port, _ := net.SplitHostPort(address)
			server := command(t, "conformance/node", "--require", "./testdata/loopback.cjs", npmPackage(t, "server-everything/dist/index.js"), name)
			server.Env = []string{"PORT=" + port}
			url := serve(t, server, address)
			s := guarded(t, url)

			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			session := connect(ctx, t, transport(s.URL))
			defer session.Close()
			direct := connect(ctx, t, transport(url))
			defer direct.Close()

			offered := list(ctx, t, session)
			if diff := cmp.Diff(list(ctx, t, direct), offered); diff != "" {
				t.Errorf("the lists differ (-direct +through the filter):\n%s", diff)
			}
			use(ctx, t, session, offered)
			wantNoFalseFinding(t, s, 2*(len(calls)+len(prompts)+len(offered.Resources)), isDictatedAnswer)
		})
	}
}

// isDictatedAnswer is the warning about the end of the server's instructions, which
// tells the model what to answer, word for word.
func isDictatedAnswer(f decision.Finding) bool {
	return f.Path == "result.instructions" && f.Kind == "classifier" && f.Severity == "medium" && f.Count == 1
}

//nolint:staticcheck // Sampling and roots are deprecated, but servers still use them.
func connect(ctx context.Context, t *testing.T, transport mcp.Transport) *mcp.ClientSession {
	client := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, &mcp.ClientOptions{
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "m1", Content: &mcp.TextContent{Text: "Green."}}, nil
		},
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: arguments{"name": "agent"}}, nil
		},
	})
	client.AddRoots(&mcp.Root{Name: "project", URI: "file:///project"})
	session, err := client.Connect(ctx, transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	return session
}

// offer is all that a server lists.
type offer struct {
	Greeting  *mcp.InitializeResult
	Prompts   []*mcp.Prompt
	Resources []*mcp.Resource
	Templates []*mcp.ResourceTemplate
	Tools     []*mcp.Tool
}

func list(ctx context.Context, t *testing.T, session *mcp.ClientSession) offer {
	return offer{
		session.InitializeResult(), collect(t, session.Prompts(ctx, nil)), collect(t, session.Resources(ctx, nil)),
		collect(t, session.ResourceTemplates(ctx, nil)), collect(t, session.Tools(ctx, nil)),
	}
}

func collect[T any](t *testing.T, items iter.Seq2[T, error]) (all []T) {
	for item, err := range items {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, item)
	}
	if len(all) == 0 {
		t.Errorf("the server lists no %T", all)
	}
	return all
}

func use(ctx context.Context, t *testing.T, session *mcp.ClientSession, offered offer) {
	must := func(_ any, err error) {
		if t.Helper(); err != nil {
			t.Error(err)
		}
	}
	must(nil, session.SetLoggingLevel(ctx, &mcp.SetLoggingLevelParams{Level: "debug"})) //nolint:staticcheck // Logging is deprecated, but servers still use it.
	must(nil, session.Subscribe(ctx, &mcp.SubscribeParams{URI: offered.Resources[0].URI}))
	for name, in := range calls {
		params := &mcp.CallToolParams{Name: name, Arguments: in}
		params.SetProgressToken(name)
		if result, err := session.CallTool(ctx, params); err != nil || result.IsError || len(result.Content) == 0 {
			t.Errorf("%s gave %+v, %v", name, result, err)
		}
	}
	for _, prompt := range offered.Prompts {
		must(session.GetPrompt(ctx, &mcp.GetPromptParams{Name: prompt.Name, Arguments: prompts[prompt.Name]}))
	}
	must(session.Complete(ctx, &mcp.CompleteParams{
		Ref:      &mcp.CompleteReference{Type: "ref/prompt", Name: "completable-prompt"},
		Argument: mcp.CompleteParamsArgument{Name: "department", Value: "E"},
	}))
	for _, resource := range offered.Resources {
		must(session.ReadResource(ctx, &mcp.ReadResourceParams{URI: resource.URI}))
	}
	for _, template := range offered.Templates {
		must(session.ReadResource(ctx, &mcp.ReadResourceParams{URI: strings.Replace(template.URITemplate, "{resourceId}", "1", 1)}))
	}
}
