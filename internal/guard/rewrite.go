package guard

import (
	"math"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// An editor keeps only one of two edits that overlap. So text that is both redacted
// and rewritten is copied to a document of its own, edited there in turn, and put back whole.

// parseValues parses JSON values that have been parsed or edited before.
func parseValues(raws ...string) []jsondoc.Value {
	return parseArray([]byte("[" + strings.Join(raws, ",") + "]"))
}

func parseArray(array []byte) []jsondoc.Value {
	doc, err := jsondoc.Parse(array, jsondoc.Options{AllowDuplicates: true, MaxDepth: math.MaxInt16})
	if err != nil {
		panic(err) // Edits keep JSON valid.
	}
	return slices.Collect(doc.Root().Each())
}

func valuesOf(p *wire.Part) []jsondoc.Value { return append([]jsondoc.Value{p.Value}, p.More...) }

func setValues(p *wire.Part, values []jsondoc.Value) {
	p.Value, p.More, p.Definition = values[0], values[1:], jsondoc.Value{}
}

// overwrite gives v the content of another value. Text that is added at the ends of a
// string is kept.
func overwrite(ed *jsondoc.Editor, v, with jsondoc.Value) {
	if v.Kind() == jsondoc.String && with.Kind() == jsondoc.String {
		ed.Splice(v, []jsondoc.Splice{{End: len(v.Bytes()), Text: with.Text()}})
	} else {
		ed.Replace(v, string(with.Raw()))
	}
}

// redactedCopy returns the part as its redactions leave it.
func (p *flaggedPart) redactedCopy() *wire.Part {
	scope, spans := p.plan()
	switch {
	case scope == "" || p.part.Value.Kind() == jsondoc.Missing:
		return p.part
	case p.part.Encoded && scope == policy.ScopeSpan:
		return &wire.Part{Literal: string(jsondoc.Apply(p.text.String(), spans))}
	case p.part.Encoded:
		return &wire.Part{Literal: notice}
	}
	var raws []string
	for _, v := range valuesOf(p.part) {
		raws = append(raws, string(v.Raw()))
	}
	copied := *p.part
	setValues(&copied, parseValues(raws...))
	var ed jsondoc.Editor
	if (&flaggedPart{part: &copied, text: wire.NewText(&copied), hits: p.hits}).redact(&ed); ed.Changed() {
		setValues(&copied, parseArray(ed.Bytes()))
	}
	return &copied
}

// redactions gives the parts of a message as the decision leaves them.
type redactions map[*wire.Part]*flaggedPart

func newRedactions(flagged []flaggedPart) redactions {
	r := redactions{}
	for _, p := range flagged {
		if r[p.part] == nil {
			r[p.part] = &flaggedPart{part: p.part, text: p.text}
		}
		r[p.part].hits = append(r[p.part].hits, p.hits...)
	}
	return r
}

func (r redactions) of(p *wire.Part) *wire.Part {
	if flagged := r[p]; flagged != nil {
		return flagged.redactedCopy()
	}
	return p
}

func (r redactions) text(p *wire.Part) string { return wire.JoinedText([]*wire.Part{r.of(p)}) }

// texts returns the tool's own texts, given parts of a result's body.
func (r redactions) texts(parts []*wire.Part, body *wire.Body) []string {
	texts := make([]string, len(parts))
	for i, p := range parts {
		if texts[i] = r.text(p); p.Value == body.Value {
			texts[i] = body.Unwrap(texts[i])
		}
	}
	return texts
}
