package pii

import (
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// kind is a built-in kind.
type kind struct {
	label
	// shapes are the ways to write it: 9 is a digit, A a capital, X either, and
	// a space is a space or a dash, the same throughout. A shape that starts
	// with "?" is too common to count unless one of cues comes before it.
	shapes []string
	cues   []string
	// valid checks the letters and digits of a shape.
	valid func(id string) bool
	// scan matches what shapes cannot describe, starting with a byte that first
	// accepts. It returns the length, or 0.
	scan  func(*window) int
	first func(c byte) bool
}

func nationalID(name string, valid func(string) bool, cues string, shapes ...string) *kind {
	return &kind{label: label{name, detect.High, 0.9}, shapes: shapes, cues: strings.FieldsFunc(cues, isComma), valid: valid}
}

func isComma(r rune) bool { return r == ',' }

var builtins = []*kind{
	{label: label{"email", detect.Medium, 0.95}, scan: scanEmail, first: func(c byte) bool { return isAlnum(c) || c >= 0xC2 }},
	{label: label{"phone", detect.Medium, 0.85}, scan: scanPhone, first: func(c byte) bool { return isDigit(c) || c == '+' || c == '(' }},
	{label: label{"credit_card", detect.High, 0.95}, scan: scanCard, first: func(c byte) bool { return c >= '2' && c <= '6' }},
	{label: label{"iban", detect.High, 0.99}, scan: scanIBAN, first: isLetter},
	nationalID("us_ssn", validSSN, "ssn,social security,social_security", "999-99-9999", "?999 99 9999", "?999999999"),
	{label: label{"ip_address", detect.Medium, 0.85}, scan: scanIP, first: isIPByte},
	nationalID("au_tfn", validTFN, "tfn,tax file", "?999 999 999", "?999999999"),
	nationalID("br_cpf", validCPF, "cpf", "999.999.999-99", "?99999999999"),
	nationalID("ca_sin", validSIN, "sin ,sin:,sin\",social insurance,assurance sociale", "?999 999 999", "?999999999"),
	nationalID("cn_resident_id", validResidentID, "", "99999999999999999X"),
	nationalID("es_dni", validDNI, "", "99999999A", "99999999-A", "A9999999A", "A-9999999-A"),
	nationalID("fr_nir", validNIR, "nir,insee,sécu,secu,social security", "9 99 99 9X 999 999 99", "?999999X99999999", "?999999X999999 99"),
	nationalID("in_aadhaar", validAadhaar, "aadhaar,aadhar,uidai,आधार", "9999 9999 9999", "?999999999999"),
	nationalID("it_fiscal_code", validFiscalCode, "", "AAAAAAXXAXXAXXXA"),
	nationalID("nl_bsn", validBSN, "bsn,burgerservice,sofi", "?999999999", "?9999.99.999", "?999 999 999"),
	nationalID("pl_pesel", validPESEL, "pesel", "?99999999999"),
	nationalID("se_personnummer", validPersonnummer, "personn,pnr", "999999-9999", "99999999-9999", "?9999999999", "?999999999999"),
	nationalID("uk_nhs", validNHS, "nhs", "?999 999 9999", "?9999999999"),
	nationalID("uk_nino", validNINO, "", "AA999999A", "AA 99 99 99 A", "AA 999999 A"),
	nationalID("us_passport", func(string) bool { return true }, "passport", "?X99999999"),
}

func (k *kind) startsWith(c byte) bool {
	for _, shape := range k.shapes {
		if fits(strings.TrimPrefix(shape, "?")[0], rune(c)) {
			return true
		}
	}
	return k.first != nil && k.first(c)
}

// match returns the length of the finding that starts the window, or 0.
func (k *kind) match(w *window) int {
	if k.scan != nil {
		return k.scan(w)
	}
	for _, shape := range k.shapes {
		if id, n := w.shape(shape, k.cues); n > 0 && k.valid(id) && !w.inDigitGroups(shape, n) && (w.cued(k.cues) || !w.justAfter(orderCues)) {
			return n
		}
	}
	return 0
}

// shape matches one shape as a whole number. It returns its letters and digits
// and its length, or 0.
func (w *window) shape(shape string, cues []string) (id string, n int) {
	if !w.startsNumber() {
		return "", 0
	}
	shape, needsCue := strings.CutPrefix(shape, "?")
	chars, gap, short := make([]byte, 0, 24), rune(0), w.short
	for _, class := range []byte(shape) {
		r, size := w.runeAt(n)
		if class == ' ' && gap == 0 {
			gap = r
		}
		if !fits(class, r) || class == ' ' && r != gap {
			if w.short && !short && needsCue && !w.cued(cues) {
				w.short = false // more text would not help
			}
			return "", 0
		}
		if n += size; isAlnum(class) {
			chars = append(chars, byte(r))
		}
	}
	if needsCue && !w.cued(cues) || !w.endsNumber(n) {
		return "", 0
	}
	return string(chars), n
}

// inDigitGroups reports whether a match of a spaced shape is only a part of a
// longer row of numbers.
func (w *window) inDigitGroups(shape string, n int) bool {
	return shape[0] == '9' && strings.Contains(shape, " ") &&
		(w.at(-1) == ' ' && isDigit(w.at(-2)) || w.at(n) == ' ' && isDigit(w.at(n+1)))
}

func fits(class byte, r rune) bool {
	digit, capital := r >= '0' && r <= '9', r >= 'A' && r <= 'Z'
	switch class {
	case '9':
		return digit
	case 'A':
		return capital
	case 'X':
		return digit || capital
	case ' ':
		return r == ' ' || r == '-'
	}
	return r == rune(class)
}
