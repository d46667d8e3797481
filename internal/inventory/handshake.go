package inventory

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/shieldmesh/shieldmesh/internal/version"
)

const (
	statelessRevision = "2026-07-28"
	statefulRevision  = "2025-11-25"
)

var (
	revisionForm = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)

	clientInfo = map[string]any{"name": "shieldmesh", "version": version.Version}
	// Some servers list a tool only to a client that can answer its requests.
	capabilities = map[string]any{
		"roots": struct{}{}, "sampling": struct{}{},
		"elicitation": map[string]any{"form": struct{}{}, "url": struct{}{}},
	}
)

// hello is the result of initialize or of server/discover.
type hello struct {
	ProtocolVersion   string   `json:"protocolVersion"`
	SupportedVersions []string `json:"supportedVersions"`
	Instructions      string   `json:"instructions"`
	Capabilities      struct {
		Tools   any `json:"tools"`
		Prompts any `json:"prompts"`
	} `json:"capabilities"`
	ServerInfo serverInfo `json:"serverInfo"`
	Meta       struct {
		ServerInfo serverInfo `json:"io.modelcontextprotocol/serverInfo"`
	} `json:"_meta"`
}

type serverInfo struct {
	Version label `json:"version"`
}

// label is a string that a server may have written as a number, or as anything else.
type label string

func (l *label) UnmarshalJSON(raw []byte) error {
	if text, err := jsontext.AppendUnquote(nil, raw); err == nil {
		*l = label(text)
	} else if jsontext.Value(raw).Kind() == '0' {
		*l = label(raw)
	}
	return nil
}

func (h *hello) version() string {
	return string(cmp.Or(h.ServerInfo.Version, h.Meta.ServerInfo.Version))
}

// connect tries the newest way first, as clients do.
func connect(ctx context.Context, target *url.URL, opts Options) (*session, error) {
	s, err := open(ctx, target, opts, streamable, (*session).discover)
	if err == nil || isFinal(ctx, err) {
		return s, err
	}
	s, err = open(ctx, target, opts, streamable, (*session).initialize)
	if _, refused := errors.AsType[StatusError](err); !refused || isFinal(ctx, err) {
		return s, err
	}
	s, sseErr := open(ctx, target, opts, overSSE, (*session).initialize)
	if sseErr == nil || isFinal(ctx, sseErr) {
		return s, sseErr
	}
	return nil, err
}

// isFinal reports whether another way of connecting would fare no better.
func isFinal(ctx context.Context, err error) bool {
	_, final := errors.AsType[finalError](err)
	return final || ctx.Err() != nil
}

func streamable(endpoint string, client *http.Client) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: endpoint, HTTPClient: client, DisableStandaloneSSE: true}
}

func overSSE(endpoint string, client *http.Client) mcp.Transport {
	return &mcp.SSEClientTransport{Endpoint: endpoint, HTTPClient: client}
}

func (s *session) discover(ctx context.Context) error {
	s.link.setRevision(statelessRevision)
	s.meta = map[string]any{
		mcp.MetaKeyProtocolVersion: statelessRevision, mcp.MetaKeyClientInfo: clientInfo, mcp.MetaKeyClientCapabilities: capabilities,
	}
	if err := s.call(ctx, "server/discover", map[string]any{}, &s.hello); err != nil {
		return err
	}
	if !slices.Contains(s.hello.SupportedVersions, statelessRevision) {
		return errors.New("the server is not stateless")
	}
	return nil
}

func (s *session) initialize(ctx context.Context) error {
	params := map[string]any{"protocolVersion": statefulRevision, "clientInfo": clientInfo, "capabilities": capabilities}
	if err := s.call(ctx, "initialize", params, &s.hello); err != nil {
		return err
	}
	if !revisionForm.MatchString(s.hello.ProtocolVersion) {
		return errors.New("initialize: the reply names no revision of MCP")
	}
	s.link.setRevision(s.hello.ProtocolVersion)
	const method = "notifications/initialized"
	return s.explain(ctx, method, s.conn.Write(ctx, &jsonrpc.Request{Method: method}))
}
