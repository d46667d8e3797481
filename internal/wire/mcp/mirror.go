package mcp

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const base64Open, base64Close = "=?base64?", "?="

// readMirrors checks the headers that copy values of the body, and arranges for
// them to follow its edits. It reports whether any is left that would not.
func (c *codec) readMirrors(m *wire.Message, method string, params jsondoc.Value) (loose bool) {
	if claimed := c.head.Header.Get("mcp-method"); claimed != "" && method != "" && claimed != method {
		c.reportMismatch(m, "Mcp-Method")
	}
	mirrors := c.mirrors()
	if len(mirrors) == 0 {
		return false
	}
	before := scalars(params)
	var followed wire.Header
	for _, f := range mirrors {
		name := nameOf(method, params)
		switch {
		case f.Name == "mcp-name" && name.Exists() && !name.Is(f.Value):
			c.reportMismatch(m, "Mcp-Name")
		case f.Name == "mcp-name" && name.Name().Is("name"): // Names are never edited.
		case slices.Contains(before, f.Value) && !c.batch:
			followed = append(followed, f)
		default:
			// Only the server knows which argument it should match.
			m.Add(wire.Part{Surface: surface.ToolCall, Tool: m.RPC.Tool, Literal: f.Value})
			loose = true
		}
	}
	if len(followed) > 0 {
		m.RPC.Mirror = func(edited jsondoc.Value) wire.Header {
			return follow(followed, before, scalars(edited.Get("params")))
		}
	}
	return loose
}

// mirrors returns the headers that copy values of the body, decoded.
func (c *codec) mirrors() wire.Header {
	var mirrors wire.Header
	for _, f := range c.head.Header {
		if f.Name == "mcp-name" || strings.HasPrefix(f.Name, "mcp-param-") {
			mirrors = append(mirrors, wire.Field{Name: f.Name, Value: decodeMirror(f.Value)})
		}
	}
	return mirrors
}

func (c *codec) mirroredParts() []wire.Part {
	var m wire.Message
	for _, f := range c.mirrors() {
		m.Add(wire.Part{Surface: surface.ToolCall, Tool: decodeMirror(c.head.Header.Get("mcp-name")), Literal: f.Value})
	}
	return m.Parts
}

func (c *codec) reportMismatch(m *wire.Message, header string) {
	c.mismatch = true
	m.Gaps = append(m.Gaps, wire.Gap{Kind: wire.GapMalformed, Detail: "the " + header + " header does not match the body"})
}

// nameOf returns the value that Mcp-Name copies.
func nameOf(method string, params jsondoc.Value) jsondoc.Value {
	switch {
	case method == methodCall || method == "prompts/get":
		return params.Get("name")
	case method == "resources/read":
		return params.Get("uri")
	case strings.HasPrefix(method, "tasks/"):
		return params.Get("taskId")
	default:
		return jsondoc.Value{}
	}
}

// scalars lists the values within v, as headers spell them.
func scalars(v jsondoc.Value) []string {
	var all []string
	for inner := range v.Walk() {
		switch kind := inner.Kind(); {
		case inner.IsName(), kind == jsondoc.Object, kind == jsondoc.Array:
		case kind == jsondoc.String:
			all = append(all, inner.Text())
		default:
			all = append(all, string(inner.Raw()))
		}
	}
	return all
}

// follow returns new values for the headers whose source was edited. A header whose
// source is gone is removed.
func follow(mirrors wire.Header, before, after []string) wire.Header {
	var edits wire.Header
	for _, f := range mirrors {
		for i, value := range before {
			if value != f.Value {
				continue
			}
			if len(after) != len(before) && !slices.Contains(after, value) {
				edits = append(edits, wire.Field{Name: f.Name})
				break
			}
			if len(after) == len(before) && after[i] != value {
				edits = append(edits, wire.Field{Name: f.Name, Value: encodeMirror(after[i])})
				break
			}
		}
	}
	return edits
}

func decodeMirror(value string) string {
	encoded, opened := strings.CutPrefix(value, base64Open)
	encoded, closed := strings.CutSuffix(encoded, base64Close)
	if decoded, err := base64.StdEncoding.DecodeString(encoded); opened && closed && err == nil {
		return string(decoded)
	}
	return value
}

func encodeMirror(value string) string {
	unprintable := func(r rune) bool { return r < ' ' || r > '~' }
	if value != strings.TrimSpace(value) || strings.ContainsFunc(value, unprintable) || strings.HasPrefix(value, base64Open) {
		return base64Open + base64.StdEncoding.EncodeToString([]byte(value)) + base64Close
	}
	return value
}
