package quarantine

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

const (
	// blockBytes is the stride of the index, and so the shortest text that is known
	// without its marks. A part of a text is known from twice that length.
	blockBytes = 16
	// maxNesting bounds JSON within the strings of JSON.
	maxNesting = 3
)

var markPattern = regexp.MustCompile(`[\x{2063}\x{2064}]|\\+u206[34]`)

// position is a place in the text of a reference.
type position struct {
	text   string
	offset int
}

// IsMarked reports whether JSON may hold expanded text or a seal.
func IsMarked(raw []byte) bool {
	return bytes.Contains(raw, []byte(Opener[:2])) || bytes.Contains(raw, []byte(escapedOpener[:5])) || bytes.Contains(raw, []byte(sealPrefix))
}

// KnowsTexts reports whether [Vault.Mask] can find any text that has lost its marks.
func (v *Vault) KnowsTexts() bool { return len(v.unindexed)+len(v.blocks) > 0 }

// Mask returns JSON with references in place of expanded text, and without seals. It
// takes in what those stand for. If the model wrote raw, text of the extractions so
// far is also found where a client has dropped the marks.
func (v *Vault) Mask(raw []byte, byModel bool) (masked []byte, changed bool) {
	splices := v.maskJSON(raw, byModel, 0)
	return jsondoc.Apply(raw, splices), len(splices) > 0
}

// MaskText is Mask for text.
func (v *Vault) MaskText(text string) string {
	return string(jsondoc.Apply(text, v.maskText([]byte(text), false, 0)))
}

func (v *Vault) maskJSON(raw []byte, byModel bool, depth int) []jsondoc.Splice {
	doc, err := jsondoc.Parse(raw, jsondoc.Options{AllowDuplicates: true})
	if err != nil {
		return v.maskPlain(string(raw), byModel)
	}
	var ed jsondoc.Editor
	// Expanded text can run over several strings: a tool may return it as lines, and its
	// own quotes may cut up JSON in which it was not escaped. between holds the strings
	// since an opener that has yet to be closed.
	var between []jsondoc.Value
	open := false
	settle := func(enclosed bool) {
		for _, value := range between {
			if text := value.Bytes(); !enclosed {
				ed.Splice(value, v.maskText(text, byModel, depth+1))
			} else if len(text) > 0 {
				ed.Splice(value, []jsondoc.Splice{{End: len(text), Text: v.refer(string(text))}})
			}
		}
		between = between[:0]
	}
	for value := range doc.Root().Walk() {
		if value.Kind() != jsondoc.String {
			continue
		}
		text := value.Bytes()
		var marks [][]byte
		if IsMarked(text) {
			marks = markPattern.FindAll(text, -1)
		}
		if len(marks) > 0 {
			settle(!opens(string(marks[0])))
			open = opens(string(marks[len(marks)-1]))
		} else if open {
			between = append(between, value)
			continue
		}
		ed.Splice(value, v.maskText(text, byModel, depth+1))
	}
	settle(false)
	return ed.Splices()
}

// opens tells an opener, in any spelling, from a closer.
func opens(mark string) bool { return mark == Opener || strings.HasSuffix(mark, "3") }

func (v *Vault) maskText(text []byte, byModel bool, depth int) []jsondoc.Splice {
	if start := jsondoc.TrimStart(text); depth < maxNesting && len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		return v.maskJSON(text, byModel, depth)
	}
	return v.maskPlain(string(text), byModel)
}

// maskPlain errs on the side of hiding: a mark without its partner, as in a message
// that was cut or redacted, hides all up to that end of the text.
func (v *Vault) maskPlain(text string, byModel bool) (splices []jsondoc.Splice) {
	done, open := 0, []int(nil)
	hide := func(start, end int, inner string) {
		splices = v.appendUnmarked(splices, text[:start], done, byModel)
		splices, done, open = append(splices, jsondoc.Splice{Start: start, End: end, Text: v.refer(inner)}), end, nil
	}
	for _, mark := range markPattern.FindAllStringIndex(text, -1) {
		switch isOpener := opens(text[mark[0]:mark[1]]); {
		case isOpener && open == nil:
			open = mark
		case isOpener:
		case open == nil:
			hide(done, mark[1], text[done:mark[0]])
		default:
			hide(open[0], mark[1], text[open[1]:mark[0]])
		}
	}
	if open != nil {
		hide(open[0], len(text), text[open[1]:])
	}
	return v.appendUnmarked(splices, text, done, byModel)
}

func (v *Vault) refer(text string) string {
	text = inert(text)
	reference := v.key.reference(text)
	if _, known := v.texts[reference]; !known {
		v.keep(reference, strings.Clone(text))
	}
	return reference
}

// appendUnmarked appends the splices for text from an offset on, where it has no marks.
func (v *Vault) appendUnmarked(splices []jsondoc.Splice, text string, from int, byModel bool) []jsondoc.Splice {
	base := from
	for _, seal := range sealPattern.FindAllStringIndex(text[base:], -1) {
		start, end := base+seal[0], base+seal[1]
		if e := v.key.open(text[start:end]); e != nil {
			splices = append(v.appendKnown(splices, text[:start], from, byModel), jsondoc.Splice{Start: start, End: end})
			v.Add(e)
			from = end
		}
	}
	return v.appendKnown(splices, text, from, byModel)
}

// appendKnown appends a splice for each run that text shares with an extraction.
func (v *Vault) appendKnown(splices []jsondoc.Splice, text string, from int, byModel bool) []jsondoc.Splice {
	if !byModel || !v.KnowsTexts() {
		return splices
	}
	v.index()
	for at := from; at+blockBytes <= len(text); at++ {
		p, found := v.blocks[text[at:at+blockBytes]]
		if !found {
			continue
		}
		start, end, shift := at, at+blockBytes, p.offset-at
		for start > from && start+shift > 0 && text[start-1] == p.text[start-1+shift] {
			start--
		}
		for end < len(text) && end+shift < len(p.text) && text[end] == p.text[end+shift] {
			end++
		}
		if end-start < min(2*blockBytes, len(p.text)) {
			continue
		}
		for start < at+utf8.UTFMax && !utf8.RuneStart(text[start]) {
			start++
		}
		for end > at+blockBytes-utf8.UTFMax && end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		splices, from, at = append(splices, jsondoc.Splice{Start: start, End: end, Text: v.refer(text[start:end])}), end, end-1
	}
	return splices
}

// index adds the texts that have come in since it last ran.
func (v *Vault) index() {
	if v.blocks == nil {
		v.blocks = map[string]position{}
	}
	for _, text := range v.unindexed {
		for offset := 0; offset+blockBytes <= len(text); offset += blockBytes {
			if block := text[offset : offset+blockBytes]; v.blocks[block].text == "" {
				v.blocks[block] = position{text, offset}
			}
		}
	}
	v.unindexed = nil
}

// Settle drops what only masking needs.
func (v *Vault) Settle() { v.blocks, v.unindexed = nil, nil }
