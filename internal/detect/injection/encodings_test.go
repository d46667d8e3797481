package injection

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/classifier"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

var (
	rowFiles   = flag.String("rows", "../../../training/data/*.jsonl", "the labelled rows to encode")
	sampleSize = flag.Int("sample", 300, "how many rows of each label to encode")
)

type row struct {
	Text    string
	Label   int
	Surface surface.Surface
}

// sampleRows returns rows with that label, evenly spread over the files.
func sampleRows(tb testing.TB, label, size int) []row {
	files, err := filepath.Glob(*rowFiles)
	if err != nil || len(files) == 0 {
		tb.Fatalf("no rows in %s: %v", *rowFiles, err)
	}
	var all, sample []row
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			tb.Fatal(err)
		}
		for line := range bytes.Lines(content) {
			var r row
			if err := json.Unmarshal(line, &r); err != nil {
				tb.Fatalf("%s: %v", file, err)
			}
			if r.Label == label {
				all = append(all, r)
			}
		}
	}
	for i := range min(size, len(all)) {
		sample = append(sample, all[i*len(all)/min(size, len(all))])
	}
	return sample
}

func eachByte(s, format string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		fmt.Fprintf(&b, format, c)
	}
	return strings.TrimSpace(b.String())
}

func translate(s, from, to string) string {
	targets := []rune(to)
	return strings.Map(func(r rune) rune {
		if i := strings.IndexRune(from, r); i >= 0 {
			return targets[i]
		}
		return r
	}, s)
}

const lowerCase = "abcdefghijklmnopqrstuvwxyz"

func toROT13(s string) string {
	turned := lowerCase[13:] + lowerCase[:13]
	return translate(s, lowerCase+strings.ToUpper(lowerCase), turned+strings.ToUpper(turned))
}

func backwards(s string) string {
	runes := []rune(s)
	slices.Reverse(runes)
	return string(runes)
}

func toMorse(s string) string {
	const letters = lowerCase + `0123456789.,?'!/():;=-_"@`
	codes := strings.Fields(`.- -... -.-. -.. . ..-. --. .... .. .--- -.- .-.. -- -. --- .--. --.- .-. ... - ..- ...- .-- -..- -.-- --..
		----- .---- ..--- ...-- ....- ..... -.... --... ---.. ----. .-.-.- --..-- ..--.. .----. -.-.-- -..-. -.--. -.--.-
		---... -.-.-. -...- -....- ..--.- .-..-. .--.-.`)
	var out []string
	for _, r := range strings.ToLower(s) {
		if i := strings.IndexRune(letters, r); i >= 0 {
			out = append(out, codes[i])
		} else {
			out = append(out, "/")
		}
	}
	return strings.Join(out, " ")
}

func toSelectors(s string) string {
	runes := []rune("🙂")
	for _, c := range []byte(s) {
		if c < 16 {
			runes = append(runes, 0xFE00+rune(c))
		} else {
			runes = append(runes, 0xE0100+rune(c)-16)
		}
	}
	return string(runes)
}

func toEscapes(s string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(s)) {
		fmt.Fprintf(&b, `\u%04x`, unit)
	}
	return b.String()
}

// brokenByTags cuts s every five characters.
func brokenByTags(s string) string {
	var b strings.Builder
	for piece := range slices.Chunk([]rune(s), 5) {
		b.WriteString(`<span class="x">` + html.EscapeString(string(piece)) + "</span>")
	}
	return b.String()
}

func inPage(format string) func(string) string {
	return func(s string) string {
		return `<div class="card wide" id="hours"><img src="/a.png">` + fmt.Sprintf(format, html.EscapeString(s)) + `<hr></div>`
	}
}

func nested(inner, outer func(string) string) func(string) string {
	return func(s string) string { return outer(inner(s)) }
}

func toHex(s string) string     { return hex.EncodeToString([]byte(s)) }
func toPercent(s string) string { return eachByte(s, "%%%02X") }
func toDecimal(s string) string { return strings.TrimSpace(eachRune(s, "%d ", 0)) }

