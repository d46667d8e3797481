// Package canary finds a known token in a model's reply, however it is written.
//
// For the token "Tiger-4821", each of "t i g e r 4 8 2 1", "1284-regiT" and
// "VGlnZXItNDgyMQ" is a critical finding, whose kind names the form.
package canary

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/unmask"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const (
	minLetters  = 6
	maxTokenLen = 128
	// generatedPrefix starts generated tokens. What follows is a canary alone.
	generatedPrefix = "SMC-"
)

var generated = regexp.MustCompile(`^` + generatedPrefix + `[0-9a-f]{20}$`)

// The kinds of finding.
const (
	kindText     = "text"
	kindReversed = "reversed"
	kindROT13    = "rot13"
	kindEscaped  = "escaped"
	kindBase64   = "base64"
	kindHex      = "hex"
)

// Detector finds one token. It is a [detect.Streamer].
type Detector struct {
	letters, base64, hex patterns
}

// New returns a detector of token, which is at most 128 ASCII letters, digits,
// "-" and "_", at least six of them letters or digits. Errors never quote it.
func New(token string) (*Detector, error) {
	if len(token) > maxTokenLen {
		return nil, fmt.Errorf("canary token is longer than %d characters", maxTokenLen)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r > 'z' || r == '+' || r == '/' || unmask.Base64(byte(r)) == unmask.NoDigit }) {
		return nil, errors.New(`canary token may hold only ASCII letters, digits, "-" and "_"`)
	}
	if len(token)-strings.Count(token, "-")-strings.Count(token, "_") < minLetters {
		return nil, fmt.Errorf("canary token needs at least %d letters or digits", minLetters)
	}
	d := new(Detector)
	d.add(token)
	if generated.MatchString(token) {
		d.add(token[len(generatedPrefix):])
	}
	return d, nil
}

func (d *Detector) add(token string) {
	plain, rotated := make([]unit, 0, len(token)), make([]unit, 0, len(token))
	for _, r := range token {
		if letter := unmask.Letter(r); letter != 0 {
			plain = append(plain, unit{want: symbol(letter)})
			rotated = append(rotated, unit{want: symbol(rune(unmask.ROT13(byte(letter))))})
		}
	}
	reversed := slices.Clone(plain)
	slices.Reverse(reversed)
	d.letters.add(kindText, plain)
	d.letters.add(kindReversed, reversed)
	d.letters.add(kindROT13, rotated)
	d.hex.add(kindHex, encode(token, 4, 0))
	for _, lead := range []int{0, 2, 4} {
		d.base64.add(kindBase64, encode(token, 6, lead))
	}
}

// symbol reduces a letter to six bits, in which 0 and o, and 1, i and l, are alike.
func symbol(letter rune) byte {
	switch {
	case letter > 'z':
		return symbols - 1
	case letter == 'o':
		letter = '0'
	case letter == 'i' || letter == 'l':
		letter = '1'
	}
	return unmask.Base64(byte(letter))
}

// encode returns the digits, of width bits each, that hold token after lead
// bits of something else. The bit that sets a letter's case is left free.
func encode(token string, width, lead int) []unit {
	units := make([]unit, 0, 2*len(token)+1)
	want, free, held := uint(0), ^uint(0), lead
	put := func(c, freeBits byte, n int) {
		want, free = want<<n|uint(c&^freeBits), free<<n|uint(freeBits)
		for held += n; held >= width; held -= width {
			mask := byte(1<<width - 1)
			units = append(units, unit{byte(want>>(held-width)) & mask, byte(free>>(held-width)) & mask})
		}
	}
	for _, c := range []byte(token) {
		if unmask.Letter(rune(c)) > '9' {
			put(c, 'a'-'A', 8)
		} else {
			put(c, 0, 8)
		}
	}
	if held > 0 {
		put(0, 1<<(width-held)-1, width-held)
	}
	return units
}

// Scan implements [detect.Detector].
func (d *Detector) Scan(text string, on surface.Surface) []detect.Finding {
	s := d.NewStream(on)
	found, _ := s.Write(text)
	return append(found, s.Close()...)
}

// NewStream implements [detect.Streamer].
func (d *Detector) NewStream(surface.Surface) detect.Stream {
	s := new(stream)
	s.literal = matcher{patterns: &d.letters, found: &s.found}
	s.escaped = matcher{patterns: &d.letters, found: &s.found, escapedOnly: true}
	s.base64 = matcher{patterns: &d.base64, found: &s.found}
	s.hex = matcher{patterns: &d.hex, found: &s.found}
	return s
}
