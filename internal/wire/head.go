package wire

import (
	"net/http"
	"net/url"
	"path"
	"strings"
)

// Field is one header field. Its name is in lower case.
type Field struct{ Name, Value string }

// Header is a list of header fields.
type Header []Field

// Get returns the values of the field with this lower-case name, joined by commas.
func (h Header) Get(name string) string {
	var value string
	for _, f := range h {
		switch {
		case f.Name != name:
		case value == "":
			value = f.Value
		default:
			value += "," + f.Value
		}
	}
	return value
}

// MediaType returns the content type in lower case, without parameters.
func (h Header) MediaType() string {
	value := h.Get("content-type")
	if i := strings.IndexAny(value, ";,"); i >= 0 {
		value = value[:i]
	}
	return strings.ToLower(strings.TrimSpace(value))
}

// Head is a request before its body.
type Head struct {
	// Tenant keeps apart what a protocol remembers of those who share a filter.
	Tenant string
	Method string
	// Path is decoded and cleaned the way that any server might, so that no
	// spelling of it escapes recognition.
	Path string
	// Route is Path in lower case.
	Route string
	Query string
	// Header includes ":authority".
	Header  Header
	HasBody bool
	// Pinned says that the request goes to a server that is known to speak MCP.
	Pinned bool
}

// NewHead returns the head of a request for target, which is a path and a query.
func NewHead(method, target string, header Header, hasBody bool) *Head {
	target, _, _ = strings.Cut(target, "#")
	target, query, _ := strings.Cut(target, "?")
	cleaned := CleanPath(target)
	return &Head{
		Method: strings.ToUpper(method), Path: cleaned, Route: strings.ToLower(cleaned),
		Query: query, Header: header, HasBody: hasBody,
	}
}

// CleanPath decodes a path, and drops its dot segments, repeated and trailing
// slashes, and the parameters of its segments.
func CleanPath(raw string) string {
	segments := []string{raw}
	if strings.ContainsAny(raw, `%;\`) {
		segments = strings.Split(raw, "/")
		for i, segment := range segments {
			segment, _, _ = strings.Cut(segment, ";")
			if decoded, err := url.PathUnescape(segment); err == nil {
				segment = decoded
			}
			segments[i] = strings.ReplaceAll(segment, `\`, "/")
		}
	}
	if !strings.HasPrefix(raw, "/") {
		segments = append([]string{"/"}, segments...)
	}
	return path.Clean(strings.Join(segments, "/"))
}

// EndsWith reports whether the route has any of the suffixes. Gateways add prefixes.
func (h *Head) EndsWith(suffixes ...string) bool {
	for _, suffix := range suffixes {
		if strings.HasSuffix(h.Route, suffix) {
			return true
		}
	}
	return false
}

// IsUpgrade reports whether the request is a handshake for a tunnel, such as a
// WebSocket. A POST with an Upgrade header is not: its body is inspected.
func (h *Head) IsUpgrade() bool {
	return h.Header.Get("upgrade") != "" && (h.Method == http.MethodGet || h.Method == http.MethodConnect)
}

// IsSigned reports whether AWS SigV4 covers the request, so that any edit would
// make it invalid.
func (h *Head) IsSigned() bool {
	authorization := h.Header.Get("authorization")
	return strings.HasPrefix(authorization, "AWS4-") ||
		authorization == "" && h.Header.Get("x-amz-date") != "" ||
		strings.Contains(h.Query, "X-Amz-Signature=")
}
