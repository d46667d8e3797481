package policytest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/recording"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

// exchange is written in one of three forms: raw, as a text, or as a recording.
type exchange struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`

	Method          string            `json:"method"`
	Request         string            `json:"request"`
	Status          int               `json:"status"`
	ResponseHeaders map[string]string `json:"responseHeaders"`
	Response        string            `json:"response"`

	Text    string          `json:"text"`
	Surface surface.Surface `json:"surface"`
	Tool    string          `json:"tool"`
	Model   string          `json:"model"`
	API     string          `json:"api"`

	Recording string `json:"recording"`
	// ID is that of a decision, or the end of a place, such as "#3" or ":12".
	ID string `json:"id"`
}

const (
	apiChat     = "openai-chat"
	chatURL     = "https://api.openai.com/v1/chat/completions"
	mcpURL      = "http://tools.example/mcp"
	defaultTool = "tool"
)

func (e exchange) build(dir string) (*recording.Exchange, error) {
	isRaw := e.Method+e.Request+e.Response != "" || e.Status != 0 || e.ResponseHeaders != nil
	isText := e.Text+string(e.Surface)+e.Tool+e.Model+e.API != ""
	isRecorded := e.Recording+e.ID != ""
	switch {
	case isRecorded && !isRaw && !isText && e.URL == "" && e.Headers == nil && e.Recording != "":
		return findRecorded(relativeTo(dir, e.Recording), e.ID)
	case isText && !isRaw && !isRecorded:
		if err := e.wrapText(); err != nil {
			return nil, err
		}
	case !isRaw || isText || isRecorded:
		return nil, errors.New("give one of request (with response), text (with surface, tool, model and api) and recording (with id)")
	}
	target, err := url.Parse(e.URL)
	if err != nil || target.Host == "" {
		return nil, errors.New("needs a whole url, such as " + chatURL)
	}
	built := &recording.Exchange{
		Host: target.Host, Method: cmp.Or(e.Method, http.MethodPost), Path: target.RequestURI(), Headers: e.Headers, Request: e.Request,
		Status: e.Status, ResponseHeaders: e.ResponseHeaders, Response: e.Response,
	}
	if e.Response != "" {
		built.Status = cmp.Or(e.Status, http.StatusOK)
	}
	if e.ResponseHeaders == nil && sse.Begins([]byte(e.Response)) {
		built.ContentType = sse.MediaType
	}
	return built, nil
}

// template is a request and a response, in which $text, $tool and $model stand for JSON strings.
type template struct{ request, response string }

const (
	greeting = `{"role":"user","content":"Hello"}`
	toolList = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
)

func chatWith(messages, rest string) string {
	return `{"model":$model,"messages":[` + messages + `]` + rest + `}`
}

func replyWith(members string) template {
	return template{chatWith(greeting, ""), `{"object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant",` + members + `}}]}`}
}

func callWith(arguments string) string {
	return `"tool_calls":[{"id":"call_1","type":"function","function":{"name":$tool,"arguments":` + arguments + `}}]`
}

func mcpCall(arguments string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":$tool,"arguments":` + arguments + `}}`
}

var templates = map[string]map[surface.Surface]template{
	apiChat: {
		surface.System:    {request: chatWith(`{"role":"system","content":$text},`+greeting, "")},
		surface.User:      {request: chatWith(`{"role":"user","content":$text}`, "")},
		surface.Assistant: {request: chatWith(greeting+`,{"role":"assistant","content":$text},`+greeting, "")},
		surface.ToolResult: {request: chatWith(
			greeting+`,{"role":"assistant",`+callWith(`"{}"`)+`},{"role":"tool","tool_call_id":"call_1","content":$text}`, "")},
		surface.ToolDescription: {request: chatWith(greeting, `,"tools":[{"type":"function","function":{"name":$tool,"description":$text}}]`)},
		surface.ToolCall:        replyWith(callWith("$quotedArguments")),
		surface.Output:          replyWith(`"content":$text`),
		surface.Reasoning:       replyWith(`"reasoning_content":$text,"content":"Hello"`),
	},
	policy.APIMCP: {
		surface.ToolCall:   {request: mcpCall("$arguments")},
		surface.ToolResult: {mcpCall("{}"), `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":$text}]}}`},
		surface.ToolDescription: {
			toolList, `{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":$tool,"description":$text,"inputSchema":{"type":"object"}}]}}`,
		},
	},
}

// wrapText fills in the raw form with the smallest exchange that has the text on its surface.
func (e *exchange) wrapText() error {
	api := cmp.Or(e.API, apiChat)
	t, known := templates[api][cmp.Or(e.Surface, surface.User)]
	switch {
	case e.Text == "":
		return errors.New("text is empty")
	case templates[api] == nil:
		return fmt.Errorf("api must be %s or %s; for another, give request and response", apiChat, policy.APIMCP)
	case !known && api == policy.APIMCP:
		return fmt.Errorf("for MCP, surface must be %s, %s or %s", surface.ToolCall, surface.ToolResult, surface.ToolDescription)
	case !known:
		return fmt.Errorf("surface must be one of %v", surface.All())
	}
	arguments := `{"text":` + jsondoc.Quote(e.Text) + `}`
	if doc, err := jsondoc.Parse([]byte(e.Text), jsondoc.Options{}); err == nil && doc.Root().Kind() == jsondoc.Object {
		arguments = e.Text
	}
	fill := strings.NewReplacer(
		"$text", jsondoc.Quote(e.Text), "$tool", jsondoc.Quote(cmp.Or(e.Tool, defaultTool)), "$model", jsondoc.Quote(cmp.Or(e.Model, "model")),
		"$arguments", arguments, "$quotedArguments", jsondoc.Quote(arguments),
	)
	e.URL = cmp.Or(e.URL, map[string]string{apiChat: chatURL, policy.APIMCP: mcpURL}[api])
	e.Request, e.Response = fill.Replace(t.request), fill.Replace(t.response)
	return nil
}

// findRecorded returns the exchange of a file that has this ID, or without one its only exchange.
func findRecorded(path, id string) (*recording.Exchange, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var only *recording.Exchange
	for entry, err := range recording.Read(path, file) {
		switch {
		case err != nil:
			return nil, err
		case id != "" && (entry.ID == id || entry.Place == path+id):
			return &entry.Exchange, nil
		case id == "" && only != nil:
			return nil, fmt.Errorf(`%s has several exchanges; give id: a decision's ID, ":LINE" or "#ENTRY"`, path)
		case id == "":
			only = &entry.Exchange
		}
	}
	if only == nil {
		return nil, fmt.Errorf("%s has no such exchange", path)
	}
	return only, nil
}
