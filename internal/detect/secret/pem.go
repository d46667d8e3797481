package secret

const (
	longestLabel = 64
	// pemSlack is how much else may stand between two lines of key material:
	// headers, quotes, comment marks, line numbers.
	pemSlack = 256
	// A run of base64 is key material from shortLine bytes. The first must have
	// fullLine bytes, unless it comes right after the BEGIN line.
	shortLine = 20
	fullLine  = 48
	// cutLine is enough right after the BEGIN line if the text ends there.
	cutLine = 10
	// briefLine is enough there if it reads like a key and an END line follows.
	briefLine = 8
)

type pemPart uint8

const (
	beginLine pemPart = iota
	keyBody
	endLine
)

var (
	labelBytes = setOf(letters + digits + " _")
	// nonWordBytes are those of base64 that no word has.
	nonWordBytes = setOf(digits + "+/")
)

// pemBlock reads a private key from just after "-----BEGIN". The key ends with
// its END line or, with none, with its last line of key material. A BEGIN line
// with no material, as in code or a manual, is no key.
type pemBlock struct {
	end     int // where the key ends, as far as is known
	line    int // length of the current label, or run of base64
	part    pemPart
	dashes  uint8
	private uint8 // bytes matched of privateLabel
	found   bool  // there is key material
	varied  bool  // the current run is more than x's
	opensM  bool  // the current run starts with M
	encoded bool  // the current run has nonWordBytes, or opens as a DER sequence does
	brief   bool  // the body so far is a briefLine, and then only base64 and white space
	apart   bool  // more than white space stands between end and the current run
	escaped bool  // the last byte was a backslash
}

const (
	privateLabel = "PRIVATE KEY"
	pemDashes    = 5
)

func (p *pemBlock) advance(text string, base int, last bool) (int, outcome) {
	for i := range len(text) {
		var more bool
		if p.part == keyBody {
			more = p.stepBody(text[i], base+i)
		} else {
			more = p.stepLabel(text[i], base+i)
		}
		if !more {
			return i, p.outcome()
		}
	}
	if !last {
		return len(text), undecided
	}
	if p.part == keyBody {
		p.found = p.found || !p.apart && p.varied && p.line >= cutLine
		p.endRun('\n', base+len(text))
	}
	return len(text), p.outcome()
}

func (p *pemBlock) outcome() outcome {
	if p.found {
		return matched
	}
	return failed
}

// stepLabel reads the BEGIN or END line, and reports whether the key may go on.
func (p *pemBlock) stepLabel(b byte, at int) bool {
	if b != '-' {
		switch {
		case int(p.private) == len(privateLabel):
		case b == privateLabel[p.private]:
			p.private++
		default:
			p.private = 0
		}
		p.line++
		return p.dashes == 0 && labelBytes[b] && p.line <= longestLabel
	}
	p.end = at + 1
	if p.dashes++; p.dashes < pemDashes {
		return true
	}
	p.found = p.found || p.brief
	if p.part == endLine || int(p.private) < len(privateLabel) {
		return false
	}
	*p = pemBlock{part: keyBody, end: p.end}
	return true
}

// stepBody reads what follows the BEGIN line, and reports whether the key may go on.
func (p *pemBlock) stepBody(b byte, at int) bool {
	escaped, dashes := p.escaped, p.dashes
	p.escaped, p.dashes = b == '\\', 0
	switch {
	case dashes == pemDashes && b == 'B':
		return false
	case dashes == pemDashes && b == 'E':
		p.part, p.line = endLine, 0
		return p.found || p.brief
	case escaped && (b == 'n' || b == 'r' || b == 't'):
	case base64Bytes[b] || b == '=':
		p.line++
		p.varied = p.varied || b|0x20 != 'x'
		p.opensM = p.opensM || p.line == 1 && b == 'M'
		p.encoded = p.encoded || nonWordBytes[b] || p.line == 2 && p.opensM && b >= 'A' && b <= 'I'
		p.brief = p.brief || !p.apart && p.encoded && p.line >= briefLine
		if p.varied && (p.line >= fullLine || p.line >= shortLine && (p.found || !p.apart)) {
			p.found, p.apart, p.end = true, false, at+1
		}
	default:
		p.endRun(b, at)
		if b == '-' {
			p.dashes = min(dashes+1, pemDashes)
		}
		if b > ' ' && b != '\\' {
			p.apart, p.brief = true, p.brief && b == '-'
		}
	}
	return at-p.end < pemSlack
}

// endRun closes a run of base64 at the byte b. A short run right after key
// material is the key's last line, unless it opens a sentence.
func (p *pemBlock) endRun(b byte, at int) {
	if p.line > 0 && p.end != at {
		if p.found && !p.apart && b != ' ' {
			p.end = at
		}
		p.apart = true
	}
	p.line, p.varied, p.opensM, p.encoded = 0, false, false, false
}
