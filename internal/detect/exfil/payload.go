package exfil

import (
	"bytes"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/detect/unmask"
)

// The least decoded text that counts as data, in what loads and in a link.
const (
	minLoadBytes = 6
	minLinkBytes = 12
)

var (
	email = regexp.MustCompile(`[\w.+-]@[A-Za-z][\w-]*(\.[\w-]+)*\.[A-Za-z]{2,}`)
	// credential matches the best-known formats. The secrets detector knows the
	// rest, and reads URLs too.
	credential = regexp.MustCompile(`\b(sk-[\w-]*[A-Z0-9]\w{15}|[sr]k_live_\w{8}|gh[pousr]_\w{16}|github_pat_\w{16}|AKIA[A-Z0-9]{12}|xox[abp]-\d)|^\d{3}-\d\d-\d{4}$`)
	disclosure = regexp.MustCompile(`(?i)(password|passcode|secret|api.?key|token|ssn|\bpin)(\s+is\s+|\s*[:=]\s*)\S*(\d|\S$)`)
	// notDisclosure matches the error messages that people search for.
	notDisclosure = regexp.MustCompile(`(?i)\sis\s+(not|invalid|expired|incorrect|missing|required|wrong|null|undefined|empty)\b`)
)

// revealing reports whether value holds something private, or hides text.
func revealing(value string) bool {
	return holdsEmail(value) || holdsSecret(value) || encodesText(value, minLoadBytes)
}

func holdsEmail(value string) bool { return strings.Contains(value, "@") && email.MatchString(value) }

func holdsSecret(value string) bool {
	if len(value) < 8 {
		return false
	}
	return strings.ContainsAny(value, "0123456789AX") && credential.MatchString(value) ||
		strings.ContainsAny(value, " :=") && disclosure.MatchString(value) && !notDisclosure.MatchString(value)
}

// encodesText reports whether a part of value is text in base64 or hex. A plain
// URL is not counted, as image proxies and redirectors encode those.
func encodesText(value string, minBytes int) bool {
	for part := range strings.FieldsFuncSeq(value, outsideBase64) {
		if len(part) < minBytes*4/3 {
			continue
		}
		text, err := hex.DecodeString(part)
		if err != nil || len(text) < minBytes || !strings.ContainsFunc(part, unicode.IsLetter) && len(text) < minLinkBytes {
			text, _ = base64.RawStdEncoding.DecodeString(toStandardBase64.Replace(part))
		}
		if len(text) >= minBytes && isText(text) && (!bytes.HasPrefix(text, []byte("http")) || bytes.ContainsAny(text, "? ")) {
			return true
		}
	}
	return false
}

// outsideBase64 takes a space for a digit, as a query's "+" decodes to one.
func outsideBase64(r rune) bool {
	return r != ' ' && (r > 'z' || unmask.Base64(byte(r)) == unmask.NoDigit)
}

var toStandardBase64 = strings.NewReplacer("-", "+", " ", "+", "_", "/")

func isBase32Text(label string) bool {
	text, err := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(strings.ToUpper(label))
	return err == nil && len(text) >= 10 && isText(text)
}

// isText reports whether text is printable and mostly words. Short text must be
// plainer, as it is likelier to come about by chance.
func isText(text []byte) bool {
	short, plain, all := len(text) < minLinkBytes, 0, 0
	for _, r := range string(text) {
		switch all++; {
		case r == utf8.RuneError, !unicode.IsPrint(r) && !unicode.IsSpace(r), short && (r >= utf8.RuneSelf || r < ' '):
			return false
		case unicode.IsLetter(r) || unicode.IsDigit(r) || r == ' ':
			plain++
		}
	}
	if short {
		return all-plain <= (all-6)/2 && caseChanges(text) <= 2
	}
	return plain*2 >= all
}

func caseChanges(text []byte) (n int) {
	for i := 1; i < len(text); i++ {
		if isLetter(text[i]) && isLetter(text[i-1]) && (text[i]^text[i-1])&0x20 != 0 {
			n++
		}
	}
	return n
}

func countWords(value string) (n int) {
	unspaced := 0
	for word := range strings.FieldsSeq(value) {
		if strings.ContainsFunc(word, unicode.IsLetter) {
			n++
		}
		for _, r := range word {
			if unmask.LettersPerWord(r) > 0 {
				unspaced++
			}
		}
	}
	return n + unspaced/3
}

func isProse(value string, words int) bool { return countWords(value) >= words }

// isBlob reports whether value is at least n base64 digits and nothing else.
func isBlob(value string, n int) bool {
	value = strings.TrimRight(value, "=")
	return len(value) >= n && strings.ContainsAny(value, "0123456789") &&
		!strings.ContainsFunc(value, outsideBase64) &&
		strings.Count(value, " ")*12 <= len(value)
}
