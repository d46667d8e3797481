package mcp

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// announce remembers the endpoint at which an HTTP+SSE stream takes messages. It
// may be any URL, and a client may spell it otherwise, so it has several keys.
func (c *codec) announce(endpoint string) {
	if c.head.Method != http.MethodGet {
		return
	}
	reference, query, _ := strings.Cut(strings.TrimSpace(endpoint), "?")
	path := c.head.Path
	if u, err := url.Parse(reference); err == nil {
		path = wire.CleanPath((&url.URL{Path: path}).ResolveReference(u).EscapedPath())
	}
	path = strings.ToLower(path)
	c.server.session = fingerprint(cmp.Or(sessionInQuery(query), path+"?"+query))
	c.memory.remember(c.server, "endpoint", c.authority(), path, query)
	if session := sessionInQuery(query); session != "" {
		c.memory.remember(c.server, "session", c.authority(), session)
	} else {
		c.memory.remember(origin{path: c.server.path, query: c.server.query}, "path", c.authority(), path)
	}
}

// locate finds the server of the request. For a POST of HTTP+SSE it is that of the
// stream, if the stream came through here.
func (c *codec) locate() {
	h := c.head
	c.server = origin{path: h.Path, query: fingerprint(h.Query)}
	if h.Method != http.MethodPost {
		return
	}
	stream := c.memory.recall("endpoint", c.authority(), h.Route, h.Query)
	if session := sessionInQuery(h.Query); stream.path == "" && session != "" {
		stream = c.memory.recall("session", c.authority(), session)
	}
	if stream.path == "" {
		stream = c.memory.recall("path", c.authority(), h.Route)
	}
	if c.announced = stream.path != ""; c.announced {
		c.server = stream
	}
	c.server.session = cmp.Or(c.server.session, fingerprint(legacySession(h)))
	// One URL may serve both transports, and only Streamable HTTP has these headers.
	c.legacy = c.server.session != "" && h.Header.Get("mcp-session-id") == "" && h.Header.Get("mcp-method") == ""
}

// legacySession returns the session of a POST that looks like HTTP+SSE, or "".
func legacySession(h *wire.Head) string {
	if h.Method != http.MethodPost || acceptsStream(h) && !h.EndsWith("/message", "/messages") {
		return ""
	}
	return sessionInQuery(h.Query)
}

func sessionInQuery(query string) string {
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		if strings.EqualFold(name, "sessionid") || strings.EqualFold(name, "session_id") {
			session, _ := url.QueryUnescape(value) // An unreadable one is no session.
			return session
		}
	}
	return ""
}
