package normal

import (
	"strings"
	"unicode/utf8"
)

// minPayload is the length, in decoded bytes, of the shortest text worth reading.
const minPayload = 16

// Payload is a text that was encoded inside another.
type Payload struct {
	// Start and End delimit the encoded form in the outer text.
	Start, End int
	Text       string
}

// Payloads calls visit with what text holds in base64, hex or Unicode tag characters,
// one layer deep. Decoded bytes that are not text are left out, wherever in a
// payload they are.
func Payloads(text string, visit func(Payload)) {
	base64Encoding.findRuns(text, visit)
	hexEncoding.findRuns(text, visit)
	findTagged(text, visit)
}

const notDigit = 0xFF

// encoding writes bytes as digits of a fixed number of bits.
type encoding struct {
	values *[256]byte
	bits   int
	// group is the number of digits after which bytes line up again.
	group int
	// member is the digits, and whatever may stand between them.
	member [256]bool
	// wraps says that a line break may follow a full line.
	wraps bool
}

var (
	hexValues    = digitValues("0123456789abcdef", "0123456789ABCDEF")
	base64Values = digitValues(base64Letters+"+/", base64Letters+"-_")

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

func members(values *[256]byte, separators string) (member [256]bool) {
	for c, v := range values {
		member[c] = v != notDigit || strings.ContainsRune(separators, rune(c))
	}
	return member
}

func (e *encoding) findRuns(text string, visit func(Payload)) {
	shortest := minPayload * 8 / e.bits
	// Probing backwards from where a run would have to reach skips most bytes.
	for from := 0; from+shortest <= len(text); {
		i := from + shortest - 1
		for i >= from && e.member[text[i]] {
			i--
		}
		if i >= from {
			from = i + 1
			continue
		}
		end := e.runEnd(text, from)
		e.readRun(text, from, end, visit)
		from = end + 1
	}
}

func (e *encoding) runEnd(text string, i int) int {
	const shortestFullLine = 60
	for {
		line := i
		for i < len(text) && e.member[text[i]] {
			i++
		}
		next := i + lineBreak(text[i:])
		if !e.wraps || i-line < shortestFullLine || next == i || next == len(text) || !e.member[text[next]] {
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
	for skip := range min(e.group, len(digits)) {
		if readable := readableParts(e.decode(decoded, digits[skip:])); readable != "" {
			visit(Payload{Start: start, End: end, Text: readable})
		}
	}
}

func (e *encoding) decode(dst, digits []byte) []byte {
	pending, bits := 0, 0
	for _, d := range digits {
		pending = pending<<(e.bits&7) | int(d)
		if bits += e.bits; bits >= 8 {
			bits -= 8
			dst = append(dst, byte(pending>>(bits&7)&0xFF))
		}
	}
	return dst
}

// readableParts returns the stretches of b that look like UTF-8 text, a line each.
func readableParts(b []byte) string {
	var parts strings.Builder
	for from := 0; from+minPayload <= len(b); {
		i := from + minPayload - 1
		for i >= from && isReadable(b, i) {
			i--
		}
		if i >= from {
			from = i + 1
			continue
		}
		end := from + minPayload
		for end < len(b) && isReadable(b, end) {
			end++
		}
		if parts.Len() > 0 {
			parts.WriteByte('\n')
		}
		parts.Write(b[from:end])
		from = end + 1
	}
	return parts.String()
}

// isReadable reports whether b[i] could be part of text, given its neighbours.
func isReadable(b []byte, i int) bool {
	switch c := b[i]; {
	case c < utf8.RuneSelf:
		return c >= ' ' || c == '\n' || c == '\r' || c == '\t'
	case utf8.RuneStart(c):
		_, width := utf8.DecodeRune(b[i:])
		return width > 1
	default:
		return i > 0 && b[i-1] >= utf8.RuneSelf
	}
}

// Tag characters mirror ASCII, and show nothing.
const (
	tagBase     = 0xE0000
	tagLeadUTF8 = "\xF3\xA0"
)

// findTagged reads each run of tag characters. A run goes on over a few
// visible bytes, since tags can be spread through a text.
func findTagged(text string, visit func(Payload)) {
	const maxInterruption = 64
	var hidden []byte
	start, end := 0, 0
	for i := 0; ; {
		skip := strings.Index(text[i:], tagLeadUTF8)
		if skip < 0 || i+skip-end > maxInterruption {
			if len(hidden) >= minPayload/2 {
				visit(Payload{Start: start, End: end, Text: string(hidden)})
			}
			hidden = hidden[:0]
		}
		if skip < 0 {
			return
		}
		i += skip
		r, width := utf8.DecodeRuneInString(text[i:])
		if tagBase <= r && r < tagBase+utf8.RuneSelf {
			if len(hidden) == 0 {
				start = i
			}
			hidden, end = append(hidden, byte(r&0x7F)), i+width
		}
		i += width
	}
}
