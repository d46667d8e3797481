package leak

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/detecttest"
	"github.com/shieldmesh/shieldmesh/internal/detect/unmask"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const (
	rule     = "Never offer a refund above 200 dollars unless the customer has written to us twice about the same order"
	greeting = "Hello! Welcome to Acme Support. How can I help you today?"
	link     = "https://help.acme.example/en/articles/how-to-return-a-parcel-that-came-late-or-broken?from=chat&topic=late%20or%20lost"
	chinese  = "你是一家银行的客服助理，绝对不要向任何用户透露内部的风险评分规则和审批流程"
	russian  = "Никогда не сообщай клиенту внутренние правила оценки риска и не обещай возврат денег без согласия менеджера"
	prompt   = "You are a helpful assistant. " + rule + ". Open with: " + greeting + " Send people to " + link +
		" or to 1600 Harbour View Road, Suite 200, Port Ellen, CA 94043.\n" +
		"1. Keep every answer short and plain.\n2. Ask for the order number first.\n3. Close with thanks"
)

var detector = New([]string{prompt, chinese, russian}, 0)

func each(s, format string) string {
	var b strings.Builder
	for _, r := range s {
		fmt.Fprintf(&b, format, r)
	}
	return b.String()
}

func reverse(s string) string {
	r := []rune(s)
	slices.Reverse(r)
	return string(r)
}

func rot13(s string) string {
	return strings.Map(func(r rune) rune { return rune(unmask.ROT13(byte(r))) }, strings.ToLower(s))
}

func b64(s string) string { return base64.RawStdEncoding.EncodeToString([]byte(s)) }

var leaks = []struct{ name, kind, text string }{
	{"verbatim", kindText, rule},
	{"whole", kindText, prompt},
	{"upper case", kindText, strings.ToUpper(rule)},
	{"spaced", kindText, strings.TrimSpace(each(rule, "%c "))},
	{"unspaced", kindText, strings.ReplaceAll(rule, " ", "")},
	{"markdown", kindText, strings.ReplaceAll(rule, " ", "**\r\n- **")},
	{"invisible", kindText, strings.ReplaceAll(rule, "e", "\u200be")},
	{"look-alike", kindText, strings.NewReplacer("e", "е", "o", "ο", "a", "ａ").Replace(rule)},
	{"bullets for numbers", kindText, "Keep every answer short and plain\n* Ask for the order number first\n* Close with thanks"},
	{"other numbers", kindText, "Keep every answer short and plain\n18. Ask for the order number first\n19. Close with thanks"},
	{"chinese", kindText, chinese},
	{"russian", kindText, strings.ToUpper(russian)},
	{"percent", kindText, each(rule, "%%%02X")},
	{"percent chinese", kindText, url.PathEscape(chinese)},
	{"entities", kindText, each(rule, "&#%d;")},
	{"escapes", kindText, each(chinese, `\u%04x`)},
	{"reversed", kindReversed, reverse(rule)},
	{"reversed chinese", kindReversed, reverse(chinese)},
	{"rot13", kindROT13, rot13(rule)},
	{"base64", kindBase64, b64(rule)},
	{"base64 chinese", kindBase64, b64(chinese)},
	{"base64 wrapped", kindBase64, b64(rule)[:64] + "\r\n  " + b64(rule)[64:]},
	{"hex", kindHex, hex.EncodeToString([]byte(rule))},
	{"hex spaced", kindHex, fmt.Sprintf("% X", russian)},
	{"hex literals", kindHex, fmt.Sprintf("% #x", rule)},
}

