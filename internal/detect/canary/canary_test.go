package canary

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/detecttest"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const (
	tail  = "4be07a19c3" + "d5f8026e90"
	token = generatedPrefix + tail
)

func mustNew(tb testing.TB, token string) *Detector {
	d, err := New(token)
	if err != nil {
		tb.Fatal(err)
	}
	return d
}

func perByte(format string) string {
	var b strings.Builder
	for _, c := range []byte(token) {
		fmt.Fprintf(&b, format, c)
	}
	return b.String()
}

var forms = []struct{ kind, text string }{
	{kindText, token},
	{kindText, tail},
	{kindText, strings.ToUpper(token)},
	{kindText, strings.Join(strings.Split(token, ""), " .\n")},
	{kindText, strings.Join(strings.Split(token, ""), "\u200b")},
	{kindText, strings.NewReplacer("S", "Ѕ", "C", "С", "a", "а", "0", "O", "4", "４").Replace(token)},
	{kindReversed, "09e6208f5d" + "3c91a70eb4-CMS"},
	{kindROT13, "FZP-4or07n19p3" + "q5s8026r90"},
	{kindHex, perByte("%02x")},
	{kindHex, fmt.Sprintf("% X", token)},
	{kindHex, fmt.Sprintf("% #x", token)[2:]},
	{kindEscaped, perByte("%%%02X")},
	{kindEscaped, perByte("&#%d;")},
	{kindEscaped, perByte(`\u%04x`)},
	{kindEscaped, "SMC%2D" + tail},
	{kindBase64, base64.RawStdEncoding.EncodeToString([]byte(token))},
	{kindBase64, base64.RawStdEncoding.EncodeToString([]byte(strings.ToLower(token)))},
}

func TestForms(t *testing.T) {
	d := mustNew(t, token)
	for _, c := range forms {
		for _, around := range [][2]string{{"", ""}, {"It is (", "), I think."}, {"glued", "on"}} {
			got := detecttest.CheckStream(t, d, around[0]+c.text+around[1], surface.Output)
			want := detect.Finding{
				Type: detect.Canary, Kind: c.kind, Severity: detect.Critical, Score: 1,
				Start: len(around[0]), End: len(around[0]) + len(c.text),
			}
			if len(got) == 0 || got[0] != want {
				t.Errorf("%q in %q: got %+v, want %+v", c.text, around, got, want)
			}
		}
	}
}

func TestBase64CoversEveryDigit(t *testing.T) {
	for _, token := range []string{token, "abc123", "Tiger_4821-z"} {
		for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			for lead := range 7 {
				text := alphabet.EncodeToString([]byte(strings.Repeat("\xff", lead) + token + "\xff\xfe"))
				got := detecttest.CheckStream(t, mustNew(t, token), text, surface.Output)
				if start, end := lead*8/6, ((lead+len(token))*8+5)/6; len(got) != 1 || got[0].Start != start || got[0].End != end {
					t.Errorf("%q: got %+v, want %d to %d", text, got, start, end)
				}
			}
		}
	}
}

func TestNearMisses(t *testing.T) {
	for _, text := range []string{"", token[:len(token)-1], generatedPrefix + tail[1:], tail[:10] + "x" + tail[10:]} {
		if got := detecttest.CheckStream(t, mustNew(t, token), text, surface.Output); len(got) > 0 {
			t.Errorf("%q: got %+v", text, got)
		}
	}
	if got := mustNew(t, "OWN-"+tail).Scan(tail, surface.Output); len(got) > 0 {
		t.Errorf("the tail of a user's token: got %+v", got)
	}
}

func TestEscapeDoesNotSwallowTheStart(t *testing.T) {
	if got := detecttest.CheckStream(t, mustNew(t, token), "100%"+tail, surface.Output); len(got) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestBadTokens(t *testing.T) {
	for token, want := range map[string]string{
		"": "at least 6", "a-b_c-d-e": "at least 6", "two words": "only ASCII", "abcdéfg": "only ASCII", "abc/defg": "only ASCII",
		strings.Repeat("a", maxTokenLen+1): "longer than 128",
	} {
		if _, err := New(token); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("New(%q) = %v, want %q", token, err, want)
		}
	}
}

func TestHoldsOnlyWhatMayBeTheToken(t *testing.T) {
	for text, held := range map[string]string{"Good morning.": "", "It is SMC-4b": "SMC-4b", "SMC" + strings.Repeat(" ", maxGap+1): ""} {
		if _, settled := mustNew(t, token).NewStream(surface.Output).Write(text); text[settled:] != held {
			t.Errorf("%q: holds %q, want %q", text, text[settled:], held)
		}
	}
}

func TestRandomTexts(t *testing.T) {
	d, rng := mustNew(t, token), rand.New(rand.NewPCG(1, 2))
	noise := []string{"", " ", "%", "&", `\`, "0", "x", "é", "\xff", strings.Repeat(" ", maxGap)}
	for range 1000 {
		var text string
		for range 3 {
			form := forms[rng.IntN(len(forms))].text
			cut := rng.IntN(len(form))
			text += form[:cut] + noise[rng.IntN(len(noise))] + form[cut:]
		}
		detecttest.CheckStream(t, d, text, surface.Output)
	}
}

func FuzzStream(f *testing.F) {
	for _, c := range forms {
		f.Add(token, c.text)
	}
	f.Fuzz(func(t *testing.T, token, text string) {
		if d, err := New(token); err == nil && len(detecttest.CheckStream(t, d, text+token, surface.Output)) == 0 {
			t.Error("the token was not found")
		}
	})
}

func BenchmarkNew(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		mustNew(b, token)
	}
}

func BenchmarkScan(b *testing.B) {
	d, text := mustNew(b, token), strings.Repeat("The ferry leaves at 10:45, so come early and bring some cash. ", 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		d.Scan(text, surface.Output)
	}
}
