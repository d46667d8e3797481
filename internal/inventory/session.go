package inventory

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// session makes calls over one of the SDK's transports. It leaves out the SDK's
// client, whose typed results drop the members that they do not know.
type session struct {
	link  *link
	conn  mcp.Connection
	isSSE bool
	hello hello
	// meta goes with every request to a stateless server.
	meta  map[string]any
	calls int
}

func open(ctx context.Context, target *url.URL, opts Options,
	newTransport func(string, *http.Client) mcp.Transport, handshake func(*session, context.Context) error,
) (*session, error) {
	s := &session{link: newLink(ctx, target, opts)}
	transport := newTransport(target.String(), &http.Client{Transport: s.link})
	_, s.isSSE = transport.(*mcp.SSEClientTransport)
	var err error
	if s.conn, err = transport.Connect(ctx); err != nil {
		return nil, s.explain(ctx, "opening the event stream", err)
	}
	if err := handshake(s, ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) close() {
	_ = s.conn.Close() // A session that is not ended expires.
	s.link.base.CloseIdleConnections()
}

func (s *session) postPath() string {
	if !s.isSSE {
		return ""
	}
	return s.link.lastPostPath()
}

func (s *session) call(ctx context.Context, method string, params map[string]any, result any) error {
	raw, err := s.exchange(ctx, method, params)
	if err != nil {
		return s.explain(ctx, method, err)
	}
	if raw[0] != '{' || json.Unmarshal(raw, result) != nil {
		return fmt.Errorf("%s: the result has a field of the wrong type, a repeated key or invalid Unicode", method)
	}
	return nil
}

func (s *session) exchange(ctx context.Context, method string, params map[string]any) ([]byte, error) {
	if s.meta != nil {
		params["_meta"] = s.meta
		s.link.setMethod(method)
	}
	s.calls++
	id, idErr := jsonrpc.MakeID(float64(s.calls))
	body, err := json.Marshal(params)
	if err := errors.Join(idErr, err); err != nil {
		return nil, err
	}
	if err := s.conn.Write(ctx, &jsonrpc.Request{ID: id, Method: method, Params: body}); err != nil {
		return nil, err
	}
	for {
		message, err := s.conn.Read(ctx)
		if err != nil {
			return nil, err
		}
		switch message := message.(type) {
		case *jsonrpc.Request:
			if err := s.answer(ctx, message); err != nil {
				return nil, err
			}
		case *jsonrpc.Response:
			if message.ID == id && (message.Error != nil || len(message.Result) > 0) {
				return message.Result, message.Error
			}
		}
	}
}

// answer gives a server that is waiting nothing, so that it goes on.
func (s *session) answer(ctx context.Context, request *jsonrpc.Request) error {
	if !request.IsCall() {
		return nil
	}
	response := &jsonrpc.Response{ID: request.ID}
	switch request.Method {
	case "ping":
		response.Result = []byte(`{}`)
	case "roots/list":
		response.Result = []byte(`{"roots":[]}`)
	default:
		response.Error = &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this client only lists definitions"}
	}
	return s.conn.Write(ctx, response)
}

// rpcError is the code of a JSON-RPC error.
type rpcError int64

func (e rpcError) Error() string {
	return fmt.Sprintf("the server answered with the JSON-RPC error %d", int64(e))
}

// lacksList reports whether err says that the server has no such list. Any refusal
// does, unless the server has declared the list.
func (s *session) lacksList(err error, declared bool) bool {
	code, refused := errors.AsType[rpcError](err)
	status, failed := errors.AsType[StatusError](err)
	// A stateless server sends "method not found" with a 404.
	if code == jsonrpc.CodeMethodNotFound || status == http.StatusNotFound && s.meta != nil {
		return true
	}
	return !declared && (refused || failed || errors.Is(err, errHungUp))
}

// explain replaces the SDK's errors, which quote the URL and the server. Either
// may hold a credential.
func (s *session) explain(ctx context.Context, step string, err error) error {
	if err == nil {
		return nil
	}
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	switch failure := s.link.lastFailure(); {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case failure != nil:
		err = failure
	case refused:
		err = rpcError(refusal.Code)
	default:
		err = errors.New("the reply is not MCP, was cut short, or has an event of over 16 MiB")
	}
	return fmt.Errorf("%s: %w", step, err)
}
