package secret

import (
	"encoding/base64"
	"math/rand/v2"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

const (
	hex   = digits + "abcdef"
	alnum = letters + digits
	upper = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
)

var sharedDetector = sync.OnceValues(New)

func detector(tb testing.TB) *Detector {
	tb.Helper()
	d, err := sharedDetector()
	if err != nil {
		tb.Fatal(err)
	}
	return d
}

// generator makes credential-shaped values, so that none is stored in the tests.
type generator struct{ *rand.Rand }

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 7))} }

func (g generator) text(alphabet string, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[g.IntN(len(alphabet))]
	}
	return string(b)
}

func (g generator) uuid() string {
	return g.text(hex, 8) + "-" + g.text(hex, 4) + "-" + g.text(hex, 4) + "-" + g.text(hex, 4) + "-" + g.text(hex, 12)
}

func (g generator) base64(n int) string {
	raw := make([]byte, n)
	for i := range raw {
		raw[i] = byte(g.Uint32())
	}
	return base64.StdEncoding.EncodeToString(raw)
}

func pemLine(word, label string) string { return "-----" + word + " " + label + "-----" }

// keyLines returns the lines of a PEM body.
func (g generator) keyLines(full int) []string {
	var lines []string
	for line := range slices.Chunk([]byte(g.base64(48*full+7)), 64) {
		lines = append(lines, string(line))
	}
	return lines
}

func (g generator) pem(label, lineBreak string, lines int) string {
	return pemLine("BEGIN", label) + lineBreak + strings.Join(g.keyLines(lines), lineBreak) + lineBreak + pemLine("END", label)
}

// matching returns a text that the expressions match. It reads their syntax
// trees, and shares no code with the compiler of shapes.
func (g generator) matching(parts ...*syntax.Regexp) string {
	var out strings.Builder
	for _, re := range parts {
		switch re.Op {
		case syntax.OpLiteral:
			out.WriteString(string(re.Rune))
		case syntax.OpCharClass:
			out.WriteByte(g.member(re.Rune))
		case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
			out.WriteByte('.')
		case syntax.OpAlternate:
			out.WriteString(g.matching(re.Sub[g.IntN(len(re.Sub))]))
		case syntax.OpQuest, syntax.OpStar:
			out.WriteString(g.matching(re.Sub[:g.IntN(2)]...))
		case syntax.OpPlus:
			out.WriteString(g.matching(slices.Repeat(re.Sub, 12)...))
		case syntax.OpRepeat:
			n := re.Min + g.IntN(12)
			if re.Max >= 0 {
				n = min(max(n, 20), re.Max)
			}
			out.WriteString(g.matching(slices.Repeat(re.Sub, n)...))
		default:
			out.WriteString(g.matching(re.Sub...))
		}
	}
	return out.String()
}

// member picks a printable byte of a class, nearly always a letter or a digit.
func (g generator) member(ranges []rune) byte {
	for range 100_000 {
		b := ' ' + g.Int32N(95)
		for pair := range slices.Chunk(ranges, 2) {
			if pair[0] <= b && b <= pair[1] && (alphanumeric[b] || g.IntN(4) == 0) {
				return byte(b)
			}
		}
	}
	panic("no printable ASCII in the class " + string(ranges))
}

// sample is a secret with the context that its rule needs.
type sample struct{ before, secret, after string }

func (s sample) text() string { return s.before + s.secret + s.after }

func (g generator) sample(r *rule) sample {
	s := sample{g.matching(r.lead...), g.matching(r.secret), g.matching(r.trail...)}
	// Punctuation at either end of a secret is taken for the text's own.
	for !r.pem && (strings.ContainsAny(s.secret[:1], "=*:>") || r.trims(s.secret[len(s.secret)-1])) {
		s.secret = g.matching(r.secret)
	}
	switch {
	case r.pem:
		s.secret = g.pem("PRIVATE KEY", "\n", 3)
	case r.kind == "basic_auth":
		s.secret = base64.StdEncoding.EncodeToString([]byte("deploy:" + g.text(alnum, 14)))
	case r.needs&quoted != 0:
		s.before = g.matching(r.name) + ` = "`
	case r.needs&cued != 0:
		s.before = g.matching(r.name) + "_KEY="
	case r.name != nil:
		s.before = g.matching(r.name) + ": "
	}
	return s
}

func allRules(tb testing.TB) []*rule {
	tb.Helper()
	rules, err := loadRules()
	if err != nil {
		tb.Fatal(err)
	}
	return rules
}

// covering returns the findings whose span is exactly secret, at the given offset.
func covering(found []detect.Finding, at int, secret string) []detect.Finding {
	return slices.DeleteFunc(slices.Clone(found), func(f detect.Finding) bool {
		return f.Start != at || f.End != at+len(secret)
	})
}
