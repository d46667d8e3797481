package pii

import (
	"bytes"
	"slices"
	"strings"

	"github.com/nyaruka/phonenumbers"
)

const (
	minPhoneDigits = 8
	maxPhoneDigits = 16 // E.164's fifteen, and a "(0)"
	maxPhoneGap    = 2
	// maxPhoneTries bounds the calls of the library, which is slow, for one number.
	maxPhoneTries = 4
)

var (
	usShapes = []string{
		"(999) 999-9999", "(999) 999 9999", "(999)999-9999", "(999)-999-9999", "999-999-9999", "999.999.9999",
		"1 999 999 9999", "1 (999) 999-9999", "1.999.999.9999", "1 999-999-9999",
		"?999 999 9999", "?9999999999", "?19999999999",
	}
	phoneCues = []string{"phone", "tel ", "tel:", "tel.", "telep", "call", "mobile", "cell", "fax", "whatsapp", "sms", "dial", "reach", "contact"}
)

func scanPhone(w *window) int {
	if w.at(0) == '+' || w.at(0) == '(' && w.at(1) == '+' {
		return scanInternational(w)
	}
	for _, shape := range usShapes {
		id, n := w.shape(shape, phoneCues)
		if n == 0 {
			continue
		}
		// Beside a cue, a number that is written as one need not be in service.
		if national := id[len(id)-10:]; validPhone("1"+national) || n > len(id) && (w.at(0) == '(' || w.cued(phoneCues)) {
			return n
		}
	}
	return 0
}

// scanInternational returns the longest valid number that ends with a group of
// digits, since other figures may follow it.
func scanInternational(w *window) int {
	if isAlnum(w.at(-1)) {
		return 0
	}
	type group struct{ digits, end int }
	digits, groups := make([]byte, 0, maxPhoneDigits+1), make([]group, 0, maxPhoneDigits)
	n := 1
	if w.at(0) == '(' {
		n++
	}
	for gap := maxPhoneGap; len(digits) <= maxPhoneDigits; {
		r, size := w.runeAt(n)
		if n += size; r >= '0' && r <= '9' {
			digits, gap = append(digits, byte(r)), 0
			if len(digits) >= minPhoneDigits && !isAlnum(w.at(n)) {
				groups = append(groups, group{len(digits), n})
			}
		} else if gap++; gap > maxPhoneGap || !strings.ContainsRune(" -.()", r) {
			break
		}
	}
	for _, g := range slices.Backward(groups[max(0, len(groups)-maxPhoneTries):]) {
		if w.short && !w.last {
			return 0 // it will be tried again
		}
		if !isDecimal(w.text[:g.end]) && validPhone(string(digits[:g.digits])) {
			return g.end
		}
	}
	return 0
}

// isDecimal reports whether text reads as +48.8583701 does.
func isDecimal(text []byte) bool {
	return bytes.Count(text, []byte(".")) == 1 && !bytes.ContainsAny(text, " -(")
}

// validPhone takes digits that start with a country code. It accepts the area
// code 555 as well, with which people try a detector out.
func validPhone(digits string) bool {
	if len(digits) == 11 && strings.HasPrefix(digits, "1555") {
		return true
	}
	parsed, err := phonenumbers.Parse("+"+digits, "")
	return err == nil && phonenumbers.IsValidNumber(parsed)
}
