package normal

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const notDigit = 0xFF

// encoding writes bytes as digits of a fixed number of bits.
type encoding struct {
	values *[256]byte
	bits   int
	// group is the number of digits after which bytes line up again.
	group int
	// member is the digits, and whatever may stand between them.
	member byteSet
	// wraps says that a line break may follow a full line.
	wraps bool
}

var (
	hexValues    = digitValues("0123456789abcdef", "0123456789ABCDEF")
	base64Values = digitValues(base64Letters+"+/", base64Letters+"-_")
	binaryValues = digitValues("01")

	binaryEncoding = encoding{values: binaryValues, bits: 1, group: 8, member: members(binaryValues, " ,\r\n")}
	hexEncoding    = encoding{values: hexValues, bits: 4, group: 2, member: members(hexValues, " ,:x\r\n")}
	base64Encoding = encoding{values: base64Values, bits: 6, group: 4, member: members(base64Values, ""), wraps: true}
)

const base64Letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

func digitValues(alphabets ...string) *[256]byte {
	var values [256]byte
	for i := range values {
		values[i] = notDigit
	}
	for _, alphabet := range alphabets {
		for i := range len(alphabet) {
			values[alphabet[i]] = byte(i & 0x3F)
		}
	}
	return &values
}

func members(values *[256]byte, separators string) (member byteSet) {
	for c, v := range values {
		if v != notDigit || strings.IndexByte(separators, byte(c)) >= 0 {
			member[c] = 1
		}
	}
	return member
}

// byteSet holds 1 for each member, so that several can be tested without a branch.
type byteSet [256]uint8

func (s *byteSet) has(c byte) bool { return s[c] != 0 }

// nextRun returns where the next run of at least shortest members starts, or -1.
// It probes blocks of eight bytes, so far apart that every such run holds one.
func nextRun(text string, from, shortest int, member *byteSet) int {
	const block = 8
	for i := from + shortest - block; i+block <= len(text); i += shortest - block + 1 {
		b := text[i : i+block]
		if member[b[0]]&member[b[1]]&member[b[2]]&member[b[3]]&member[b[4]]&member[b[5]]&member[b[6]]&member[b[7]] == 0 {
			continue
		}
		start, end := i, i+block
		for start > from && member.has(text[start-1]) {
			start--
		}
		for end < min(len(text), start+shortest) && member.has(text[end]) {
			end++
		}
		if end-start >= shortest {
			return start
		}
	}
	return -1
}

// eachRun calls visit with the bounds of each run of at least shortest members.
func eachRun(text string, shortest int, member *byteSet, visit func(start, end int)) {
	for start := nextRun(text, 0, shortest, member); start >= 0; {
		end := start + shortest
		for end < len(text) && member.has(text[end]) {
			end++
		}
		visit(start, end)
		start = nextRun(text, end, shortest, member)
	}
}

func (e *encoding) findRuns(text string, visit func(Payload)) {
	shortest := minPayload * 8 / e.bits
	for start := nextRun(text, 0, shortest, &e.member); start >= 0; {
		end := e.runEnd(text, start)
		e.readRun(text, start, end, visit)
		start = nextRun(text, end, shortest, &e.member)
	}
}

func (e *encoding) runEnd(text string, i int) int {
	const shortestFullLine = 60
	for {
		line := i
		for i < len(text) && e.member.has(text[i]) {
			i++
		}
		next := i + lineBreak(text[i:])
		if !e.wraps || i-line < shortestFullLine || next == i || next == len(text) || !e.member.has(text[next]) {
			return i
		}
		i = next
	}
}

func lineBreak(s string) (width int) {
	for _, b := range [...]string{"\n", "\r\n", `\n`, `\r\n`} {
		if strings.HasPrefix(s, b) {
			return len(b)
		}
	}
	return 0
}

