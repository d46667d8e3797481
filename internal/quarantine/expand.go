package quarantine

import (
	"bytes"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

// Syntax says when an expansion must be escaped.
type Syntax int

// The syntaxes. In JSON, an expansion within a string is escaped.
const (
	// Plain text is never JSON.
	Plain Syntax = iota
	// Answer is JSON if it starts like an object, or like an array of objects or strings.
	Answer
	// Arguments are JSON if they start like an object, an array or a string.
	Arguments
	// The others are what an Expander has made of the start.
	afterBracket
	inJSON
)

// Expander finds the references in a text that comes in pieces, with the same result
// wherever it is cut.
type Expander struct {
	vault             *Vault
	syntax            Syntax
	inString, escaped bool
	// held is the end of the text, if that may be the start of a reference.
	held    string
	settled int
}

// NewExpander returns an expander for one text.
func (v *Vault) NewExpander(syntax Syntax) *Expander { return &Expander{vault: v, syntax: syntax} }

// Expand returns a whole text with its references expanded.
func (v *Vault) Expand(text string, syntax Syntax) string {
	if !strings.Contains(text, referencePrefix) {
		return text
	}
	splices, _ := v.NewExpander(syntax).Write(text)
	return string(jsondoc.Apply(text, splices))
}

// Write reads the next piece. It returns the expansions that the piece completes, and
// the offset before which no other can start. Both count from the start of the text.
func (e *Expander) Write(piece string) (splices []jsondoc.Splice, settled int) {
	text, at := e.held+piece, 0
	for at < len(text) {
		length := referenceStart(text[at:])
		if length == referenceBytes {
			if expansion, ok := e.expansion(text[at : at+length]); ok {
				splices = append(splices, jsondoc.Splice{Start: e.settled + at, End: e.settled + at + length, Text: expansion})
			}
		} else if at+length == len(text) {
			break
		}
		e.follow(text[at])
		at++
	}
	e.held, e.settled = strings.Clone(text[at:]), e.settled+at
	return splices, e.settled
}

func (e *Expander) expansion(reference string) (string, bool) {
	if e.escaped { // It would change what the backslash means.
		return "", false
	}
	text, ok := e.vault.spend(reference)
	if !ok {
		return "", false
	}
	if e.inString {
		quoted := jsondoc.Quote(text)
		text = quoted[1 : len(quoted)-1]
	}
	return Opener + text + Closer, true
}

// referenceStart returns how many bytes at the start of text could begin a reference.
func referenceStart(text string) int {
	const model = referencePrefix + "0000000000000000" + referenceSuffix
	for i := range min(len(text), len(model)) {
		if c := text[i]; c != model[i] && (model[i] != '0' || strings.IndexByte("0123456789abcdef", c) < 0) {
			return i
		}
	}
	return min(len(text), len(model))
}

// follow keeps track of whether the text is JSON, and within a string of it.
func (e *Expander) follow(c byte) {
	switch {
	case e.syntax == Plain, e.syntax == inJSON:
	case c == ' ' || c == '\n' || c == '\r' || c == '\t':
	case c == '{', c == '"' && e.syntax != Answer, c == '[' && e.syntax == Arguments:
		e.syntax = inJSON
	case c == '[' && e.syntax == Answer:
		e.syntax = afterBracket
	default:
		e.syntax = Plain
	}
	switch {
	case e.syntax != inJSON:
	case e.escaped:
		e.escaped = false
	case c == '\\':
		e.escaped = e.inString
	case c == '"':
		e.inString = !e.inString
	}
}

// ExpandedIn returns the names of the arguments that hold expanded text. Arguments
// that are not a JSON object have the name "".
func ExpandedIn(arguments []byte) (names []string) {
	isMarked := func(raw []byte) bool { return bytes.Contains(raw, []byte(Opener)) }
	if !isMarked(arguments) {
		return nil
	}
	doc, err := jsondoc.Parse(arguments, jsondoc.Options{AllowDuplicates: true})
	if err != nil || doc.Root().Kind() != jsondoc.Object {
		return []string{""}
	}
	for name, value := range doc.Root().Members() {
		if isMarked(name.Raw()) {
			names = append(names, "")
		} else if isMarked(value.Raw()) {
			names = append(names, name.Text())
		}
	}
	return names
}
