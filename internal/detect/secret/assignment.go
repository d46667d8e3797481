package secret

import "unicode/utf8"

const (
	// longestReach is how far after the last hit the value may start.
	longestReach = 64
	// cueReach is how many bytes of the name may follow a cue word.
	cueReach = 20
)

// layout describes what stood before a value.
type layout uint8

const (
	cued     layout = 1 << iota // the name holds one of cueWords
	sameLine                    // no line break follows the operator
	quoted                      // an ASCII quote opens the value
	unquoted
)

type phase uint8

const (
	idle     phase = iota
	inName         // api key
	closing        // api key"
	assigned       // api key": "
)

var nameBytes = setOf(letters + digits + "_.-")

// assignment follows the text from a telling name to its value, in code
// (key = "v"), data ("key": "v", <key>v) and prose (**Key:** `v`, the key is v).
// It remembers that context, so none of it has to be held.
type assignment struct {
	phase   phase
	wrapped bool   // a line break followed the operator
	partial uint8  // bytes read of a rune that is not ASCII
	recent  uint32 // the last four bytes
	// Offsets at which these last ended. Zero means not in this name.
	word, cue, veto, anyHit int
	// names holds the latest hits, the newest first.
	names [8]struct {
		hit *hit
		end int
	}
}

// note records a name, cue or veto that ends at the given offset.
func (a *assignment) note(h *hit, end int) {
	if h.typ == hitVeto {
		a.veto = end
		return
	}
	if a.phase != inName {
		*a = assignment{phase: inName}
	}
	a.word, a.anyHit, a.partial = end, end, 0
	if h.typ == hitCue {
		a.cue = end
		return
	}
	i := 0
	for i < len(a.names)-1 && a.names[i].hit != h && a.names[i].hit != nil {
		i++
	}
	for ; i > 0; i-- {
		a.names[i] = a.names[i-1]
	}
	a.names[0].hit, a.names[0].end = h, end
}

// step reads the byte b at the given offset. If a value starts with it, step
// returns the layout of the assignment; else zero.
func (a *assignment) step(b byte, at int) layout {
	before := byte(a.recent)
	a.recent = a.recent<<8 | uint32(b)
	switch {
	case at-a.anyHit > longestReach, a.partial > 0 && b < utf8.RuneSelf:
		a.phase = idle
	case a.phase == inName && nameBytes[b]:
		a.word = at + 1
	case b >= utf8.RuneSelf:
		a.stepWide()
	case a.phase != assigned:
		a.stepToOperator(b, before)
	case b == '\n' || b == '\r':
		a.wrapped = true
	case b == ' ' || b == '\t' || b == '*' || b == '\\' || b == '=' || b == ':' || b == '>' || isQuote(b):
	default:
		a.phase = idle
		return a.layout(before)
	}
	return 0
}

func (a *assignment) stepToOperator(b, before byte) {
	const is = ' '<<16 | 'i'<<8 | 's'
	switch {
	case a.phase == inName && a.recent>>8 == is && (b == ' ' || b == ':'):
		a.word -= len(" is")
		a.phase = assigned
	case b == '=' || b == ':' || b == '>' || b == '|' && before == ' ',
		isQuote(b) && (before == ' ' || before == ','): // the key `v`
		a.phase = assigned
	case b == ',' && isQuote(before): // Set("X-Api-Key", "v")
	case b == ' ' || b == '\t':
	case isQuote(b) || b == '*' || b == '\\' || b == ']' || b == '?':
		a.phase = closing
	default:
		a.phase = idle
	}
}

// stepWide reads a byte of a rune that is not ASCII. All that matter take three.
func (a *assignment) stepWide() {
	if a.partial++; a.partial < 3 {
		return
	}
	a.partial = 0
	switch r, _ := utf8.DecodeRune([]byte{byte(a.recent >> 16), byte(a.recent >> 8), byte(a.recent)}); r {
	case '：', '＝', '是', '为', '為', 'は', '는', '“', '‘', '「':
		a.phase = assigned
	case '”', '’', '」':
		a.phase = max(a.phase, closing)
	default:
		a.phase = idle
	}
}

func (a *assignment) layout(before byte) layout {
	if a.veto == a.word {
		return 0
	}
	l := unquoted
	if isQuote(before) {
		l = quoted
	}
	if !a.wrapped {
		l |= sameLine
	}
	if a.cue > 0 && a.word-a.cue <= cueReach {
		l |= cued
	}
	return l
}

func isQuote(b byte) bool { return b == '"' || b == '\'' || b == '`' }
