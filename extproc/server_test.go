package extproc

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"go.uber.org/goleak"
	"google.golang.org/grpc"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/chat"
)

// These tests cover what a real Envoy cannot be made to send. The rest is in test/envoy.

type (
	message = extprocv3.ProcessingRequest
	reply   = extprocv3.ProcessingResponse
)

// ledger keeps decisions, from any goroutine.
type ledger struct {
	mu      sync.Mutex
	records []*decision.Record
}

func (l *ledger) Decided(r *decision.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records = append(l.records, r)
}

func (*ledger) Passed(string) {}

// newServer returns a server that must, by the end of the test, have let go of
// all its bytes and goroutines.
func newServer(t *testing.T, assumed BodyMode, protocols ...wire.Protocol) (*Server, *ledger) {
	decisions := new(ledger)
	protocols = append(protocols, chat.Claim)
	engine := guardtest.NewWith(t, "", func(c *guard.Config) {
		c.Protocols, c.Recorder = protocols, decisions
	}).Engine
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() {
		if held := engine.Buffered(); held != 0 {
			t.Errorf("%d bytes are still held", held)
		}
		goleak.VerifyNone(t, before)
	})
	return NewServer(engine, assumed), decisions
}

// script plays Envoy's side of one stream.
type script struct {
	grpc.ServerStream
	ctx      context.Context //nolint:containedctx // A stream has one.
	messages []*message
	// end is the error after the last message. The default is EOF.
	end error
	// onRecv and onSend, if set, run first in each call.
	onRecv func(left int)
	onSend func() error

	// sent describes each reply in a few words, and body joins their duplex chunks.
	sent []string
	body strings.Builder
}

func play(t *testing.T, s *Server, messages ...*message) (*script, error) {
	stream := &script{ctx: t.Context(), messages: messages}
	return stream, s.Process(stream)
}

func (s *script) Context() context.Context { return s.ctx }

func (s *script) Recv() (*message, error) {
	if s.onRecv != nil {
		s.onRecv(len(s.messages))
	}
	switch {
	case len(s.messages) > 0:
		m := s.messages[0]
		s.messages = s.messages[1:]
		return m, nil
	case s.end != nil:
		return nil, s.end
	default:
		return nil, io.EOF
	}
}

func (s *script) Send(r *reply) error {
	if s.onSend != nil {
		if err := s.onSend(); err != nil {
			return err
		}
	}
	fields := r.ProtoReflect()
	text := string(fields.WhichOneof(fields.Descriptor().Oneofs().ByName("response")).Name())
	mutation := r.GetRequestBody().GetResponse().GetBodyMutation()
	if mutation == nil {
		mutation = r.GetResponseBody().GetResponse().GetBodyMutation()
	}
	switch {
	case r.GetImmediateResponse() != nil:
		text = fmt.Sprint("immediate ", int(r.GetImmediateResponse().GetStatus().GetCode()))
	case mutation.GetClearBody():
		text += " cleared"
	case mutation.GetStreamedResponse().GetEndOfStream():
		text += " end"
	}
	s.sent = append(s.sent, text)
	s.body.Write(mutation.GetStreamedResponse().GetBody())
	return nil
}

func headers(end bool, pairs ...string) *extprocv3.HttpHeaders {
	fields := new(corev3.HeaderMap)
	for i := 0; i < len(pairs); i += 2 {
		fields.Headers = append(fields.Headers, &corev3.HeaderValue{Key: pairs[i], RawValue: []byte(pairs[i+1])})
	}
	return &extprocv3.HttpHeaders{Headers: fields, EndOfStream: end}
}

// requestHeaders opens a chat. It states no body mode, like an Envoy before 1.34.
func requestHeaders(pairs ...string) *message {
	pairs = append(pairs, ":method", "POST", ":path", "/v1/chat/completions", ":authority", "claimed.test")
	return &message{Request: &extprocv3.ProcessingRequest_RequestHeaders{RequestHeaders: headers(false, pairs...)}}
}

func responseHeaders(pairs ...string) *message {
	return &message{Request: &extprocv3.ProcessingRequest_ResponseHeaders{ResponseHeaders: headers(false, pairs...)}}
}

func requestBody(text string, end bool) *message {
	return &message{Request: &extprocv3.ProcessingRequest_RequestBody{RequestBody: &extprocv3.HttpBody{Body: []byte(text), EndOfStream: end}}}
}

func responseBody(text string, end bool) *message {
	return &message{Request: &extprocv3.ProcessingRequest_ResponseBody{ResponseBody: &extprocv3.HttpBody{Body: []byte(text), EndOfStream: end}}}
}

func ask(text string) string { return `{"messages":[{"role":"user","content":"` + text + `"}]}` }

func delta(text string) string {
	return `data: {"choices":[{"index":0,"delta":{"content":"` + text + `"}}]}` + "\n\n"
}

// streamedChat is an exchange whose reply has a key across two deltas.
func streamedChat() []*message {
	return []*message{
		requestHeaders(), requestBody(ask("hi")[:20], false), requestBody(ask("hi")[20:], true),
		responseHeaders(":status", "200", "content-type", "text/event-stream"),
		responseBody(delta("Use "), false), responseBody(delta(guardtest.Secret[:20]), false),
		responseBody(delta(guardtest.Secret[20:]), false), responseBody("data: [DONE]\n\n", true),
	}
}