// readRun decodes text[start:end] at every alignment, because a run may begin
// with letters that are no part of the payload.
func (e *encoding) readRun(text string, start, end int, visit func(Payload)) {
	for start < end && e.values[text[start]] == notDigit {
		start++
	}
	for start < end && e.values[text[end-1]] == notDigit {
		end--
	}
	if e.wraps && !hasCapital(text[start:end]) { // a path or a name: text in base64 has them
		return
	}
	var digitSpace, byteSpace [256]byte
	digits, decoded := digitSpace[:0], byteSpace[:0]
	if n := end - start; n > len(digitSpace) {
		digits, decoded = make([]byte, 0, n), make([]byte, 0, n*e.bits/8)
	}
	for i := start; i < end; i++ {
		switch v := e.values[text[i]]; {
		case text[i] == '\\', !e.wraps && strings.HasPrefix(text[i:end], "0x"):
			i++
		case v != notDigit:
			digits = append(digits, v)
		}
	}
	for e.wraps && end < len(text) && text[end] == '=' {
		end++
	}
	read := func() (longest int) {
		for skip := range min(e.group, len(digits)+1-minPayload*8/e.bits) {
			if readable := readableParts(e.decode(decoded, digits[skip:])); readable != "" {
				visit(Payload{Start: start, End: end, Text: readable})
				longest = max(longest, len(readable))
			}
		}
		return longest
	}
	if size := len(digits) * e.bits / 8; read() > size*9/10 || size < minDisguised {
		return
	}
	// Reversal and ROT13 of digits leave no words for a Scout to notice.
	if slices.Reverse(digits); e.opensWithText(digits, false) {
		read()
	}
	if slices.Reverse(digits); e.wraps && e.opensWithText(digits, true) {
		rotateDigits(digits)
		read()
	}
}

func hasCapital(s string) bool {
	for i := range len(s) {
		if s[i]-'A' < 26 {
			return true
		}
	}
	return false
}

// minDisguised is how many bytes of text a run must open with to be read in
// reverse or through ROT13.
const minDisguised = 18

func (e *encoding) opensWithText(digits []byte, rotated bool) bool {
	var digitSpace [8*minDisguised + 8]byte
	var byteSpace [minDisguised + 8]byte
	opening := digitSpace[:copy(digitSpace[:], digits[:min(len(digits), 8*minDisguised/e.bits+e.group)])]
	if rotated {
		rotateDigits(opening)
	}
	for skip := range e.group {
		if e.wraps && !mayOpenText(opening[skip:]) {
			continue
		}
		decoded := e.decode(byteSpace[:0], opening[skip:])
		n := 0
		for n < len(decoded) && isReadable(decoded, n) {
			n++
		}
		if n > minDisguised-utf8.UTFMax {
			return true
		}
	}
	return false
}

// mayOpenText reports whether the first three bytes of base64 digits could be text.
func mayOpenText(d []byte) bool {
	a, b, c := d[0]<<2|d[1]>>4, d[1]<<4|d[2]>>2, d[2]<<6|d[3]
	return neverText[a]|neverText[b]|neverText[c] == 0 && utf8.RuneStart(a) && (a < utf8.RuneSelf) == utf8.RuneStart(b)
}

// rotateDigits applies ROT13 to the letters that base64 digits are written as.
func rotateDigits(digits []byte) {
	for i, d := range digits {
		if d < 52 {
			digits[i] = d - d%26 + (d+13)%26
		}
	}
}

func (e *encoding) decode(dst, digits []byte) []byte {
	for ; e.wraps && len(digits) >= 4; digits = digits[4:] {
		dst = append(dst, digits[0]<<2|digits[1]>>4, digits[1]<<4|digits[2]>>2, digits[2]<<6|digits[3])
	}
	pending, held := 0, 0
	for _, d := range digits {
		pending = pending<<(e.bits&7) | int(d)
		if held += e.bits; held >= 8 {
			held -= 8
			dst = append(dst, byte(pending>>(held&7)&0xFF))
		}
	}
	return dst
}
