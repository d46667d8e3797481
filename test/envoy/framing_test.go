package envoy

import (
	"net/http"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

func TestEmptyBodiesPass(t *testing.T) {
	t.Parallel()
	eachMode(t, readingModes, func(t *testing.T, mode stack.Mode) {
		for name, tc := range map[string]struct {
			path, body string
			status     int
			handler    http.HandlerFunc
		}{
			"both ways":     {chatPath, "", http.StatusOK, answer(http.StatusOK, "")},
			"200":           {chatPath, chatRequest(question), http.StatusOK, answer(http.StatusOK, "")},
			"204":           {chatPath, chatRequest(question), http.StatusNoContent, answer(http.StatusNoContent, "")},
			"chunked JSON":  {chatPath, chatRequest(question), http.StatusOK, stream([]string{""}, "Content-Type", "application/json")},
			"silent stream": {chatPath, chatRequest(question), http.StatusOK, stream([]string{""})},
			"notification":  {mcpPath, `{"jsonrpc":"2.0","method":"notifications/initialized"}`, http.StatusAccepted, answer(http.StatusAccepted, "")},
		} {
			t.Run(name, func(t *testing.T) {
				s := serve(t, inMode(t, mode), defaults, tc.handler)
				s.post(tc.path, tc.body).want(t, tc.status, "")
				s.received().wantBody(t, tc.body)
			})
		}
	})
}

func TestEmptyChunkedRequestPasses(t *testing.T) {
	t.Parallel()
	eachMode(t, readingModes, func(t *testing.T, mode stack.Mode) {
		for _, path := range []string{chatPath, mcpPath, "/orders"} {
			s := serve(t, inMode(t, mode), defaults, say(harmless))
			c := s.upload(path)
			c.chunks("")
			c.reply().want(t, http.StatusOK, completion(harmless))
			s.received().wantBody(t, "")
		}
	})
}

func TestRequestsWithoutABodyPass(t *testing.T) {
	t.Parallel()
	const body = `{"object":"list","data":[]}`
	eachMode(t, readingModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, inMode(t, mode), defaults, answer(http.StatusOK, body))
		for _, path := range []string{chatPath, mcpPath, "/v1/models"} {
			for _, method := range []string{http.MethodGet, http.MethodDelete, http.MethodOptions} {
				s.do(s.request(method, path, nil)).want(t, http.StatusOK, body)
			}
			head := s.do(s.request(http.MethodHead, path, nil))
			if head.want(t, http.StatusOK, ""); "Content-Length: "+head.header.Get("Content-Length") != contentLength(body) {
				t.Errorf("HEAD %s: %v", path, head.header)
			}
		}
	})
}

func TestUpstreamMayAnswerBeforeTheRequestEnds(t *testing.T) {
	t.Parallel()
	const denial = `{"error":{"message":"Incorrect API key.","code":"invalid_api_key"}}`
	run := func(t *testing.T, mode stack.Mode, policy, path, start, contentType string) {
		s := serveUnread(t, inMode(t, mode), policy, func(w http.ResponseWriter, r *http.Request) {
			if err := http.NewResponseController(w).EnableFullDuplex(); err != nil {
				t.Error(err)
			}
			answer(http.StatusUnauthorized, denial)(w, r)
			flush(w, "")
		})
		c := s.dial(http.MethodPost, path, "Content-Type: "+contentType, "Transfer-Encoding: chunked")
		c.chunks(start)
		c.reply().want(t, http.StatusUnauthorized, denial)
	}
	start := chatRequest(question)[:80]
	t.Run("upload", func(t *testing.T) {
		t.Parallel()
		eachMode(t, unbufferedModes, func(t *testing.T, mode stack.Mode) {
			run(t, mode, defaults, "/files", "PK", "application/zip")
		})
	})
	// In the other cases a chat's headers wait for its body.
	t.Run("chat", func(t *testing.T) {
		t.Parallel()
		run(t, stack.Streamed, defaults, chatPath, start, "application/json")
		run(t, stack.Observability, defaults, chatPath, start, "application/json")
		run(t, stack.Duplex, auditing, chatPath, start, "application/json")
	})
}
