package doctor

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

// No provider has the model that a probe names, and one that ignores the name is asked for the least.
const (
	chatPath = "/chat/completions"
	chatBody = `{"model":"shieldmesh-doctor","max_tokens":1,"messages":[{"role":"user","content":"ping"}]}`
	mcpBody  = `{"jsonrpc":"2.0","id":1,"method":"ping"}`

	maxAnswerBytes = 4 << 10
)

// bodies are by the end of an endpoint's path.
var bodies = map[string]string{
	chatPath:           chatBody,
	"/messages":        chatBody,
	"/api/chat":        chatBody,
	"/responses":       `{"model":"shieldmesh-doctor","max_output_tokens":1,"input":"ping"}`,
	":generateContent": `{"contents":[{"role":"user","parts":[{"text":"ping"}]}],"generationConfig":{"maxOutputTokens":1}}`,
	"/mcp":             mcpBody,
}

// Probe is a harmless request.
type Probe struct {
	URL   *url.URL
	Body  string
	Nonce string
}

// NewProbe takes an endpoint that it knows as it is, and anything else as the base URL
// of a chat API or, with isMCP, as an MCP server's.
func NewProbe(rawURL string, isMCP bool) (*Probe, error) {
	target, err := url.Parse(rawURL)
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil, errors.New("the URL must start with http:// or https://, and name a host")
	}
	p := &Probe{URL: target, Body: mcpBody, Nonce: rand.Text()}
	if isMCP {
		return p, nil
	}
	for ending, body := range bodies {
		if strings.HasSuffix(strings.TrimRight(target.Path, "/"), ending) {
			p.Body = body
			return p, nil
		}
	}
	p.URL, p.Body = target.JoinPath("/", chatPath), chatBody
	return p, nil
}

// Place returns the URL without the parts that may hold a key.
func (p *Probe) Place() string {
	return (&url.URL{Scheme: p.URL.Scheme, Host: p.URL.Host, Path: "/" + strings.TrimPrefix(p.URL.Path, "/")}).String()
}

// Reply is what came back for a probe.
type Reply struct {
	probe   *Probe
	err     error
	status  int
	isEmpty bool
	// answer is set if a filter answered.
	answer *decision.ProbeAnswer
}

// Send uses the environment's proxy, as an SDK would. It follows no redirect, which
// would be another path.
func (p *Probe) Send(ctx context.Context, header http.Header) *Reply {
	reply := &Reply{probe: p}
	reply.err = p.send(ctx, header, reply)
	if failed, ok := errors.AsType[*url.Error](reply.err); ok {
		reply.err = failed.Err // Without the URL.
	}
	return reply
}

func (p *Probe) send(ctx context.Context, header http.Header, reply *Reply) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.URL.String(), strings.NewReader(p.Body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	maps.Copy(request.Header, header)
	request.Header.Set(decision.ProbeHeader, p.Nonce)
	request.Host, request.Close = header.Get("Host"), true
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	reply.status, reply.isEmpty = response.StatusCode, len(body) == 0
	var answer decision.ProbeAnswer
	if json.Unmarshal(body, &answer) == nil && answer.ID == decision.ProbeID(p.Nonce) {
		reply.answer = &answer
	}
	return err
}
