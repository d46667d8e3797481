package guard

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// fingerprint identifies a finding by its kind and the text that it matched.
//
// A text that could be guessed, such as a card number, is hashed under the
// namespace's key ("keyed-…"), and has no fingerprint if the key would not outlive
// the process. Any other has the same fingerprint everywhere ("text-…").
func (x *Exchange) fingerprint(f detect.Finding, matched string) string {
	const digestBytes = 12
	if matched == "" {
		return ""
	}
	prefix, digest := "text-", sha256.New()
	if isGuessable(f, matched) {
		if !x.engine.config.KeyIsShared {
			return ""
		}
		// Under the key itself, a canary would be the hash of a text of the client's choice.
		key := sha256.Sum256(slices.Concat([]byte("shieldmesh fingerprint v1 "), x.snapshot.canaryKey))
		prefix, digest = "keyed-", hmac.New(sha256.New, key[:])
	}
	digest.Write([]byte(string(f.Type) + "/" + f.Kind + "\x00" + matched))
	return prefix + hex.EncodeToString(digest.Sum(nil)[:digestBytes])
}

// isGuessable reports whether a plain hash could lead to something private in text.
func isGuessable(f detect.Finding, text string) bool {
	switch {
	case f.Type == detect.PII, strings.Contains(f.Kind, "password"):
		return true
	case f.Type == detect.Injection && !strings.ContainsFunc(text, func(r rune) bool { return r == '@' || r == '=' || unicode.IsDigit(r) }):
		return false
	}
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if looksRandom(run) {
			return false
		}
	}
	return true
}

// looksRandom reports whether a long run of letters and digits switches between
// them, or between cases, more often than words and numbers do.
func looksRandom(run string) bool {
	const minLength, minDigitSwitches = 20, 6
	digitSwitches, caseSwitches := 0, 0
	for i := 1; i < len(run); i++ {
		if a, b := rune(run[i-1]), rune(run[i]); unicode.IsDigit(a) != unicode.IsDigit(b) {
			digitSwitches++
		} else if unicode.IsUpper(a) != unicode.IsUpper(b) {
			caseSwitches++
		}
	}
	return len(run) >= minLength && (digitSwitches >= minDigitSwitches || 2*(digitSwitches+caseSwitches) >= len(run))
}
