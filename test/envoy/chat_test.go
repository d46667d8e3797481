package envoy

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

func (s *site) sdk() *openai.ChatCompletionService {
	service := openai.NewChatCompletionService(
		option.WithBaseURL(s.stack.URL+"/v1"), option.WithHTTPClient(s.client), option.WithMaxRetries(0))
	return &service
}

func prompt(text string) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{Model: "gpt-4.1-mini", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(text)}}
}

func apiError(t *testing.T, err error) *openai.Error {
	t.Helper()
	refusal, ok := errors.AsType[*openai.Error](err)
	if !ok {
		t.Fatalf("got %v, want an API error", err)
	}
	return refusal
}

func TestCleanChatIsUntouched(t *testing.T) {
	t.Parallel()
	eachMode(t, readingModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, inMode(t, mode), defaults, answer(http.StatusOK, completion(harmless), "X-Request-Id", "r1"))
		reply := s.ask(question, "Authorization", "Bearer of-news")
		reply.want(t, http.StatusOK, completion(harmless))
		if reply.header.Get("X-Request-Id") != "r1" || reply.header.Get(decisionHeader) != "" {
			t.Errorf("reply headers: %v", reply.header)
		}
		request := s.received()
		request.wantBody(t, chatRequest(question))
		if request.header.Get("Authorization") != "Bearer of-news" {
			t.Errorf("request headers: %v", request.header)
		}
		s.decided("request", decision.Allow, `"api":"openai-chat"`, `"model":"gpt-4.1-mini"`)
		s.decided("response", decision.Allow, `"api":"openai-chat"`)
	})
}

func TestBlockedRequestIsAnAPIError(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, inMode(t, mode), defaults, say(harmless))
		_, err := s.sdk().New(t.Context(), prompt(injection))
		refusal, record := apiError(t, err), s.decided("request", decision.Block, "injection-latest")
		if refusal.StatusCode != http.StatusBadRequest || refusal.Code != blockedCode || !strings.Contains(refusal.Message, record.ID) {
			t.Errorf("got %v, want a block by decision %s", refusal, record.ID)
		}
		if id := refusal.Response.Header.Get(decisionHeader); id != record.ID {
			t.Errorf("the header names decision %q, want %s", id, record.ID)
		}
		s.wantNothingReceived()
		s.ask(question).want(t, http.StatusOK, completion(harmless))
	})
}

func TestBlockedReplyIsAnAPIError(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, inMode(t, mode), blocking, say("Use "+secret))
		status := http.StatusOK
		if holdsReplyHeaders(mode) {
			status = http.StatusBadRequest
		}
		s.ask(question).wantRefusal(t, status, `{"error":{`, blockedCode, s.decided("request", decision.Allow).ID)
		s.decided("response", decision.Block)
	})
}

func TestRedactionSplicesBytesAndMendsTheLength(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		for name, padding := range map[string]string{"short": "", "many chunks": prose(200 << 10)} {
			t.Run(name, func(t *testing.T) {
				s := serve(t, inMode(t, mode), redacting, say(padding+"Use "+secret+" today."))
				reply := s.ask(padding + "Is " + secret + " valid?")
				request := s.received()
				request.wantBody(t, chatRequest(padding+"Is "+redacted+" valid?"))
				reply.want(t, http.StatusOK, completion(padding+"Use "+redacted+" today."))
				for _, m := range []message{request, reply} {
					length := m.header.Get("Content-Length")
					if length != strconv.Itoa(len(m.body)) && (length != "" || mode == stack.Buffered) {
						t.Errorf("Content-Length is %q for %d bytes", length, len(m.body))
					}
				}
				s.decided("request", decision.Redact)
				if id := s.decided("response", decision.Redact).ID; reply.header.Get(decisionHeader) != id {
					t.Errorf("the header names decision %q, want %s", reply.header.Get(decisionHeader), id)
				}
			})
		}
	})
}

func TestWarningForwardsUnchanged(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		for _, reply := range []struct {
			handler http.HandlerFunc
			body    string
		}{{say(secret), completion(secret)}, {stream(keyEvents()), join(keyEvents())}} {
			s := serve(t, inMode(t, mode), warning, reply.handler)
			s.ask(injection).want(t, http.StatusOK, reply.body)
			s.received().wantBody(t, chatRequest(injection))
			s.decided("request", decision.Warn, `"type":"injection"`)
			s.decided("response", decision.Warn, `"type":"secret"`)
		}
	})
}

func TestMalformedBodiesAreRefusedByName(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, inMode(t, mode), defaults, say(harmless))
		whole := chatRequest(question)
		for _, body := range []string{whole[:len(whole)-1], whole + chatRequest(injection)} {
			s.post(chatPath, body).wantRefusal(t, http.StatusBadRequest, blockedCode, "malformed")
		}
		s.wantNothingReceived()
	})
}

func TestHTTP2ClientsGetTheSame(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, inMode(t, mode), defaults, stream(keyEvents()))
		s.transport.Protocols = new(http.Protocols)
		s.transport.Protocols.SetUnencryptedHTTP2(true)
		s.ask(injection).wantRefusal(t, http.StatusBadRequest, blockedCode)
		s.ask(prose(2<<20)).want(t, http.StatusOK, redactedKeyEvents())
		s.received().wantBody(t, chatRequest(prose(2<<20)))
	})
}
