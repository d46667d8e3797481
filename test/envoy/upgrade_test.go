package envoy

import (
	"io"
	"net/http"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

var upgrade = []string{"Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13"}

// echoTunnel accepts an upgrade, and then sends back what it gets.
func echoTunnel(w http.ResponseWriter, _ *http.Request) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	_, _ = io.Copy(conn, buffered.Reader)
}

func (c *socket) wantTunnel() {
	c.t.Helper()
	c.reply().want(c.t, http.StatusSwitchingProtocols, "")
	for _, sent := range []string{"\x81\x02hi", secret} {
		c.write(sent)
		echo := make([]byte, len(sent))
		if _, err := io.ReadFull(c.reader, echo); err != nil || string(echo) != sent {
			c.t.Fatalf("the tunnel gave back %q, %v", echo, err)
		}
	}
}

func TestWebSocketIsRefusedOnLLMAndMCPRoutes(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, inMode(t, mode), defaults, echoTunnel)
		for _, path := range []string{chatPath, mcpPath} {
			s.dial(http.MethodGet, path, upgrade...).reply().wantRefusal(t, http.StatusBadRequest, "WebSocket")
		}
		s.wantNothingReceived()
	})
}

func TestWebSocketPassesWhereAllowedOrUnrelated(t *testing.T) {
	t.Parallel()
	eachMode(t, readingModes, func(t *testing.T, mode stack.Mode) {
		serve(t, inMode(t, mode), defaults, echoTunnel).dial(http.MethodGet, "/chat/socket", upgrade...).wantTunnel()
		for _, policy := range []string{tunnelling, auditing} {
			s := serve(t, inMode(t, mode), policy, echoTunnel)
			s.dial(http.MethodGet, mcpPath, upgrade...).wantTunnel()
			s.decided("request", decision.Allow, `"kind":"websocket"`)
		}
	})
}

func (s *site) askWith(text string, lines ...string) message {
	c := s.dial(http.MethodPost, chatPath, append(lines, "Content-Type: application/json", contentLength(chatRequest(text)))...)
	c.write(chatRequest(text))
	return c.reply()
}

func TestPostWithAnUpgradeHeaderIsInspected(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		for _, lines := range [][]string{
			{"Upgrade: websocket"},
			{"Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAEAAEAAAAIAAAAA"}, // As Java's client sends.
		} {
			s := serve(t, inMode(t, mode), defaults, say(secret))
			s.askWith(injection, lines...).wantRefusal(t, http.StatusBadRequest, blockedCode)
			s.wantNothingReceived()
			s.askWith(question, lines...).want(t, http.StatusOK, completion(redacted))
			s.received().wantBody(t, chatRequest(question))
		}
	})
}

// Envoy takes such a POST for a tunnel, whose body never ends. So in BUFFERED mode
// neither the filter nor the upstream ever gets it.
func TestPostWithAWholeHandshakeIsInspected(t *testing.T) {
	t.Parallel()
	eachMode(t, []stack.Mode{stack.Duplex, stack.Streamed}, func(t *testing.T, mode stack.Mode) {
		for _, policy := range []string{defaults, tunnelling} {
			s := serveUnread(t, inMode(t, mode), policy, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
			s.askWith(injection, upgrade...).wantRefusal(t, http.StatusBadRequest, blockedCode)
			s.decided("request", decision.Block, `"type":"injection"`)
		}
	})
}
