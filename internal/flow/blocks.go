package flow

import (
	"strings"
	"unicode"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

// maxNesting is how often JSON inside a string is opened in turn.
const maxNesting = 3

// eachBlock cuts a text into the pieces that may each have another author: the
// values of JSON, of YAML or of a printed dictionary. Other text is one block.
func eachBlock(text string, nesting int, visit func(string)) {
	trimmed := strings.TrimSpace(text)
	switch {
	case trimmed == "":
	case trimmed[0] == '{' || trimmed[0] == '[':
		if nesting == maxNesting || !eachJSONBlock(trimmed, nesting, visit) {
			eachPrintedBlock(trimmed, visit)
		}
	case nesting == 0 && startsItem(trimmed):
		eachIndentedBlock(text, visit)
	default:
		visit(text)
	}
}

func eachJSONBlock(text string, nesting int, visit func(string)) bool {
	doc, err := jsondoc.Parse([]byte(text), jsondoc.Options{AllowDuplicates: true})
	if err != nil {
		return false
	}
	for v := range doc.Root().Walk() {
		if v.Kind() == jsondoc.String {
			eachBlock(v.Text(), nesting+1, visit)
		} else if v.Kind() == jsondoc.Number {
			visit(string(v.Raw()))
		}
	}
	return true
}

// eachPrintedBlock cuts at the seams of a printed dictionary, such as the one in
// {'to': 'Bob'}. Within a string that is open, other quotes make no seam.
func eachPrintedBlock(text string, visit func(string)) {
	start := 0
	var open byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case open == 0 && (c == '\'' || c == '"') && strings.IndexByte("{[(,:=", lastVisible(text[:i])) >= 0:
			visit(text[start:i])
			open, start = c, i+1
		case c == open && open != 0 && (i+1 == len(text) || strings.IndexByte("}]),:", text[i+1]) >= 0):
			visit(text[start:i])
			open, start = 0, i+1
		}
	}
	visit(text[start:])
}

// eachIndentedBlock cuts YAML and its like. A value goes on over deeper lines. Prose
// at the margin, such as a mail's body, keeps the items that follow it directly.
func eachIndentedBlock(text string, visit func(string)) {
	start, at, depth, hasValue := 0, 0, 0, false
	inProse, introduces := false, false
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " \t")
		switch indent := len(line) - len(content); {
		case !strings.ContainsFunc(content, unicode.IsLetter) && !startsItem(content):
			inProse = inProse && introduces
		case indent == 0 && !startsItem(content) && !startsLabel(content), inProse:
			inProse, introduces = true, strings.HasSuffix(strings.TrimSpace(content), ":")
		case startsItem(content) && (indent <= depth || !hasValue):
			visit(text[start:at])
			if start, depth = at, indent; strings.HasPrefix(content, "- ") && startsLabel(content[2:]) {
				depth += 2
			}
			hasValue = !strings.HasSuffix(strings.TrimSpace(content), ":")
		}
		at += len(line)
	}
	visit(text[start:])
}

// startsItem reports whether a line starts as "- value" or as "name: value" does.
func startsItem(line string) bool {
	return strings.HasPrefix(line, "- ") || startsLabel(line) && !strings.Contains(line[:strings.IndexByte(line, ':')], " ")
}

// startsLabel reports whether a line starts with up to three words and a colon.
func startsLabel(line string) bool {
	const maxLabelBytes, maxSpaces = 40, 2
	spaces := 0
	for i := range min(len(line), maxLabelBytes) {
		switch c := line[i]; {
		case c == ':':
			return i > 0 && (i+1 == len(line) || isSpace(line[i+1]))
		case c == ' ' && spaces < maxSpaces:
			spaces++
		case !isAlphanumeric(c) && c != '_' && c != '-' && c < 0x80:
			return false
		}
	}
	return false
}
