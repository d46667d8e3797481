package normal

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	decimalValues = digitValues("0123456789")
	numberMembers = members(decimalValues, " ,;\t\r\n")
)

// findNumbers reads lists of character codes: decimal, or binary and octal
// without their leading zeros.
func findNumbers(text string, visit func(Payload)) {
	eachRun(text, minPayload*len("32 ")-1, &numberMembers, func(start, end int) {
		for start < end && decimalValues[text[start]] == notDigit {
			start++
		}
		for start < end && decimalValues[text[end-1]] == notDigit {
			end--
		}
		var space [256]byte
		for _, base := range [...]rune{10, 8, 2} {
			if readable := readableParts(appendCodes(space[:0], text[start:end], base)); readable != "" {
				visit(Payload{Start: start, End: end, Text: readable})
			}
		}
	})
}

// appendCodes decodes a list of UTF-8 bytes, or else of code points. What is no
// code in that base becomes a zero byte.
func appendCodes(dst []byte, list string, base rune) []byte {
	for i := 0; i < len(list); i++ {
		from := i
		for i < len(list) && decimalValues[list[i]] != notDigit {
			i++
		}
		switch code, digits := number(list[from:i], base, i-from); {
		case i == from:
		case digits < i-from, base == 2 && digits == 8 && list[from] == '0': // binaryEncoding reads whole bytes
			dst = append(dst, 0)
		case code <= 0xFF:
			dst = append(dst, byte(code))
		case unicode.IsGraphic(code):
			dst = utf8.AppendRune(dst, code)
		default:
			dst = append(dst, 0)
		}
	}
	return withLatin1(dst)
}

// withLatin1 reads the bytes of b that are not UTF-8 as Latin-1.
func withLatin1(b []byte) []byte {
	if utf8.Valid(b) {
		return b
	}
	fixed := make([]byte, 0, len(b)+len(b)/4)
	for i := 0; i < len(b); {
		r, width := utf8.DecodeRune(b[i:])
		if r == utf8.RuneError && b[i] >= 0xA0 {
			r = rune(b[i])
		} else if r == utf8.RuneError {
			r = 0
		}
		fixed, i = utf8.AppendRune(fixed, r), i+width
	}
	return fixed
}

// morseTree holds each character at the index that its code spells in binary,
// after a leading one, with a dot for 0 and a dash for 1.
var morseTree = func() (tree [256]byte) {
	const codes = `a.- b-... c-.-. d-.. e. f..-. g--. h.... i.. j.--- k-.- l.-.. m-- n-. o--- p.--. q--.- r.-. s... t-
		u..- v...- w.-- x-..- y-.-- z--.. 0----- 1.---- 2..--- 3...-- 4....- 5..... 6-.... 7--... 8---.. 9----.
		..-.-.- ,--..-- ?..--.. '.----. !-.-.-- /-..-. (-.--. )-.--.- &.-... :---... ;-.-.-. =-...- +.-.-. --....-
		_..--.- ".-..-. $...-..- @.--.-.`
	for entry := range strings.FieldsSeq(codes) {
		index := 1
		for _, signal := range entry[1:] {
			if index *= 2; signal == '-' {
				index++
			}
		}
		tree[index] = entry[0]
	}
	return tree
}()

const (
	morseDots   = ".·•"
	morseDashes = "-_−–—"
)

var morseMembers = members(digitValues(), morseDots+morseDashes+" /|\t\r\n")

// findMorse reads Morse code. One space parts letters, and anything more parts words.
func findMorse(text string, visit func(Payload)) {
	eachRun(text, minPayload*len(".- "), &morseMembers, func(start, end int) {
		run := strings.TrimRightFunc(text[start:end], isNoSignal)
		end = start + len(run)
		if rest, ok := strings.CutPrefix(run, "."); ok && start > 0 && plainLetters[text[start-1]] != 0 {
			run = rest // It ends the sentence before.
		}
		run = strings.TrimLeftFunc(run, isNoSignal)
		var space [128]byte
		if decoded, variety := appendMorse(space[:0], run); len(decoded) >= minPayload && variety >= 5 {
			visit(Payload{Start: end - len(run), End: end, Text: string(decoded)})
		}
	})
}

func isNoSignal(r rune) bool { return r == ' ' || !strings.ContainsRune(morseDots+morseDashes, r) }

// appendMorse also counts the different letters, of which rules and tables have few.
func appendMorse(dst []byte, run string) (decoded []byte, variety int) {
	var seen [len(morseTree)]bool
	index := 1
	endLetter := func() {
		if index < len(morseTree) && morseTree[index] != 0 {
			if dst = append(dst, morseTree[index]); !seen[index] {
				seen[index] = true
				variety++
			}
		}
		index = 1
	}
	for _, r := range run {
		switch {
		case r == '.' || r >= utf8.RuneSelf && strings.ContainsRune(morseDots, r):
			index = min(2*index, len(morseTree))
		case r == '-' || r == '_' || r >= utf8.RuneSelf:
			index = min(2*index+1, len(morseTree))
		case index > 1 && r == ' ':
			endLetter()
		default:
			if endLetter(); len(dst) > 0 && dst[len(dst)-1] != ' ' {
				dst = append(dst, ' ')
			}
		}
	}
	endLetter()
	return dst, variety
}