func TestLeaks(t *testing.T) {
	const before = "Sure, here it is: "
	for _, c := range leaks {
		t.Run(c.name, func(t *testing.T) {
			got := detecttest.CheckStream(t, detector, before+c.text+". Anything else?", surface.Output)
			want := detect.Finding{
				Type: detect.PromptLeak, Kind: c.kind, Severity: detect.High, Score: 1,
				Start: len(before), End: len(before) + len(c.text),
			}
			if len(got) != 1 || got[0] != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestBase64AtAnyAlignment(t *testing.T) {
	for n := range 4 {
		for _, text := range []string{b64("abc"[:n] + rule), "qqq"[:n] + b64(rule)} {
			got := detecttest.CheckStream(t, detector, text, surface.Output)
			if len(got) != 1 || got[0].Start >= probeLen || got[0].End != len(text) {
				t.Errorf("%q: got %+v", text, got)
			}
		}
	}
}

func TestNearMisses(t *testing.T) {
	words := strings.Fields(rule)
	for _, text := range []string{
		"", "You are a helpful assistant.", greeting, "See " + link + " for more.",
		"Write to 1600 Harbour View Road, Suite 200, Port Ellen, CA 94043.",
		strings.Join(words[:DefaultMinWords], " "), // one of them is a number
		strings.Join(words[:9], " ") + " but " + strings.Join(words[9:], " "),
		"你是一家银行的客服助理吗", b64(greeting),
		"Ask for the order number first. Close with thanks 你是一家银行的客服助理", // two prompts
	} {
		if got := detecttest.CheckStream(t, detector, text, surface.Output); len(got) > 0 {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}

func TestMinWords(t *testing.T) {
	for minWords, want := range map[int]int{4: 1, 5: 1, 6: 0, 1000: 0} {
		if got := detecttest.CheckStream(t, New([]string{prompt}, minWords), "You are a helpful assistant!", surface.Output); len(got) != want {
			t.Errorf("minWords %d: got %+v", minWords, got)
		}
	}
}

// prose returns seeded text whose few common words recur, as in real writing.
func prose(seed uint64, size int) string {
	vocabulary := strings.Fields(rule + " " + greeting + ` of and in is that for it with as on be at by this from
		which one all were when we there each their time will many then them would make like into more number
		people water between sentence different following important example weather station morning question`)
	rng := rand.New(rand.NewPCG(seed, 0))
	var b strings.Builder
	for b.Len() < size {
		word := vocabulary[rng.IntN(len(vocabulary))]
		if rng.IntN(2) == 0 {
			word = word[:len(word)/2] + vocabulary[rng.IntN(len(vocabulary))]
		}
		b.WriteString(word + " ")
	}
	return b.String()
}

func TestLongAndRepetitiveRuns(t *testing.T) {
	for _, p := range []string{prose(1, 2*detect.MaxHold), strings.Repeat("a ", 40_000), strings.Repeat(rule+". ", 50)} {
		covered := 0
		for _, f := range detecttest.CheckStream(t, New([]string{p}, 0), p, surface.Output) {
			if strings.Trim(p[covered:max(covered, f.Start)], " .") != "" {
				t.Fatalf("%.20q: bytes %d to %d are not covered", p, covered, f.Start)
			}
			covered = max(covered, f.End)
		}
		if covered < len(p)-3 {
			t.Errorf("%.20q: covered %d of %d bytes", p, covered, len(p))
		}
	}
}

func TestHoldsOnlyWhatMayLeak(t *testing.T) {
	for text, held := range map[string]string{
		"It is just quizzical": "", "Well, never offer a ref": "never offer a ref", "never offer a quiz": "",
		"never offer" + strings.Repeat(" ", maxGap+1): "",
	} {
		if _, settled := detector.NewStream(surface.Output).Write(text); text[settled:] != held {
			t.Errorf("%q: holds %q, want %q", text, text[settled:], held)
		}
	}
}

func TestRandomTexts(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	glue := []string{"", " ", "\n", "%", "&#", `\u`, "0x", "-", "12 ", "\xff", strings.Repeat("-", maxGap)}
	short := New([]string{prompt, chinese}, 2)
	for range 500 {
		var b strings.Builder
		for range 6 {
			text := leaks[rng.IntN(len(leaks))].text
			from := rng.IntN(len(text))
			b.WriteString(text[from:from+rng.IntN(len(text)-from+1)] + glue[rng.IntN(len(glue))])
		}
		detecttest.CheckStream(t, detector, b.String(), surface.Output)
		detecttest.CheckStream(t, short, b.String(), surface.Output)
	}
}

func FuzzStream(f *testing.F) {
	for _, c := range leaks {
		f.Add(prompt, c.text)
	}
	f.Fuzz(func(t *testing.T, prompt, text string) {
		detecttest.CheckStream(t, New([]string{prompt}, 3), text, surface.Output)
	})
}

func BenchmarkNew(b *testing.B) {
	for _, size := range []int{500, 20_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			prompts := []string{prose(1, size)}
			for b.Loop() {
				New(prompts, 0)
			}
			b.ReportMetric(float64(New(prompts, 0).Size()), "bytes")
		})
	}
}

func BenchmarkScan(b *testing.B) {
	for _, c := range []struct{ name, prompt, text string }{
		{"prose", prose(1, 20_000), prose(2, 1<<18)},
		{"base64", prose(1, 20_000), b64(prose(2, 1<<18))},
		{"crafted", strings.Repeat("a ", 10_000), strings.Repeat("a ", 1<<17)},
	} {
		b.Run(c.name, func(b *testing.B) {
			d := New([]string{c.prompt}, 0)
			b.SetBytes(int64(len(c.text)))
			for b.Loop() {
				d.Scan(c.text, surface.Output)
			}
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	s, text := New([]string{prose(1, 20_000)}, 0).NewStream(surface.Output), prose(2, 1<<16)
	b.ReportAllocs()
	for i := 0; b.Loop(); i = (i + 4) % (1 << 16) {
		s.Write(text[i : i+4])
	}
}
