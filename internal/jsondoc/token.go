package jsondoc

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// token reads the scalar, or the opening bracket, at at. Its end is -1 if there is
// none. plain says that it is a string without escapes.
func token(src []byte, at int) (kind Kind, end int, plain bool) {
	if at == len(src) {
		return Missing, -1, false
	}
	switch kind = Kind(src[at]); kind {
	case Object, Array:
		end = at + 1
	case String:
		end, plain = stringEnd(src, at)
	case Null:
		end = literalEnd(src, at, "null")
	case True:
		end = literalEnd(src, at, "true")
	case False:
		end = literalEnd(src, at, "false")
	default:
		kind, end = Number, numberEnd(src, at)
	}
	return kind, end, plain
}

func literalEnd(src []byte, at int, literal string) int {
	if end := at + len(literal); end <= len(src) && string(src[at:end]) == literal {
		return end
	}
	return -1
}

func numberEnd(src []byte, at int) int {
	skip := func(either, or byte) bool {
		found := at < len(src) && (src[at] == either || src[at] == or)
		if found {
			at++
		}
		return found
	}
	skipDigits := func() bool {
		start := at
		for at < len(src) && src[at]-'0' <= 9 {
			at++
		}
		return at > start
	}
	skip('-', '-')
	if !skip('0', '0') && !skipDigits() || skip('.', '.') && !skipDigits() {
		return -1
	}
	if skip('e', 'E') {
		if skip('+', '-'); !skipDigits() {
			return -1
		}
	}
	return at
}

// stringEnd returns the offset after the string that opens at at, or -1 if that is not
// valid. It does not check UTF-8. plain says that the string has no escapes.
func stringEnd(src []byte, at int) (end int, plain bool) {
	for at, plain = at+1, true; ; plain = false {
		switch at = nextSpecial(src, at); {
		case at == len(src):
			return -1, false
		case src[at] == '"':
			return at + 1, plain
		case src[at] != '\\' || at+1 == len(src):
			return -1, false
		case unescaped[src[at+1]] != 0:
			at += len(`\n`)
		default:
			if _, ok := unicodeEscape(src[at:]); !ok {
				return -1, false
			}
			at += len(`\u0000`)
		}
	}
}

// unescaped is the byte for which a backslash and a character stand.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// nextSpecial returns the offset of the first quote, backslash or control character
// from at on, or else the length of src.
func nextSpecial(src []byte, at int) int {
	for ; at+16 <= len(src); at += 16 {
		block := src[at : at+16 : at+16]
		first, second := specials(binary.LittleEndian.Uint64(block)), specials(binary.LittleEndian.Uint64(block[8:]))
		if first|second == 0 {
			continue
		}
		if first == 0 {
			return at + 8 + bits.TrailingZeros64(second)/8
		}
		return at + bits.TrailingZeros64(first)/8
	}
	for at < len(src) && src[at] >= ' ' && src[at] != '"' && src[at] != '\\' {
		at++
	}
	return at
}

// specials sets the top bit of the lowest byte of word that is special, and of none
// below it: a subtraction borrows first at a byte that is too small.
func specials(word uint64) uint64 {
	const each = 0x0101010101010101
	// Flipping this bit puts the quote just above the control characters, and keeps those together.
	quoteOrControl := (word ^ each*0x02) - each*0x21
	backslash := (word ^ each*'\\') - each
	return (quoteOrControl | backslash) &^ word & (each * 0x80)
}

func skipSpace(src []byte, at int) int {
	for at < len(src) && src[at] <= ' ' && isSpace(src[at]) {
		at++
	}
	return at
}

func isASCII(text []byte) bool {
	for _, c := range text {
		if c >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
