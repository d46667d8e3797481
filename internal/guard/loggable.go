package guard

import (
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// maxNameBytes bounds a name in a record.
const maxNameBytes = 128

// loggable returns a name that a peer chose, cut short, or a mask if it holds a
// secret, personal data or a sentence.
func (x *Exchange) loggable(name string) string {
	if isPlainlyHarmless(name) {
		return name
	}
	if strings.Count(name, " ") > 2 {
		return defaultRedaction
	}
	found, err := x.privateSpans(name[:min(len(name), 8*maxNameBytes)])
	// A host may be an address.
	if err != nil || slices.ContainsFunc(found, func(f detect.Finding) bool { return f.Kind != "ip_address" }) {
		return defaultRedaction
	}
	return strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
}

// isPlainlyHarmless reports whether text is too short for a secret, and has too
// few digits for a number that identifies anyone.
func isPlainlyHarmless(text string) bool {
	const shorterThanAnySecret, fewerThanAnyID = 16, 6
	if len(text) >= shorterThanAnySecret {
		return false
	}
	digits := 0
	for i := range len(text) {
		if '0' <= text[i] && text[i] <= '9' {
			digits++
		}
	}
	return digits < fewerThanAnyID && !strings.Contains(text, "@")
}

// scrub masks the secrets and the personal data in a sentence.
func (x *Exchange) scrub(sentence string) string {
	if isPlainlyHarmless(sentence) {
		return sentence
	}
	found, err := x.privateSpans(sentence)
	if err != nil {
		return defaultRedaction
	}
	return scan.Masked(sentence, found, defaultRedaction)
}

// privateSpans returns the secrets and the personal data in a short text that recurs.
func (x *Exchange) privateSpans(literal string) ([]detect.Finding, error) {
	text := wire.NewText(&wire.Part{Literal: literal})
	return x.engine.privacyScanner().Scan(&text, surface.System)
}
