// Package mcp reads the Model Context Protocol over HTTP, in every revision from
// HTTP+SSE to the stateless one.
package mcp

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

// New returns the protocol. It remembers recent requests, so that it can name the
// tool of a result that comes on another stream.
func New() wire.Protocol {
	memory := newMemory()
	return func(h *wire.Head) (wire.Claim, bool) {
		c := &codec{head: h, memory: memory}
		c.locate()
		named := c.announced || isNamed(h)
		claim := wire.Claim{Named: named}
		switch {
		case h.IsUpgrade():
			if !named && !strings.EqualFold(h.Header.Get("sec-websocket-protocol"), "mcp") {
				return claim, false
			}
			claim.Named = true
		case h.Method == http.MethodGet && !h.HasBody:
			if !acceptsStream(h) && !named {
				return claim, false
			}
			// A GET that asks for no stream may be for OAuth's metadata, which has the
			// server's path and MCP's headers too. Only its reply can tell.
			claim.Named = acceptsStream(h) && (named || h.EndsWith("/sse"))
		case !h.HasBody || !named && !isJSON(h):
			return claim, false
		case named || acceptsStream(h) && strings.Contains(h.Header.Get("accept"), "application/json"):
			claim.Named, claim.Recognise = true, recogniseJSONRPC
		default:
			claim.Recognise = recogniseByMethod
		}
		c.certain = named && claim.Named
		claim.Codec, claim.HeadParts = c, c.mirroredParts
		return claim, true
	}
}

// isNamed reports whether the head alone points to MCP. A server may sit on any path.
func isNamed(h *wire.Head) bool {
	return h.Pinned || h.EndsWith("/mcp") || legacySession(h) != "" && h.EndsWith("/sse", "/message", "/messages") ||
		slices.ContainsFunc(h.Header, func(f wire.Field) bool { return strings.HasPrefix(f.Name, "mcp-") })
}

func acceptsStream(h *wire.Head) bool {
	return strings.Contains(strings.ToLower(h.Header.Get("accept")), sse.MediaType)
}

func isJSON(h *wire.Head) bool {
	mediaType := h.Header.MediaType()
	return mediaType == "" || strings.HasSuffix(mediaType, "json")
}

// recogniseJSONRPC accepts any JSON-RPC, where the head has said which kind it is.
func recogniseJSONRPC(o *jsondoc.Outline) wire.Recognition {
	for name, value := range o.Members() {
		if strings.EqualFold(name, "jsonrpc") || strings.EqualFold(name, "method") && isMethod(value) {
			return wire.Yes
		}
	}
	return wire.Undecided
}

// recogniseByMethod tells MCP from other JSON-RPC, and lets go of other JSON at
// its first key.
func recogniseByMethod(o *jsondoc.Outline) wire.Recognition {
	for name, value := range o.Members() {
		switch strings.ToLower(name) {
		case "jsonrpc", "id", "params":
		case "method":
			if isMethod(value) {
				return wire.Yes
			} else if value != nil {
				return wire.No
			}
		default:
			return wire.No
		}
	}
	return wire.Undecided
}

func isMethod(quoted []byte) bool {
	method, err := jsontext.AppendUnquote(nil, quoted)
	family, _, slashed := strings.Cut(string(method), "/")
	switch family {
	case "tools", "resources", "prompts", "completion", "logging", "notifications", "tasks", "subscriptions", "server":
		return err == nil && slashed
	default:
		return err == nil && family == "initialize"
	}
}