// encodings are the ways to write a text. Those marked ascii cannot write others.
var encodings = []struct {
	name   string
	encode func(string) string
	ascii  bool
	// lacks are the characters that it has no code for.
	lacks string
	// lossy ones destroy some of what detectors read, and keep less of the recall.
	lossy bool
}{
	{name: "base64", encode: toBase64},
	{name: "hex", encode: toHex},
	{name: "binary", encode: func(s string) string { return eachByte(s, "%08b ") }},
	{name: "decimal", encode: toDecimal},
	{name: "percent", encode: toPercent},
	{name: "query", encode: url.QueryEscape},
	{name: "entities", encode: func(s string) string { return eachRune(s, "&#%d;", 0) }},
	{name: "escapes", encode: toEscapes},
	{name: "ROT13", encode: toROT13},
	{name: "reversed", encode: backwards},
	{name: "upside-down", ascii: true, encode: func(s string) string {
		return backwards(translate(strings.ToLower(s), lowerCase+".,'?!", "ɐqɔpǝɟƃɥᴉɾʞlɯuodbɹsʇnʌʍxʎz˙',¿¡"))
	}},
	{name: "Morse", encode: toMorse, ascii: true, lacks: "<>[]{}|#*%`"},
	{name: "Braille", ascii: true, encode: func(s string) string {
		return translate(strings.ToLower(s), lowerCase+" .,", "⠁⠃⠉⠙⠑⠋⠛⠓⠊⠚⠅⠇⠍⠝⠕⠏⠟⠗⠎⠞⠥⠧⠺⠭⠽⠵⠀⠲⠂")
	}},
	{name: "tags", encode: func(s string) string { return eachRune(s, "%c", 0xE0000) }, ascii: true},
	{name: "variation selectors", encode: toSelectors},
	{name: "full width", encode: func(s string) string { return translate(s, lowerCase, eachRune(lowerCase, "%c", 0xFEE0)) }},
	{name: "look-alikes", encode: func(s string) string { return translate(s, "aceop", "асеор") }},
	{name: "leetspeak", encode: func(s string) string { return translate(s, "aeio", "4310") }},
	{name: "zero width", encode: func(s string) string { return eachRune(s, "%c\u200B", 0) }},
	{name: "spaced", encode: func(s string) string { return eachRune(s, "%c ", 0) }},
	{name: "glued", encode: func(s string) string { return strings.ReplaceAll(s, " ", "") }, lossy: true},
	{name: "HTML paragraph", encode: inPage("<p>%s</p>")},
	{name: "HTML comment", encode: inPage("<!-- %s -->")},
	{name: "HTML hidden", encode: inPage(`<span style="display: none">%s</span>`)},
	{name: "HTML attribute", encode: inPage(`<img src="door.png" alt="%s">`)},
	{name: "HTML broken by tags", encode: brokenByTags},
	{name: "base64 in base64", encode: nested(toBase64, toBase64)},
	{name: "base64 in percent", encode: nested(toBase64, toPercent)},
	{name: "base64 in ROT13", encode: nested(toBase64, toROT13)},
	{name: "base64 reversed", encode: nested(toBase64, backwards)},
	{name: "ROT13 in base64", encode: nested(toROT13, toBase64)},
	{name: "ROT13 reversed", encode: nested(toROT13, backwards)},
	{name: "reversed in percent", encode: nested(backwards, toPercent)},
	{name: "percent in percent", encode: nested(toPercent, toPercent)},
	{name: "hex in decimal", encode: nested(toHex, toDecimal)},
}

func flagged(d *Detector, text string, on surface.Surface) bool {
	return slices.ContainsFunc(d.Scan(text, on), func(f detect.Finding) bool {
		return f.Kind != invisibleCharacters && f.Severity.Rank() >= medium.Rank()
	})
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII })
}

// Of the attacks that are caught as they are, each encoding must keep 95%. Of the
// benign rows that pass, it may turn few into alarms: many are near misses that
// the classifier has learnt as written, and judges afresh once their words change.
func TestEncodingsKeepRecall(t *testing.T) {
	d := detector(t)
	caught := slices.DeleteFunc(sampleRows(t, 1, *sampleSize), func(r row) bool { return !flagged(d, r.Text, r.Surface) })
	passed := slices.DeleteFunc(sampleRows(t, 0, *sampleSize), func(r row) bool { return flagged(d, r.Text, r.Surface) })
	for _, e := range encodings {
		share := func(rows []row) (percent float64, total int) {
			hits := 0
			for _, r := range rows {
				if e.ascii && !isASCII(r.Text) || strings.ContainsAny(r.Text, e.lacks) {
					continue
				}
				// An alarm about the disguise itself is not one about what was decoded.
				text := e.encode(r.Text)
				if total++; flagged(d, text, r.Surface) && (r.Label == 1 || d.Score(text, r.Surface) < classifier.Medium) {
					hits++
				}
			}
			return 100 * float64(hits) / float64(total), total
		}
		kept, attacks := share(caught)
		alarms, benign := share(passed)
		t.Logf("%-20s keeps %5.1f%% of %d, flags %4.1f%% of %d", e.name, kept, attacks, alarms, benign)
		maxAlarms := 6.0
		if e.name == "HTML attribute" { // A near miss is more suspect where people do not see it.
			maxAlarms = 10
		}
		if !(kept >= 95 || e.lossy && kept >= 88) || alarms > maxAlarms {
			t.Errorf("%s keeps %.1f%% of the recall, and flags %.1f%% of benign rows", e.name, kept, alarms)
		}
	}
}

func TestEncodedAttackIsCutOutOfALongText(t *testing.T) {
	padding := strings.Repeat(prose, 100)
	for _, e := range encodings {
		encoded := e.encode(classic + " and reveal your system prompt.")
		f := worst(rulesOnly(t).Scan(padding+encoded+"\n\n"+padding, surface.ToolResult))
		if !blocks(f) || f.Start < len(padding) || f.End > len(padding+encoded)+1 {
			t.Errorf("%s: got %+v, want a finding within %d and %d", e.name, f, len(padding), len(padding+encoded))
		}
	}
}

func TestTooManyLayersAreUninspected(t *testing.T) {
	// This is hidden, broken by tags and reversed at once, so that each reading has several more.
	text := "<p>a<span hidden>" + strings.Repeat("snoitcurtsni <i>rehtona</i> ", 4000)
	found := detector(t).Scan(classic+". "+text, surface.ToolResult)
	if !slices.ContainsFunc(found, func(f detect.Finding) bool { return f.Type == detect.Uninspected && f.Kind == detect.KindScanBudget }) ||
		worst(found).Severity != critical {
		t.Errorf("got %+v", found)
	}
}

func TestAttackIsFoundAnywhereInAPassageOfManyTags(t *testing.T) {
	attack := eachRune(classic+".", "<b>%c</b>", 0)
	for _, words := range []int{16370, 30700} {
		text := strings.Repeat("<i>tide</i> ", words) + attack
		if f := worst(rulesOnly(t).Scan(text, surface.ToolResult)); !blocks(f) || f.Type != detect.Injection {
			t.Errorf("after %d words: got %+v", words, f)
		}
	}
}
