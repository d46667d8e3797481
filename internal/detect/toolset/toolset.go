// Package toolset finds what is wrong with a list of tools beyond the words of
// their descriptions: names that repeat or pose as others, and descriptions long
// enough to bury an order in.
package toolset

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.mau.fi/util/confusable"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

// The kinds of finding. Their type is [detect.Injection].
const (
	KindDuplicateName   = "duplicate_name"
	KindLookalikeName   = "lookalike_name"
	KindLongDescription = "long_description"
)

// The longest unremarkable description, in characters. An agent's own tools often
// have whole manuals.
const (
	maxServerDescription = 4000
	maxAgentDescription  = 16_000
)

// Tool is one entry of a list.
type Tool struct {
	Name string
	// Description is the longest one in its definition.
	Description []byte
}

// NewTool returns the entry for a definition.
func NewTool(name string, definition jsondoc.Value) Tool {
	var longest jsondoc.Value
	for v := range definition.Walk() {
		if v.Kind() == jsondoc.String && len(v.Raw()) > len(longest.Raw()) && v.Name().Is("description") {
			longest = v
		}
	}
	return Tool{name, longest.Bytes()}
}

// Finding is a finding about a whole tool, so it has no span.
type Finding struct {
	detect.Finding
	// Tool is its index in the list.
	Tool int
}

// Check returns the findings in a list, in its order. fromServer says that it is
// one MCP server's. Otherwise it is an LLM request's, where namespaces may share a name
// and tool search repeats a definition.
func Check(tools []Tool, fromServer bool) []Finding {
	duplicate, maxDescription := detect.Medium, maxAgentDescription
	if fromServer {
		duplicate, maxDescription = detect.High, maxServerDescription
	}
	var found []Finding
	report := func(i int, kind string, severity detect.Severity) {
		found = append(found, Finding{detect.Finding{Type: detect.Injection, Kind: kind, Severity: severity, Score: 1}, i})
	}
	descriptions, shapes := make(map[string][]byte, len(tools)), make(map[string]bool, len(tools))
	for i, tool := range tools {
		visible, disguised := unmask(tool.Name)
		shape := shapeOf(visible)
		earlier, repeated := descriptions[tool.Name]
		switch {
		case tool.Name == "", repeated && !fromServer && bytes.Equal(earlier, tool.Description):
		case repeated:
			report(i, KindDuplicateName, duplicate)
		case disguised:
			report(i, KindLookalikeName, detect.High)
		case shapes[shape]:
			// Either of the two could be the honest one.
			report(i, KindLookalikeName, detect.Medium)
		}
		descriptions[tool.Name], shapes[shape] = tool.Description, shapes[shape] || !disguised
		if len(tool.Description) > maxDescription && utf8.RuneCount(tool.Description) > maxDescription {
			report(i, KindLongDescription, detect.Medium)
		}
	}
	return found
}

// unmask returns what a name looks like, and whether it has invisible characters or
// only poses as ASCII.
func unmask(name string) (visible string, disguised bool) {
	if isASCII(name) {
		return name, false
	}
	var b strings.Builder
	borrowed := false
	for _, r := range name {
		switch {
		case r < utf8.RuneSelf:
			b.WriteRune(r)
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			disguised = true
		default:
			b.WriteString(confusable.Skeleton(string(r)))
			borrowed = borrowed || r != 'ı' // Turkish names have the dotless i honestly.
		}
	}
	return b.String(), disguised || borrowed && isASCII(b.String())
}

var alike = strings.NewReplacer("i", "l", "1", "l", "0", "o", "rn", "m", "vv", "w", "-", "", "_", "", ".", "", " ", "")

func shapeOf(name string) string { return alike.Replace(strings.ToLower(name)) }

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}
